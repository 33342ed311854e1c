"""Every name, argument, default and flag of a release is still there."""

from pathlib import Path

import pytest

import azul_env
import azul_training
from tests.interface import command_lines, python_lines

RELEASES = sorted((Path(__file__).parent / "data" / "interface").glob("*.txt"))


def released(prefix):
    lines = {line for path in RELEASES for line in path.read_text().splitlines()}
    found = {line for line in lines if line.startswith(prefix)}
    assert found
    return found


def test_the_names_of_azul_env_are_kept():
    assert not released("azul_env.") - set(python_lines(azul_env))


def test_the_names_of_azul_training_are_kept():
    pytest.importorskip("torch")
    assert not released("azul_training.") - set(python_lines(azul_training))


def test_the_commands_and_their_flags_are_kept():
    assert not released("azul ") - set(command_lines())
