import gzip
import json
import signal
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from azul_env import Game, read_replays
from azul_env.replay.reading import ReplayFile, read_position_file
from azul_env.replay.writing import ReplayLog, write_replays
from azul_env.support.errors import AzulError
from tests.replaying import AS_PEOPLE_SAVE, SAMPLE, sample_records, write_records

GAMES = list(read_replays(SAMPLE))
TEXT = SAMPLE.read_text()
FORMS = {name: save(TEXT) for name, save in AS_PEOPLE_SAVE.items()} | {
    "pretty": "\n".join(json.dumps(each, indent=2) for each in sample_records()).encode(),
    "one list": json.dumps(sample_records(), indent="\t").encode(),
    "joined files": b"".join(line.encode("utf-8-sig") for line in TEXT.splitlines(keepends=True)),
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "games.jsonl"


@pytest.mark.parametrize("form", FORMS)
def test_any_form_reads_alike_and_can_be_added_to(file, form):
    file.write_bytes(FORMS[form])
    assert list(read_replays(file)) == GAMES
    ReplayLog(file).add(GAMES[0])
    assert list(read_replays(file)) == [*GAMES, GAMES[0]]


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE)
def test_positions_read_alike(file, form):
    position = Game(3, "grey", seed=1).to_dict()
    file.write_bytes(AS_PEOPLE_SAVE[form](json.dumps(position, indent=2)))
    assert read_position_file(file).to_dict() == position


def test_a_file_cut_anywhere_in_its_last_line_gives_the_games_before(file):
    first, last = (TEXT.splitlines()[index].encode() for index in (3, 4))
    for length in range(1, len(last)):
        file.write_bytes(first + b"\n" + last[:length])
        with pytest.warns(UserWarning, match="cut off.*1 whole game"):
            assert list(read_replays(file)) == [GAMES[3]]


@pytest.mark.parametrize("form", ["CRLF", "UTF-16", "gzip", "pretty", "one list"])
def test_a_cut_file_keeps_its_games_when_more_are_added(file, form):
    file.write_bytes(FORMS[form][:-41])
    with pytest.warns(UserWarning, match="cut off.*4 whole games"):
        ReplayLog(file).add(GAMES[0])
    assert list(read_replays(file)) == [*GAMES[:4], GAMES[0]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_cut_inside_a_character_gives_the_games_before(file, encoding):
    file.write_bytes(f'{TEXT}{{"players": ["ü'.encode(encoding)[:-1])
    with pytest.warns(UserWarning, match="middle of a character.*5 whole games"):
        assert list(read_replays(file)) == GAMES


def test_a_cut_line_in_the_middle_is_an_error(file):
    lines = TEXT.splitlines()
    file.write_text("\n".join([lines[0], lines[1][:100], lines[2]]))
    with pytest.raises(AzulError, match="line 2: not valid JSON"):
        list(read_replays(file))


@pytest.mark.parametrize("text", ["notes\n", '{"players": [{}, {}]}', '{"half": ', TEXT + "oops\n"])
@pytest.mark.filterwarnings("ignore:.*cut off")
def test_other_files_are_not_added_to(file, text):
    file.write_text(text)
    with pytest.raises(AzulError, match="Cannot add games"):
        ReplayLog(file)
    assert file.read_text() == text


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_no_game_is_added_behind_damage(file, packed):
    first, second, third = (packed(line.encode()) for line in TEXT.splitlines(keepends=True)[:3])
    file.write_bytes(damaged := first + second[:100] + third)
    with pytest.raises(AzulError, match="Cannot add games"):
        ReplayLog(file)
    assert file.read_bytes() == damaged


@pytest.mark.parametrize("name", ["games.jsonl", "games.jsonl.gz"])
def test_half_a_game_from_another_writer_hides_no_later_game(tmp_path, name):
    log = ReplayLog(path := tmp_path / name)
    log.add(GAMES[0])
    path.write_bytes(path.read_bytes() + path.read_bytes()[:100])
    with pytest.warns(UserWarning, match="cut off"):
        log.add(GAMES[1])
    assert list(read_replays(path)) == GAMES[:2]


@pytest.mark.parametrize("name", ["games.jsonl", "games.jsonl.gz"])
def test_writers_append_in_place_and_share_a_file(tmp_path, name):
    write_replays(path := tmp_path / name, GAMES)
    before, inode = path.read_bytes(), path.stat().st_ino
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: ReplayLog(path).add(GAMES[3]), range(40)))
    assert (path.read_bytes()[: len(before)], path.stat().st_ino) == (before, inode)
    assert list(read_replays(path)) == GAMES + [GAMES[3]] * 40
    assert list(tmp_path.iterdir()) == [path]  # no lock file is left
    assert name.endswith(".gz") == (before[:2] == gzip.compress(b"")[:2])


def test_writers_that_replace_games_lose_none(file):
    old, new = ([sample_records()[3] | {key: n} for n in range(24)] for key in ("old", "new"))
    write_records(file, *old)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ReplayLog(file).replace_record, old, new))
    assert list(map(json.loads, file.read_text().splitlines())) == new


def test_a_full_disk_leaves_no_half_game(file):
    resource = pytest.importorskip("resource")
    file.write_text(TEXT)
    log, limits = ReplayLog(file), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(TEXT) + 100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            log.add(GAMES[0])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert file.read_text() == TEXT


def test_memory_does_not_grow_with_the_file(file):
    def peak(games):
        write_records(file, *[sample_records()[3] | {"note": "x" * 5000}] * games)
        tracemalloc.start()
        assert sum(1 for _ in read_replays(file)) == games
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(500) < 1.5 * peak(50)


def test_games_are_found_in_any_order(file):
    bulky = sample_records()[3] | {"note": "x" * 5000}
    write_records(file, *(bulky | {"players": [f"{n}"] * 4} for n in range(1, 301)))
    games, order = ReplayFile(file), [1, 200, 199, 3, 300, 1]
    assert [int(games.get(number).players[0]) for number in order] == order
    with pytest.raises(AzulError, match="holds only 300 games"):
        games.get(301)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.sampled_from(sorted(FORMS)), st.integers(0, 999), st.integers(0, 9), st.binary(max_size=4)
)
def test_only_our_errors_come_from_a_damaged_file(tmp_path_factory, form, share, gap, junk):
    data, file = FORMS[form], tmp_path_factory.getbasetemp() / "damaged.jsonl"
    place = len(data) * share // 1000
    file.write_bytes(data[:place] + junk + data[place + gap :])
    try:
        with warnings.catch_warnings(action="ignore"):
            assert len(list(read_replays(file))) <= len(GAMES)
    except AzulError as error:
        assert "damaged.jsonl" in str(error)  # noqa: PT017  (an error is not required)
