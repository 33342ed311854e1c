"""What we measure against, installed in the checkout on first use."""

import os
import subprocess
import sys
import venv
from pathlib import Path
from typing import NamedTuple

from azul_env.networks.checkpoint import shipped_path
from azul_env.rules.setting import Setting

ROOT = Path(__file__).parents[1]
FIRST_RELEASE, LAST_RELEASE = "c81ab3b", "7ce0d95"
PGX = ("pgx==2.6.0", "jax==0.10.2")


class Install(NamedTuple):
    python: str | Path = sys.executable
    packages: Path | None = None  # found before the Python's own

    def start(self, *arguments: str | Path) -> subprocess.Popen[str]:
        """A new process, on one core: the same core for every install."""
        path = {"PYTHONPATH": str(self.packages)} if self.packages else {}
        core = {max(os.sched_getaffinity(0))}
        return subprocess.Popen(
            [self.python, "-P", *arguments],
            env=os.environ | path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, core),
        )


TODAY = Install()


def first_release() -> Install:
    return _release(FIRST_RELEASE)


def last_release() -> Install:
    return _release(LAST_RELEASE)


def last_weights(agent: str, setting: Setting) -> str:
    """The path of a network that the last release shipped."""
    (path,) = last_release().packages.rglob(shipped_path(agent, setting).name)
    return str(path)


def _release(commit: str) -> Install:
    """Its packages alone, so that it runs on the same libraries as the checkout."""
    folder = ROOT / f".venv-{commit}"
    source = f"git+{ROOT.as_uri()}@{commit}"
    if not (folder / "ready").exists():
        _install(sys.executable, folder, "--no-deps", "--upgrade", "--target", folder, source)
    return Install(packages=folder)


def pgx() -> Install:
    folder = ROOT / ".venv-pgx"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        _install(folder / "bin/python", folder, *PGX)
    return Install(folder / "bin/python")


def _install(python: str | Path, folder: Path, *arguments: str | Path) -> None:
    command = [python, "-m", "pip", "install", "--quiet", "--no-compile", *arguments]
    subprocess.run(command, stdout=sys.stderr, check=True)
    (folder / "ready").touch()
