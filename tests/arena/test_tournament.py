import csv
from pathlib import Path

import numpy as np
import pytest

from azul_env.networks.checkpoint import BEST, LATEST, periodic_path
from azul_env.rules.setting import Setting
from tests.arena.checkpoints import write_untrained

AGENTS = """
import random, signal
from azul_env import load_agent

def sloppy(game):
    if random.random() < 0.1:
        return random.choice(game.legal_moves())
    return load_agent("greedy", random.getrandbits(32)).act(game)

def impatient(game):
    signal.raise_signal(signal.SIGINT)

def broken(game):
    return None
"""


@pytest.fixture(autouse=True)
def _users_agents(tmp_path):
    (tmp_path / "mine.py").write_text(AGENTS)


def test_greedy_is_added_and_anchors_the_ratings(azul):
    report = azul("tournament random mine.py:sloppy random --games 40 --json").json
    greedy, sloppy, weakest = report["ratings"]
    assert (greedy["agent"], greedy["rating"], greedy["rating_ci"]) == ("greedy", 1000, [1000] * 2)
    assert sloppy["rating_ci"][0] < sloppy["rating"] < sloppy["rating_ci"][1]
    assert (weakest["agent"], weakest["rating"], weakest["rating_ci"][0]) == ("random", None, None)
    assert weakest["rating_ci"][1] < sloppy["rating"] < 1000

    table = np.array(report["cross_table"], float)
    assert np.isnan(table.diagonal()).all()
    assert (table + table.T)[~np.eye(3, dtype=bool)] == pytest.approx(1)
    assert [each["score"] for each in report["ratings"]] == pytest.approx(np.nanmean(table, axis=1))
    assert [each["games"] for each in report["ratings"]] == [80] * 3
    first = report["matches"][1]
    assert (first["agent"], first["opponent"]) == ("mine.py:sloppy", "greedy")
    assert first["score"] == table[1, 0]


def test_text(azul):
    assert azul("tournament random --games 100").out.splitlines() == [
        "Round robin: 2 players on the coloured wall, seed 0",
        "",
        "#  agent   rating (95%)  games  score",
        "1  greedy  1000 (fixed)    100  1.000",
        "2  random     below 437    100  0.000",
        "",
        "The row's score against the column:",
        "#  agent       1      2",
        "1  greedy      -  1.000",
        "2  random  0.000      -",
    ]


def test_csv_agrees_with_json_and_holds_no_formula(azul):
    Path("=1+1.py").write_text(AGENTS)
    report = azul("tournament =1+1.py:sloppy --games 20 --json --csv out/table.csv").json
    greedy, sloppy = csv.DictReader(Path("out/table.csv").read_text().splitlines())
    assert (greedy["agent"], sloppy["agent"]) == ("greedy", "'=1+1.py:sloppy")
    assert float(sloppy["rating"]) == report["ratings"][1]["rating"]
    assert float(sloppy["vs greedy"]) == report["cross_table"][1][0]
    assert greedy["vs greedy"] == ""


def test_twins_do_not_narrow_the_intervals(azul):
    write_untrained("a", 0), write_untrained("b", 0)
    alone = azul("tournament a --games 40 --json").json["ratings"][1]["rating_ci"]
    run = azul("tournament a b --games 40 --json")
    assert [each["repeated_games"] for each in run.json["matches"]] == [0, 0, 20]
    # Both lose every game to greedy. Twice the games move the bound by at most 120 points.
    assert run.json["ratings"][1]["rating_ci"][1] > alone[1] - 121


def test_a_lone_run_folder_enters_each_of_its_checkpoints_once(azul):
    run, grey = Path("run"), Setting(2, "grey")
    first, second = (write_untrained(periodic_path(run, n), n, grey) for n in (1, 2))
    write_untrained(run / BEST, 1, grey, score=0.5)
    latest = write_untrained(run / LATEST, 3, grey)

    report = azul("tournament run --games 10 --json").json
    assert report["wall"] == "grey"
    assert {each["agent"]: each["weights"] for each in report["ratings"]} == {
        "greedy": None,
        "step-00000000001=best": first,
        "step-00000000002": second,
        "latest": latest,
    }
    among_others = azul("tournament run random --games 2 --json").json["ratings"]
    assert {each["agent"]: each["weights"] for each in among_others}["run"] == first
    assert "not for 2 players on the coloured wall" in azul("tournament run --wall coloured").err


def test_the_number_of_jobs_changes_nothing(azul):
    command = "tournament random mine.py:sloppy --games 6 --json"
    assert azul(command).json == azul(command, "--jobs", "2").json


@pytest.mark.parametrize(("agent", "status"), [("impatient", 130), ("broken", 2)])
def test_a_tournament_that_is_cut_short_rates_what_was_played(azul, agent, status):
    run = azul(f"tournament random mine.py:{agent} --games 20 --csv table.csv")
    assert run.status == status
    rows = {row["agent"]: row for row in csv.DictReader(Path("table.csv").read_text().splitlines())}
    assert (rows["random"]["games"], rows[f"mine.py:{agent}"]["games"]) == ("20", "0")
    assert rows[f"mine.py:{agent}"]["rating"] == ""
    assert "below" in run.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("greedy greedy", "an agent besides greedy"),
        (".", "not a run"),
        ("random --games 0", "number of games"),
        ("random --csv mine.py/table.csv", "is not a folder"),
    ],
)
def test_bad_input_is_refused_before_any_game(azul, arguments, message):
    run = azul(f"tournament {arguments}")
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
