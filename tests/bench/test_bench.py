"""What the benchmarks count and print. Their targets are checked by `python -m benchmarks`."""

import itertools
import json
import sys

import pytest
from pettingzoo.env_registry.exceptions import FailedToImport

import benchmarks.__main__ as benchmarks
from azul_env.bench import suite
from azul_env.cli.main import main
from azul_env.rules.setting import Setting
from benchmarks import memory, rivals, speed, turns
from benchmarks.check import Check


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(suite, "ROUNDS", 1)
    monkeypatch.setattr(suite, "SECONDS", 0)
    monkeypatch.setattr(suite, "_SETTLING_STEPS", 0)


def test_each_ratio_is_a_rate_over_the_baselines(capsys):
    assert main(["bench", "--json", "--players", "3", "--wall", "gray"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["players"], report["wall"]) == (3, "grey")
    assert [row["name"] for row in report["results"]] == list(speed.TARGETS)
    for row in report["results"]:
        assert row["ratio"] == row["moves_per_second"] / report["baseline"]["moves_per_second"] > 0
    assert all(call["microseconds"] > 0 for call in report["calls"])
    assert "Connect Four" in suite.as_text(report)


def test_without_pygame_it_prints_our_rates_alone(capsys, monkeypatch):
    make = suite.pettingzoo.make

    def make_without_pygame(kind, name, **options):
        if name == suite.BASELINE:
            raise FailedToImport
        return make(kind, name, **options)

    monkeypatch.setattr(suite.pettingzoo, "make", make_without_pygame)
    assert main(["bench"]) == 0
    printed = capsys.readouterr()
    assert "AEC env" in printed.out
    assert "baseline" not in printed.out
    assert "pip install pygame-ce" in printed.err


def test_a_bad_setting_is_refused(capsys):
    assert main(["bench", "--players", "5"]) == 2
    assert "from 2 to 4" in capsys.readouterr().err


def test_the_vector_workload_plays_legal_moves_and_does_not_count_restarts(caplog):
    steps = itertools.islice(suite.vector_steps(Setting(), 1, opponent=None), 400)
    moves = [work for work, _ in steps]
    assert 3 <= moves.count(0) <= 8  # a random game has about 70 moves
    assert not caplog.messages  # no forfeit


def test_the_rate_is_the_median_of_the_rounds(monkeypatch):
    monkeypatch.setattr(suite, "ROUNDS", 3)
    turns = iter([(1, 99.0), (1, 99.0), (10, 1.0), (10, 5.0), (10, 2.0)])
    assert suite.median_rates({"work": turns}) == {"work": 5.0}


def test_a_missed_target_fails_the_benchmarks(capsys, monkeypatch):
    checks = [Check("fast", 1234, "x", at_least=600), Check("slow", 2.5, "s", at_most=1.5)]
    monkeypatch.setitem(benchmarks.PARTS, "startup", lambda: checks)
    monkeypatch.setattr(sys, "argv", ["benchmarks", "startup"])
    assert benchmarks.main() == 1
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| fast | 1,230 x | >= 600 | met |",
        "| slow | 2.5 s | <= 1.5 | MISSED |",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_game_is_small_and_memory_does_not_grow_over_a_million_steps(monkeypatch):
    monkeypatch.setattr(memory, "MILLIONS_OF_STEPS", 2)  # the first is the level to compare with
    state, growth = memory.memory()
    assert state.is_met
    assert growth.is_met, growth


@pytest.mark.skipif(sys.platform != "linux", reason="pins a core")
def test_a_worker_process_serves_each_of_our_own_workloads(monkeypatch):
    monkeypatch.setattr(turns, "TURNS", 1)
    monkeypatch.setattr(rivals, "SETTINGS", [Setting()])
    limit, shared, search = rivals.limits()
    assert limit.measured > 1  # a step does all that the limit does
    assert min(shared.measured, search.measured) > 0
