import json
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


@pytest.fixture
def azul(capfd, tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda line, *more: Finished(main([*line.split(), *more]), *capfd.readouterr())
