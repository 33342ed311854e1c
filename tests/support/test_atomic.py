import os
import stat
import threading

import pytest

from azul_env.support.atomic import check_writable, replacing, write_atomically
from azul_env.support.errors import AzulError
from tests.systems import needs_posix


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new" / "file"
    write_atomically(path, "old")

    def fail():
        with replacing(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [("file", "old")]


@needs_posix
def test_links_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, "Zoë")
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == ("Zoë".encode(), 0o600)


@needs_posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(pipe, b"data")
    assert os.read(reader, 10) == b"data"
    os.close(reader)


def test_a_file_that_a_reader_holds_for_a_moment_is_replaced(tmp_path):
    write_atomically(path := tmp_path / "file", "old")
    (closing := threading.Timer(0.1, path.open().close)).start()
    write_atomically(path, "new")
    closing.join()
    assert path.read_text() == "new"


def test_bad_paths_are_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AzulError, match="it is a folder"):
        check_writable(tmp_path)
    with pytest.raises(AzulError, match="is not a folder"):
        check_writable(tmp_path / "file" / "below")
    check_writable(tmp_path / "new" / "file")
    assert not (tmp_path / "new").exists()
