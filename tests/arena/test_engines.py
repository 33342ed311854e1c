"""The engine protocol: programs as agents, and our agents as programs."""

import json
import os
import pickle
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import psutil
import pytest

from azul_env import Game, evaluate, load_agent, read_replays
from azul_env.agents.engines import connection
from azul_env.agents.specs import runs_code
from azul_env.support.errors import AzulError
from tests.systems import needs_posix

SAMPLE = Path(__file__).parents[2] / "examples" / "engine.js"
ENGINE = """
import os, subprocess, sys, time

def flood(stream, text):
    while True:
        stream.write(text * 1000)

def helper(**options):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"], **options)
    open(f"pid-{child.pid}", "w").close()

open(f"pid-{os.getpid()}", "w").close()
with open(f"heard-{os.getpid()}", "w", buffering=1) as heard:
    for line in sys.stdin:
        heard.write(line)
        word, *rest = line.split()
        legal = rest if word == "legal" else globals().get("legal")
        exec(dict(each.split(":", 1) for each in sys.argv[1:]).get(word, ""))
        if word in ("azul", "newgame"):
            print("ready")
        elif word == "go":
            print("move", rest[0], legal[0], "@1=9 nonsense", f"{legal[-1]}=2.5", end="\\r\\n")
        sys.stdout.flush()
"""


@pytest.fixture(autouse=True)
def _nothing_is_left_running(azul):
    Path("engine.py").write_text(ENGINE)
    yield
    deadline = time.monotonic() + 5
    while any(map(is_running, Path().glob("pid-*"))):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(note):
    try:
        return psutil.Process(int(note.name[4:])).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def engine(*hooks):
    """Each hook is a line's first word, a colon, and code to run when that line comes."""
    return "cmd:" + shlex.join([sys.executable, "-IS", "engine.py", *hooks])


def first_move(game):
    return game.legal_moves()[0]


def moves_in(path):
    return [replay.moves for replay in read_replays(path)]


def test_an_engine_hears_each_game_whole_and_no_coming_deal():
    evaluate(engine(), "greedy", 3, num_players=3, wall="grey", move_time=5000, save="games")
    (heard,) = Path().glob("heard-*")
    greeting, *games = heard.read_text().split("newgame ")
    assert greeting == "azul 1\n"
    for seat, (text, replay) in enumerate(zip(games, read_replays("games"), strict=True)):
        assert text.startswith(f"players 3 wall grey seat {seat} seed ")
        positions, told = list(replay.positions()), []
        for word, *rest in map(str.split, text.splitlines()[1:]):
            if word == "position":
                position = " ".join(rest)
            elif word == "moves":
                told += rest
                assert position == positions[len(told)].to_text()
            elif word == "legal":
                assert rest == list(map(str, positions[len(told)].legal_moves()))
            elif word == "go":
                assert (positions[len(told)].current_player, rest[1]) == (seat, "5000")
        assert told == list(map(str, replay.moves))
        assert (word, rest) == ("gameover", list(map(str, replay.winners)))


def test_one_process_plays_one_game_at_a_time():
    evaluate(load := load_agent(engine()), load, 2)
    for heard in Path().glob("heard-*"):
        lines = [line.split()[0] for line in heard.read_text().splitlines()]
        assert [each for each in lines if "game" in each] == ["newgame", "gameover"] * 2


def test_a_served_agent_plays_as_it_does_here():
    for spec, file in (("ppo:temperature=1", "a"), ("cmd:azul engine ppo:temperature=1", "b")):
        evaluate(spec, "greedy", 4, num_players=4, wall="grey", save=file)
    assert moves_in("a") == moves_in("b")


def test_a_server_gives_values_keeps_the_time_and_outlives_nonsense():
    game = Game(seed=0)
    position = f"position {game.to_text()}"
    lines = ["azul 2", "", "hello", "go 1 -", "newgame players 9", "newgame players 2 colour red"]
    lines += ["position - - | 0 | 0 | awaits_deal=true", "go 9 -"]
    lines += [position, "analyse", "go 2 50"]
    command = [sys.executable, "-m", "azul_env", "engine", "search:nodes=1000000000"]
    done = subprocess.run(command, input="\r\n".join(lines), capture_output=True, text=True)
    said = [line.split() for line in done.stdout.splitlines() if line not in ("pause", "resume")]
    expected = "version name settings values ready error error ready error move"
    assert (done.returncode, [words[0] for words in said]) == (0, expected.split())
    assert "Nobody" in said[-2]
    assert list(connection.read_values(said[-1][3:], game)) == game.legal_moves()


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(("players", "wall"), [(2, "coloured"), (4, "grey")])
def test_the_sample_engine_plays_as_the_sample_bot(players, wall):
    for spec, file in ((f"cmd:node '{SAMPLE}'", "a"), (f"{SAMPLE.parent}/my_bot.py:tidy", "b")):
        evaluate(spec, "greedy", 4, num_players=players, wall=wall, save=file)
    assert moves_in("a") == moves_in("b")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_sample_engine_answers_as_the_manual_shows():
    page = (SAMPLE.parents[1] / "docs" / "engines.md").read_text(encoding="utf-8").splitlines()
    host, shown = ([line[2:] for line in page if line.startswith(mark)] for mark in ("> ", "< "))
    said = subprocess.check_output(["node", SAMPLE], input="\n".join(host), text=True)
    assert said.splitlines() == shown


def test_an_engine_is_an_opponent_a_player_and_a_judge(azul):
    spec = engine("azul:print('values points')")
    envs = [gymnasium.make("Azul-v0", opponent=each) for each in (spec, first_move)]
    envs.append(pickle.loads(pickle.dumps(envs[0])))
    masks = [env.reset(seed=0)[1]["action_mask"] for env in envs]
    seen = [env.step(mask.argmax())[0].tolist() for env, mask in zip(envs, masks, strict=True)]
    assert seen[0] == seen[1] == seen[2]
    assert azul("watch --save game greedy", spec).status == 0
    assert azul("replay game --analyse", spec).status == 0
    game = Game(seed=0)
    assert load_agent(spec).analyse(game) == {game.legal_moves()[-1]: 2.5}


def test_a_stored_file_needs_leave_to_run_an_engine(azul):
    Path("cmd").mkdir()
    assert runs_code("cmd:./engine")
    assert not runs_code("cmd:temperature=1")
    azul("watch greedy greedy --save game --seed 1")
    record = json.loads(Path("game").read_text())
    record = {key: record[key] for key in ("format", "version", "players", "wall")} | {
        "rounds": [{"factories": record["rounds"][0]["factories"], "moves": []}],
        "play": {"agents": [None, engine()], "seed": 1},
    }
    Path("saved").write_text(json.dumps(record))
    assert "--allow-code" in azul("play --resume saved").err
    assert not list(Path().glob("pid-*"))


@pytest.mark.parametrize(
    ("hook", "kind", "message"),
    [
        ("go:time.sleep(99)", "late", "did not move within 200 ms"),
        ("go:flood(sys.stdout, 'thinking\\n')", "late", "It wrote 'thinking'"),
        ("go:flood(sys.stdout, 'x')", "late", "did not end the line"),
        ("go:flood(sys.stderr, 'x')", "late", "did not move"),
        ("go:print('move', end='', flush=True); input()", "late", "'move', and did not end"),
        ("go:rest[0] = 0", "late", "where 'move 1' was due"),
        ("go:helper(); helper(start_new_session=True); time.sleep(99)", "late", "did not move"),
        ("go:helper(); os._exit(3)", "exit", "exited with status 3"),
        ("go:legal = ['@1']", "illegal", "@1 is not allowed"),
        ("go:legal = ['pass']", "illegal", "'pass' is not a move"),
        ("go:print('error', rest[0], 'no memory'); word = 0", "exception", "no memory"),
        ("azul:sys.exit(1)", "load", "exited with status 1"),
        ("azul:print('version 2')", "load", "speaks version '2'"),
    ],
)
@needs_posix
def test_a_fault_loses_its_game_and_leaves_nothing_behind(azul, hook, kind, message):
    options = "--games 2 --move-time 200 --on-fault forfeit --json"
    run = azul(f"eval --vs greedy {options}", f"bot={engine(hook)}")
    (fault,), (result,) = run.json["faults"], run.json["results"]
    assert (run.status, result["losses"]) == (0, 2)
    assert (fault["agent"], fault["kind"], fault["games"]) == ("bot", kind, 2)
    assert message in fault["message"]
    assert len(run.err) < 70_000


def test_a_slow_start_a_pause_a_stale_reply_and_quitting_between_games_are_no_faults():
    hooks = ["go:print('move 0 @1\\npause', flush=True); time.sleep(1.2 * (rest[0] == '2'))"]
    hooks += ["azul:time.sleep(1.2 * (len(os.listdir()) < 4))", "gameover:sys.exit()"]
    assert evaluate(engine(*hooks), "greedy", 2, move_time=1000).to_dict()["complete"]


def test_without_a_clock_a_silent_engine_is_given_up(azul, monkeypatch):
    spec = load_agent(engine("go:input()"))
    monkeypatch.setattr(connection, "PATIENCE", 0.1)
    with pytest.raises(AzulError, match="within 100 ms"):
        spec.act(Game())


def test_an_engine_that_does_not_flush_is_told_to(monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 0.1)
    with pytest.raises(AzulError, match=r"was not ready within 100 ms\. .* flush its output"):
        load_agent(engine("azul:print('ready'); sys.stdin.read()"))


def test_an_engine_may_begin_with_a_byte_order_mark():
    spec = engine("azul:os.write(1, 'name Tidy\\n'.encode('utf-8-sig'))")
    assert evaluate(spec, "random", 2).to_dict()["weights"] == "Tidy"


def test_processor_time_is_told_from_wall_time():
    work = "go:start = time.process_time()\nwhile time.process_time() < start + 0.004: pass"
    report = evaluate(engine(work), engine("go:time.sleep(0.004)"), 2).to_dict()
    (timing,) = report["timing"]
    assert timing["opponent_cpu_ms_per_move"] < 2 < 3 < timing["cpu_ms_per_move"]
    assert min(timing["ms_per_move"], timing["opponent_ms_per_move"]) > 4


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cmd:", "write a command"),
        ("cmd:./missing", "cannot be started: No such file"),
        ("cmd:./missing; touch made", "cannot be started"),
        ("cmd:'open", "No closing quotation"),
        (engine("azul:print('settings 3-grey')"), "plays '3-grey', and not 2 players"),
    ],
)
def test_a_bad_engine_is_refused_before_any_game(azul, spec, message):
    run = azul("eval --vs greedy --players 2", spec)
    assert (run.status, message in run.err, Path("made").exists()) == (2, True, False)


@needs_posix
@pytest.mark.parametrize(("stop", "jobs"), [("SIGINT", 2), ("SIGKILL", 1)])
def test_no_engine_outlives_the_command(stop, jobs):
    detached = "helper(start_new_session=True); " if stop == "SIGINT" else ""
    spec = engine(f"go:helper(); {detached}open('thinking', 'w'); time.sleep(99)")
    line = [sys.executable, "-m", "azul_env", "eval", spec, "--vs=random", f"--jobs={jobs}"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, start_new_session=True) as process:
        while not Path("thinking").exists() and process.poll() is None:
            time.sleep(0.05)
        os.killpg(process.pid, getattr(signal, stop))
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode in (130, -signal.SIGKILL)
