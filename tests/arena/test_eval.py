import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from azul_env.replay.reading import read_replays
from azul_env.replay.writing import ReplayLog
from azul_env.rules.setting import Setting
from azul_env.support.signals import handling
from tests.arena.checkpoints import write_untrained
from tests.systems import needs_posix

AGENTS = """
import random, signal
print("imported")

def chatty(game):
    print("thinking")
    return random.choice(game.legal_moves())

def raises(game):
    return game.legal_moves()[0] if game.round < 3 else {}["oops"]

def cheats(game):
    return game.legal_moves()[0] if game.round < 3 else "@1"

class Impatient:
    games = 0

    def act(self, game):
        self.games += game.round == 1 and not game.to_dict()["centre"] and game.current_player == 0
        if self.games > 5:
            signal.raise_signal(signal.SIGINT)
        return game.legal_moves()[0]

def stopped_by(name):
    def act(game):
        print(len(open("games").readlines()), "games so far")
        signal.raise_signal(getattr(signal, name))
    return act

SIGTERM, SIGHUP, SIGBREAK = map(stopped_by, ["SIGTERM", "SIGHUP", "SIGBREAK"])
"""
OTHER_STOPS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


@pytest.fixture(autouse=True)
def _users_agents(tmp_path):
    (tmp_path / "mine.py").write_text(AGENTS)


def test_json(azul):
    run = azul("eval greedy --vs random --vs greedy --games 199 --seed 3 --json")
    assert (run.status, run.json["seed"], run.json["complete"]) == (0, 3, True)
    sweep, even = run.json["results"]
    assert (sweep["opponent"], sweep["games"], sweep["wins"]) == ("random", 200, 200)
    assert (sweep["score"], sweep["score_ci"]) == (1, [pytest.approx(0.9583, abs=1e-4), 1])
    assert (sweep["elo"], sweep["elo_ci"]) == (None, [pytest.approx(544.7, abs=0.1), None])
    assert even["wins"] + even["draws"] + even["losses"] == 200
    assert even["score"] == (even["wins"] + even["draws"] / 2) / 200
    assert even["elo_ci"][0] < even["elo"] < even["elo_ci"][1]
    assert sum(even["points_from"].values()) == pytest.approx(even["mean_points"])
    theirs = sum(even["opponent_points_from"].values())
    assert even["mean_points"] - theirs == pytest.approx(even["mean_margin"])
    assert json.loads(run.out)["timing"][0]["ms_per_move"] > 0


def test_text(azul):
    run = azul("eval random --vs greedy --games 200")
    assert run.out.splitlines()[:4] == [
        "random: 2 players on the coloured wall, seed 0",
        "",
        "against  games  won-drawn-lost             score (95%)   Elo (95%)",
        "greedy     200         0-0-200  0.000 (0.000 to 0.042)  below -545",
    ]
    assert "wall  floor  rows  columns  colours  total" in run.out
    assert run.err == "0.000 for random against greedy in 200 games\n"


def test_more_players_have_no_elo(azul):
    command = "eval greedy --vs greedy --games 10 --players 3 --wall gray"
    report = azul(command, "--json").json
    (result,) = report["results"]
    assert (report["wall"], result["games"], len(result["score_by_seat"])) == ("grey", 12, 3)
    assert (result["elo"], result["elo_ci"]) == (None, None)
    assert "Elo" not in azul(command).out


@pytest.mark.parametrize(
    ("setting", "ladder"),
    [
        ("", ["random", "greedy", "heuristic", "search", "ppo", "expert"]),
        ("--players 3", ["random", "greedy", "heuristic", "search", "ppo", "expert:nodes=10000"]),
    ],
)
def test_the_opponents_default_to_the_ladder(azul, setting, ladder):
    results = azul(f"eval random --games 1 --json {setting}").json["results"]
    assert [result["opponent"] for result in results] == ladder
    assert [bool(result["opponent_weights"]) for result in results[3:5]] == [False, True]


def test_a_checkpoint_is_named_by_its_weights_and_brings_its_setting(azul):
    weights = write_untrained("run/best.safetensors", 0, Setting(3, "grey"))
    report = azul("eval run --vs random --games 3 --json").json
    assert (report["weights"], report["players"], report["wall"]) == (weights, 3, "grey")
    assert weights in azul("eval random --vs run --games 3").out


@pytest.mark.parametrize(
    ("arguments", "asked"),
    [
        ("three --vs random --players 2", "2 players on the coloured wall"),
        ("random --vs three --players 3 --wall coloured", "3 players on the coloured wall"),
        ("two --vs random --vs three", "2 players on the coloured wall"),
    ],
)
def test_a_checkpoint_for_another_setting_is_refused(azul, arguments, asked):
    write_untrained("two", 0)
    write_untrained("three", 0, Setting(3, "grey"))
    assert azul(f"eval {arguments}") == (
        2,
        "",
        f"Error: three was trained for 3 players on the grey wall, not for {asked}.\n",
    )


@pytest.mark.parametrize(
    ("agent", "games"),
    [("ppo", 100), ("net:temperature=1", 300), ("search:nodes=300", 8), ("mine.py:chatty", 10)],
)
def test_the_number_of_jobs_changes_nothing(azul, agent, games):
    write_untrained("net", 0)
    command = f"eval {agent} --vs random --vs greedy --games {games} --json"
    assert azul(command, "--save", "one").json == azul(command, "--save", "two", "--jobs=2").json
    assert Path("one").read_bytes() == Path("two").read_bytes()


def test_saved_games_are_those_reported_and_are_added_to_the_file(azul):
    (result,) = azul("eval greedy --vs random --games 6 --json --save a/b.jsonl").json["results"]
    replays = list(read_replays("a/b.jsonl"))
    points = [each.scores[each.players.index("greedy")] for each in replays]
    assert sum(points) / 6 == result["mean_points"]
    assert "Added 2 games" in azul("eval random --vs random --games 2 --save a/b.jsonl").err
    assert list(read_replays("a/b.jsonl"))[:-2] == replays


@pytest.mark.parametrize(
    ("command", "culprit", "cause"),
    [
        ("mine.py:raises --vs greedy", "mine.py:raises", "KeyError: 'oops' (mine.py, line 10)"),
        ("greedy --vs mine.py:cheats --players 3", "mine.py:cheats", "illegal move"),
        ("greedy --vs mine.py:raises --jobs 2", "mine.py:raises", "KeyError: 'oops'"),
    ],
)
def test_a_failing_agent_is_named_and_its_game_saved(azul, command, culprit, cause):
    Path("failed-game-1.jsonl").write_text("from before")
    run = azul(f"eval {command}")
    assert run.status == 2
    assert f"Error: {culprit}" in run.err
    assert cause in run.err
    assert "azul replay failed-game-2.jsonl" in run.err
    (replay,) = read_replays("failed-game-2.jsonl")
    *_, last = replay.positions()
    assert (last.round, last.current_player) == (3, replay.forfeit)
    assert replay.players[replay.forfeit] == culprit
    assert Path("failed-game-1.jsonl").read_text() == "from before"


def test_a_failure_keeps_the_earlier_matches(azul):
    run = azul("eval greedy --vs random --vs mine.py:cheats --games 4 --json --save games")
    assert (run.status, run.json["complete"], len(run.json["results"])) == (2, False, 1)
    assert [each.forfeit is None for each in read_replays("games")] == [True] * 4 + [False]


@pytest.mark.parametrize("error", ["SystemExit", "BaseException", "GeneratorExit"])
def test_so_does_anything_that_an_agent_raises(azul, error):
    Path("odd.py").write_text(
        f"def act(game): raise {error}\nclass Bot:\n    def __init__(self): raise {error}"
    )
    run = azul("eval greedy --vs random --vs odd.py:act --games 4 --json")
    assert (run.status, len(run.json["results"])) == (2, 1)
    assert f"Bot() raised {error}" in azul("eval odd.py:Bot").err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_is_named():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "azul_env", "eval", "random", "--vs", "random"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.stderr.endswith("Error: standard output: No space left on device.\n")


def test_ctrl_c_reports_and_saves_the_finished_games(azul):
    run = azul("eval mine.py:Impatient --vs random --vs greedy --games 100 --json --save games")
    (result,) = run.json["results"]
    assert (run.status, run.json["complete"]) == (130, False)
    assert 0 < result["games"] == len(list(read_replays("games"))) < 100
    assert f"Stopped after {result['games']} of 200 games." in run.err


@pytest.mark.parametrize("stop", OTHER_STOPS, ids=lambda stop: stop.name)
def test_games_are_saved_as_they_finish_and_any_stop_is_like_ctrl_c(azul, stop):
    with handling(stop, signal.SIG_DFL):  # the tests may run under nohup
        run = azul(f"eval greedy --vs random --vs mine.py:{stop.name} --games 6 --save games")
    assert (run.status, "6-0-0" in run.out) == (128 + stop, True)
    assert "6 games so far\nAdded 6 games to " in run.err


def test_ctrl_c_waits_for_the_games_that_are_being_saved(azul, monkeypatch):
    add = ReplayLog.add

    def interrupted(log, replay):
        if not log.path.exists():
            signal.raise_signal(signal.SIGINT)
        add(log, replay)

    monkeypatch.setattr(ReplayLog, "add", interrupted)
    run = azul("eval greedy --vs random --vs greedy --games 6 --json --save games")
    assert run.status == 130
    assert run.json["results"][0]["games"] == len(list(read_replays("games"))) == 6


def test_a_full_disk_names_the_file_and_the_count(azul):
    resource = pytest.importorskip("resource")
    azul("eval greedy --vs random --games 2")  # so that nothing is compiled on the full disk
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        run = azul("eval greedy --vs random --games 40 --json --save games")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    saved, path = len(list(read_replays("games"))), Path("games").absolute()
    assert (run.status, run.json["results"][0]["games"]) == (2, 40)
    assert f"Added only {saved} of the 40 games to {path}." in run.err
    assert f"Cannot add more games to {path}: File too large." in run.err


@pytest.mark.parametrize(("players", "distinct"), [(2, 6), (3, 4)])
def test_games_that_are_played_twice_are_pointed_out(azul, players, distinct):
    write_untrained("net", 0, Setting(players, "coloured"))
    command = "eval net --vs net --vs random --games 12"
    repeats = [each["repeated_games"] for each in azul(command, "--json").json["results"]]
    assert repeats == [12 - distinct, 0]
    assert (
        f"\nnet against net: only {distinct} of the 12 games differ.\nAgents" in azul(command).out
    )


@needs_posix
def test_ctrl_c_in_a_terminal_stops_the_workers_too(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import os, pathlib, time\n"
        "def act(game):\n"
        "    pathlib.Path(f'pid-{os.getpid()}').touch()\n"
        "    time.sleep(3600)\n"
    )
    line = "-m azul_env eval greedy --vs random --vs stuck.py:act --games 10 --jobs 2 --json"
    with subprocess.Popen(
        [sys.executable, *line.split()],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(notes := list(tmp_path.glob("pid-*"))) < 2 and process.poll() is None:
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert [result["games"] for result in json.loads(out)["results"]] == [10]
    assert "Traceback" not in err
    for note in notes:
        with pytest.raises(ProcessLookupError):
            os.kill(int(note.name[4:]), 0)


def test_a_name_cannot_steer_the_terminal(azul):
    Path("\x1b[31m[b].py").write_text(AGENTS)
    run = azul("eval greedy --games 2 --vs", "\x1b[31m[b].py:chatty")
    assert "\\x1b[31m[b].py:chatty" in run.out
    assert "\x1b" not in run.out + run.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--vs gredy", "Did you mean 'greedy'?"),
        ("--games 0", "number of games"),
        ("--players 5", "number of players"),
        ("--wall green", "Unknown wall"),
        ("--seed -1", "The seed"),
        ("--jobs 0", "number of jobs"),
        ("--save .", "it is a folder"),
        ("--save mine.py", "Cannot add games"),
    ],
)
def test_bad_input_is_refused_before_any_game(azul, arguments, message):
    run = azul(f"eval greedy --vs random {arguments}")
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
    assert Path("mine.py").read_text() == AGENTS
