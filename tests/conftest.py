import json
import logging
import signal
import sys
from typing import NamedTuple

import pytest

from azul_env.cli.main import main


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        """Strict JSON, less the times."""
        report = json.loads(self.out, parse_constant=pytest.fail)
        return {key: value for key, value in report.items() if key != "timing"}


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A script's background job starts with SIGINT ignored, and so would all that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session", autouse=True)
def compiling_goes_untold():
    """So that what a command prints does not depend on which test came first."""
    logging.getLogger("azul_env.compiled").disabled = True


@pytest.fixture
def azul(capfd, tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda line, *more: Finished(main([*line.split(), *more]), *capfd.readouterr())
