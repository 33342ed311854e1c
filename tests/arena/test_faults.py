"""Users' Python bots under a clock, and games that a fault loses."""

import csv
import time
from pathlib import Path

import pytest

from azul_env import evaluate, read_replays, tournament
from azul_env.agents.random_bot import RandomBot
from azul_env.support.errors import AzulError

ACT = (
    "import os, random, time\ndef act(game):\n    {}\n    return random.choice(game.legal_moves())"
)
CLASS = {
    "ann": ACT.format("print('thinking')"),
    "hangs": ACT.format("while game.round == 2: print('deep thought')"),
    "typo": "def act(game:",
    "_helper": "",
}


def raises(game):
    return game.legal_moves()[0] if game.round < 2 else 1 / 0


def cheats(game):
    return "@1"


def quits(game):
    raise SystemExit


def test_a_folder_of_bots_gives_a_whole_table(azul):
    Path("class").mkdir()
    for name, source in CLASS.items():
        Path(f"class/{name}.py").write_text(source)
    run = azul("tournament class --players 4 --games 4 --move-time 500 --on-fault forfeit --json")
    assert [each["agent"] for each in run.json["ratings"]][:2] == ["greedy", "ann"]
    assert [each["games"] for each in run.json["ratings"]] == [4] * 4
    faults = [(each["agent"], each["kind"], each["games"]) for each in run.json["faults"]]
    assert faults == [("hangs", "late", 4), ("typo", "load", 4)]
    assert "SyntaxError" in run.json["faults"][1]["message"]
    assert "hangs" in [each.players[each.forfeit] for each in read_replays("failed-game-1.jsonl")]


def test_an_empty_file_is_called_so(azul):
    Path("a.py").touch()
    assert "'a.py' has no 'act'. It defines nothing." in azul("eval a.py --vs greedy").err


def test_by_default_a_crash_stops_play_and_names_the_bot(azul):
    Path("a.py").write_text(ACT.format("os.kill(os.getpid(), 9)"))
    run = azul("eval ann=a.py --vs greedy --move-time 9000")
    assert (run.status, "Error: ann: a.py:act " in run.err) == (2, True)


def test_an_object_is_hosted_too_and_its_compiling_is_not_charged():
    def compiles(game, done=[]):  # noqa: B006
        from numba.core.compiler_lock import global_compiler_lock

        if not done:
            with global_compiler_lock:
                done.append(time.sleep(1.2))
        return game.legal_moves()[0]

    (timing,) = evaluate(compiles, "greedy", 2, move_time=1000).to_dict()["timing"]
    assert timing["ms_per_move"] < 20


def test_an_agent_in_this_process_may_be_late_but_a_search_keeps_the_time():
    class Slow(RandomBot):
        def choose(self, *arguments):
            time.sleep(0.002)
            super().choose(*arguments)

    with pytest.raises(AzulError, match="random did not move within 1 ms"):
        evaluate(Slow(), Slow(), 2, move_time=1)
    report = evaluate("search:ms=60000", "random", 2, move_time=5, on_fault="forfeit").to_dict()
    assert report["timing"][0]["cpu_ms_per_move"] < 100


@pytest.mark.parametrize("players", [2, 4])
def test_each_kind_of_fault_is_counted_alike_on_any_workers(azul, players):
    field, options = (
        [raises, cheats, quits, "random"],
        {"on_fault": "forfeit", "num_players": players},
    )
    result = tournament(field, 8, **options, save="games")
    report = result.to_dict()
    kinds = {each["agent"]: each["kind"] for each in report["faults"]}
    assert kinds == {"raises": "exception", "cheats": "illegal", "quits": "exit"}
    assert report["ratings"][0]["agent"] == "greedy"
    assert report["ratings"][1]["agent"] == "random"
    lost = sum(
        (replay.forfeit is not None) + sum("forfeited" in name for name in replay.players)
        for replay in read_replays("games")
    )
    assert lost == sum(each["games"] for each in report["faults"])
    assert "3. raises raised ZeroDivisionError: division by zero (test_faults.py" in str(result)
    if players == 4:
        again = tournament(field, 8, **options, jobs=2).to_dict()
        assert again | {"timing": 0} == report | {"timing": 0}


@pytest.mark.parametrize("players", [2, 3])
def test_the_side_that_is_left_wins(players):
    for sides, score in ((("random", raises), 1), ((raises, "random"), 0)):
        report = evaluate(*sides, 6, num_players=players, on_fault="forfeit").to_dict()
        assert (report["results"][0]["score"], report["faults"][0]["games"]) == (score, 6)


def test_the_csv_counts_faults(azul):
    assert "cannot load" in azul("tournament cmd:./no --on-fault Forfeit --games 2 --csv t").err
    rows = csv.DictReader(Path("t").read_text().splitlines())
    assert [row["faults_load"] for row in rows] == ["", "2"]
