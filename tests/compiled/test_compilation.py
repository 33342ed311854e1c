"""The rules give the same results however they are compiled, and no cache serves stale code."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from azul_env.cli.main import COMPILING, main
from azul_env.compiled.jit import compiled

ROOT = Path(__file__).parents[2]
# A kernel of its own, which reaches FLOOR_SLOT_COSTS through two other modules.
PROBE = """
from azul_env.rules.board import floor_cost
from azul_env.compiled.jit import kernel


@kernel
def probe(slots):
    return floor_cost(slots)
"""
RUN_PROBE = """
from azul_env.probe import probe
print(probe(1), "cached" if probe.stats.cache_hits else "compiled")
"""


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_the_rules_tests_pass_uncompiled_and_with_bounds_checks(switch):
    command = [sys.executable, "-m", "pytest", "tests/rules", "-xq", "-p", "no:cacheprovider"]
    command += ["-k", "not another_process"]
    run = subprocess.run(
        command, cwd=ROOT, env={**os.environ, switch: "1"}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


class Install:
    """A copy of the rules, with its own home folder."""

    def __init__(self, folder):
        self.package, self.home = folder / "site" / "azul_env", folder / "home"
        skip = shutil.ignore_patterns("__pycache__")
        for name in ("support", "compiled", "rules"):
            shutil.copytree(ROOT / "azul_env" / name, self.package / name, ignore=skip)
        (self.package / "__init__.py").touch()
        (self.package / "probe.py").write_text(PROBE)

    def probe(self, **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        env |= {"HOME": str(self.home), "XDG_CACHE_HOME": str(self.home / "cache"), **variables}
        command = [sys.executable, "-B", "-W", "error", "-c", RUN_PROBE]
        return subprocess.check_output(command, cwd=self.package.parent, env=env, text=True).strip()

    def make_read_only(self):
        """A file in the cache folder's place stops root too, as permissions would not."""
        (self.package / "__pycache__").touch()


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_an_edit_in_another_file_recompiles_a_kernel(install):
    assert [install.probe(), install.probe()] == ["1 compiled", "1 cached"]
    source = install.package / "rules" / "setting.py"
    stat = source.stat()
    source.write_text(source.read_text().replace("(1, 1, 2,", "(0, 1, 2,"))
    os.utime(source, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # the same size, and the same date
    assert install.probe() == "0 compiled"
    assert len(list(install.package.rglob("*.nbc"))) == 1


def test_an_edit_in_the_training_package_recompiles_a_kernel(install, tmp_path):
    training = tmp_path / "elsewhere" / "azul_training"
    training.mkdir(parents=True)
    (training / "__init__.py").touch()
    probe = PROBE.replace("floor_cost(slots)", "SIZE")
    (install.package / "probe.py").write_text("from azul_training.sizes import SIZE" + probe)
    for size in (3, 4):
        (training / "sizes.py").write_text(f"SIZE = {size}")
        assert install.probe(PYTHONPATH=str(training.parent)) == f"{size} compiled"


def test_two_processors_that_race_for_one_folder_never_get_each_others_code(install):
    install.probe()
    (index,), (code,) = install.package.rglob("*.nbi"), install.package.rglob("*.nbc")
    ours = code.read_bytes()
    index.unlink()  # as the other machine found it, a moment before ours was written
    install.probe(NUMBA_CPU_NAME="generic")
    assert code.read_bytes() == ours
    assert len(list(install.package.rglob("*.nbc"))) == 2


def test_a_damaged_cache_is_replaced(install):
    install.probe()
    for path in install.package.rglob("*.nb[ci]"):
        path.write_bytes(path.read_bytes()[:40])
    assert [install.probe(), install.probe()] == ["1 compiled", "1 cached"]


def test_a_read_only_install_caches_in_the_users_folder(install):
    install.make_read_only()
    assert [install.probe(), install.probe()] == ["1 compiled", "1 cached"]
    assert list(install.home.rglob("*.nbc"))


def test_with_nowhere_to_write_kernels_still_run(install):
    install.make_read_only()
    install.home.touch()
    assert install.probe() == "1 compiled"


def test_a_command_says_once_that_it_is_compiling(capsys, monkeypatch):
    def compile_two_functions():
        inner = compiled(lambda number: number + 1)
        outer = compiled(lambda number: 2 * inner(number))
        assert numba.njit(lambda number: outer(number))(1) == 4

    monkeypatch.setattr(logging.getLogger("azul_env.compiled"), "disabled", False)
    for command, told in [(compile_two_functions, COMPILING + "\n"), (lambda: None, "")]:
        monkeypatch.setattr("azul_env.cli.bench.command", command)
        assert main(["bench"]) == 0
        assert capsys.readouterr() == ("", told)
    compile_two_functions()
    assert capsys.readouterr() == ("", "")
