import csv
import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from azul_env import read_replays, tournament
from azul_env.arena.seating import balanced_tables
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


@pytest.mark.parametrize(
    ("agents", "players", "games"), [(3, 3, 12), (4, 4, 24), (5, 3, 200), (7, 4, 40), (20, 4, 20)]
)
def test_tables_are_balanced(agents, players, games):
    tables = list(balanced_tables(agents, players, games).elements())
    assert len(set(Counter(itertools.chain(*tables)).values())) == 1
    met = Counter(pair for table in tables for pair in itertools.permutations(table, 2))
    after = Counter(pair for table in tables for pair in itertools.pairwise([*table, table[0]]))
    assert games <= players * np.mean(list(met.values())) <= games + players
    assert len(met) == agents * (agents - 1)
    for counts in met, after:
        assert np.ptp([counts[pair] for pair in met]) <= 3


@pytest.mark.parametrize("players", [3, 4])
def test_mixed_tables_agree_with_their_replays(azul, players):
    command = f"tournament a=random b=heuristic c=greedy d=mine.py:sloppy --players {players}"
    report = azul(command, "--games=4", "--json", "--save=games").json
    replays = list(read_replays("games"))
    for start in range(0, len(replays), players):
        first, *others = replays[start : start + players]
        for turn, each in enumerate(others, 1):
            assert each.players == first.players[-turn:] + first.players[:-turn]
            assert each.rounds[0].factories == first.rounds[0].factories
    names = [each["agent"] for each in report["ratings"]]
    for each, row in zip(report["ratings"], report["cross_table"], strict=True):
        own = [(r, r.players.index(each["agent"])) for r in replays if each["agent"] in r.players]
        assert each["games"] == len(own)
        shares = [(seat in replay.winners) / len(replay.winners) for replay, seat in own]
        assert each["score"] == pytest.approx(np.mean(shares))
        assert row[names.index("a")] == (None if each["agent"] == "a" else 1)


def test_a_field_that_the_anchor_sweeps_is_rated_on_its_own(azul):
    command = "tournament a=random b=random c=random --games 20"
    report = azul(command, "--json").json
    assert [each["rating"] for each in report["ratings"]] == [1000, None, None, None]
    ((best, *others),) = report["groups"]
    assert best["rating_ci"] == [1000, 1000]
    assert all(each["rating_ci"][0] < each["rating"] < 1000 for each in others)
    assert "rated on their own" in azul(command).out

    anchored = azul(command, "--anchor=b", "--json").json
    assert anchored == tournament(dict.fromkeys("abc", "random"), 20, anchor="b").to_dict()
    ratings = {each["agent"]: each["rating"] for each in anchored["ratings"]}
    assert (set(ratings), ratings["b"], anchored["groups"]) == (set("abc"), 1000, [])


def test_a_path_with_an_equals_sign_is_no_name(azul):
    write_untrained("lr=0.1/best.safetensors", 0)
    Path("a=b.py").write_text(AGENTS)
    ratings = azul("tournament lr=0.1 a=b.py:sloppy x=lr=0.1 --games 2 --json").json["ratings"]
    assert {each["agent"] for each in ratings} == {"greedy", "lr=0.1", "a=b.py:sloppy", "x"}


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
        ("..", "not a run"),
        ("random --players 3", "A table of 3 needs as many agents"),
        ("random --anchor gredy", "Did you mean 'greedy'"),
        ("random --move-time 0", "move time"),
        ("random --on-fault forfiet", "Did you mean 'forfeit'"),
        ("random --games 0", "number of games"),
        ("random --csv mine.py/table.csv", "is not a folder"),
    ],
)
def test_bad_input_is_refused_before_any_game(azul, arguments, message):
    run = azul(f"tournament {arguments}")
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
