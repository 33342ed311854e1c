import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import azul_env
from azul_env import Game, RecordReplays, read_replays
from azul_env.cli.main import main
from azul_env.render.narrator import scenes_of
from azul_env.rules.setting import Setting
from tests.replaying import AS_PEOPLE_SAVE, SAMPLE, sample_records, write_records

AGENTS = """
def first(game):
    return game.legal_moves()[0]

def interrupted(game):
    import signal
    signal.raise_signal(signal.SIGTERM)

def faulty(game):
    return "CB1" if game.round == 2 else first(game)
"""


@pytest.fixture
def azul(capsys, monkeypatch, tmp_path):
    """Runs a command in an empty folder, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "agents.py").write_text(AGENTS)
    return lambda *arguments: (main([*map(str, arguments)]), *capsys.readouterr())


def test_a_pipe_gets_every_frame_in_plain_text(azul):
    status, out, err = azul("replay", SAMPLE)
    assert (status, out.count(" takes "), out.count(" is scored")) == (0, 48, 5)
    assert out.isascii()
    assert "\x1b" not in out
    assert "game 1/5" in err
    assert azul("replay", SAMPLE, "--game", 3, "--move", 14)[1].count(" takes ") == 2


def test_list(azul):
    assert azul("replay", SAMPLE, "--list")[1].splitlines() == [
        "  game  wall      rounds  moves  scores and result",
        "     1  coloured       5     48  north 50, south 39: north wins",
        "     2  grey           5    119  north 75, east 70, süd 51: north wins",
        "     3  coloured       2     15  north 30, south 5: north wins",
        "     4  coloured       1      5  a 0, b 0, c 0, d 0: b forfeits",
        "     5  coloured       2     14  human 4, greedy 2: unfinished",
    ]


def test_names_are_shown_as_text(azul, tmp_path):
    record = sample_records()[2] | {"players": ["\x1b]0;title\x07", "[bold]x[/]"]}
    file = write_records(tmp_path / "names.jsonl", record)
    for option in ("--list", "--analyse=greedy"):
        out = azul("replay", file, option)[1]
        assert "\x1b" not in out
        assert r"\x1b]0;title\x07" in out
        assert "[bold]x[/]" in out


def test_a_cut_file_is_shown_with_a_warning(azul, tmp_path):
    (file := tmp_path / "cut.jsonl").write_text(SAMPLE.read_text()[:-30])
    status, out, err = azul("replay", file, "--game", 3)
    assert (status, "north wins" in out, "It holds 4 whole games." in err) == (0, True, True)


def test_a_deal_that_was_not_recorded_is_not_shown(azul, tmp_path):
    record = sample_records()[4]
    out = azul(
        "replay", write_records(tmp_path / "one.jsonl", record | {"rounds": record["rounds"][:1]})
    )[1]
    assert "Round 2" not in out
    assert "The replay stops here." in out


def test_a_review_as_json_and_as_a_page(azul, tmp_path):
    status, out, _ = azul("replay", SAMPLE, "--analyse=greedy", "--json", "--html=game.html")
    review = azul_env.analyse(next(read_replays(SAMPLE)), "greedy")
    assert (status, json.loads(out)) == (0, review.to_dict())
    assert "mean loss" in (tmp_path / "game.html").read_text()
    assert azul("replay", SAMPLE, "--html=game.html")[0] == 0
    assert "mean loss" not in (tmp_path / "game.html").read_text()


def test_a_review_can_keep_to_one_players_mistakes(azul):
    command = "replay", SAMPLE, "--analyse=expert:nodes=200"
    counts = [
        [out.count(f"is next: {name}") > 0 for name in ("north", "south")]
        for out in (azul(*command)[1], azul(*command, "--seat=1")[1])
    ]
    assert counts == [[True, True], [False, True]]
    report = json.loads(azul(*command, "--seat=1", "--json")[1])
    assert {each["player"] for each in report["moves"]} == {1}


@pytest.mark.parametrize("form", ["argument", "clean", *AS_PEOPLE_SAVE])
def test_a_position_may_be_text(azul, tmp_path, form):
    given = text = "BBYR//KKWW R | 12 B ./x | 7 | to_move=1"
    if form != "argument":
        given = tmp_path / "position.txt"
        given.write_bytes(AS_PEOPLE_SAVE.get(form, str.encode)(text + "\n"))
    assert azul("replay", given)[1].strip() == str(Game.from_text(text))
    assert azul("watch", "greedy", "greedy", "--position", given, "--save=g.jsonl")[0] == 0
    assert next(read_replays("g.jsonl")).position == Game.from_text(text).to_dict()


@pytest.mark.parametrize("text", ["-/BYRK/YRWW R | 0 | 0 | to_move=1", "- BK | 3 | 0", "-/B|0|0"])
def test_a_position_may_begin_with_a_dash(azul, text):
    table = str(Game.from_text(text))
    assert azul("replay", text)[1].strip() == table
    for words in ([text, "--analyse=greedy"], ["--analyse", "greedy", text], ["--analyse", text]):
        assert "Next, " in azul("replay", *words)[1]
    assert azul("watch", "greedy", "greedy", "--position", text, "--save=g.jsonl")[0] == 0
    assert next(read_replays("g.jsonl")).position == Game.from_text(text).to_dict()
    assert "No such option" in azul("replay", text, "--anlyse")[2]
    assert "No such option" in azul("replay", "-x", text)[2]


@pytest.mark.parametrize("error", ["SystemExit(0)", "GeneratorExit", "KeyboardInterrupt"])
def test_watch_keeps_its_game_whatever_an_agent_raises(azul, error):
    Path("bad.py").write_text(f"def act(game): raise {error}")
    with contextlib.suppress(GeneratorExit):
        assert azul("watch", "greedy", "bad.py:act", "--save=g.jsonl")[0] != 0
    assert len(next(read_replays("g.jsonl")).moves) == 1


def test_a_judge_without_values_gives_its_choice(azul):
    out = azul("replay", SAMPLE, "--game", 3, "--analyse", "agents.py:first")[1]
    assert "agents.py:first: CK2" in out
    assert "??" not in out


def test_a_bare_judge_is_expert_in_any_setting(azul, tmp_path):
    for setting in (Setting(), Setting(4, "grey")):
        (file := tmp_path / "position.json").write_text(
            json.dumps(Game(*setting, seed=1).to_dict())
        )
        out = azul("replay", file, "--analyse")[1]
        assert out.split("Next, ")[1].split(":")[0] == "expert"


def test_the_file_may_follow_a_bare_analyse(azul):
    write_records(Path("short.jsonl"), sample_records()[3])
    assert azul("replay", "--analyse", "short.jsonl") == azul("replay", "short.jsonl", "--analyse")
    assert "greedy:" in azul("replay", "--analyse", "greedy", "short.jsonl")[1]


def test_pictures_are_those_of_the_envs(azul):
    env = RecordReplays(azul_env.env(render_mode="rgb_array"), "game.jsonl")
    env.reset(seed=1)
    frames = []
    for _ in range(3):
        env.step(env.last()[0]["action_mask"].argmax())
        frames.append(env.render())
    env.close()
    assert azul("replay", "game.jsonl", "--png", "a.png", "--move", 2)[0] == 0
    assert np.array_equal(np.array(Image.open("a.png")), frames[1])

    assert (
        azul("replay", SAMPLE, "--game", 3, "--gif", "a.gif", "--png", "a.png", "--speed", 2)[0]
        == 0
    )
    with Image.open("a.gif") as gif:
        assert gif.n_frames == len(scenes_of(list(read_replays(SAMPLE))[2]))
        assert gif.info["duration"] == 500
        gif.seek(gif.n_frames - 1)
        difference = np.array(gif.convert("RGB"), int) - np.array(Image.open("a.png"))
        assert np.abs(difference).mean() < 2


def test_watch_repeats_for_a_seed_and_adds_to_its_file(azul):
    command = ("watch", "greedy", "random", "greedy", "--wall=gray", "--seed=3", "--save=g.jsonl")
    first, second = azul(*command), azul(*command)
    assert first == second
    assert azul("replay", "g.jsonl", "--game", 2)[1] == first[1]
    one, two = read_replays("g.jsonl")
    assert one == two
    assert next(one.positions()).to_dict() == Game(3, "grey", seed=3).to_dict()


def test_watch_from_a_position_and_with_a_faulty_agent(azul, tmp_path):
    (tmp_path / "start.json").write_text('{"centre": "BR", "players": [{}, {"score": 9}]}')
    options = ("--position=start.json", "--seed=1", "--save=g.jsonl")
    status, _, err = azul("watch", "greedy", "agents.py:faulty", *options)
    assert (status, "agents.py:faulty chose an illegal move" in err) == (2, True)
    (replay,) = read_replays("g.jsonl")
    assert (replay.forfeit, replay.position["centre"]) == (1, "BR")
    assert "not for 3 players" in azul("watch", *["greedy"] * 3, *options)[2]


def test_a_signal_is_not_the_fault_of_the_agent_that_it_interrupts(azul):
    assert azul("watch", "greedy", "agents.py:interrupted", "--save=g.jsonl")[0] == 143
    assert [(len(each.moves), each.forfeit) for each in read_replays("g.jsonl")] == [(1, None)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("replay", "missing.jsonl"), "No such file"),
        (("replay", "--analyse", "missing.jsonl"), "missing.jsonl: No such file"),
        (("replay",), "Missing argument FILE"),
        (("replay", "."), "Is a directory"),
        (("replay", "agents.py"), "line 2: not valid JSON"),
        (("replay", SAMPLE, "--game=6"), "holds only 5 games"),
        (("replay", SAMPLE, "--game=0"), "--game must be"),
        (("replay", SAMPLE, "--move=49"), "from 0 to 48"),
        (("replay", SAMPLE, "--speed=nan"), "--speed must be"),
        (("replay", SAMPLE, "--list", "--game=1"), "no other option"),
        (("replay", "agents.py", "--gif=agents.py"), "a file of its own"),
        (("replay", SAMPLE, "--png=."), "it is a folder"),
        (("replay", SAMPLE, "--analyse=gredy"), "Did you mean 'greedy'"),
        (("replay", SAMPLE, "--html=agents.py"), "holds something else"),
        (("replay", SAMPLE, "--png=a.png", "--analyse"), "do not show an analysis"),
        (("replay", "BBYX | 0 | 0"), "Error: factories: factory 1 must be letters"),
        (("replay", SAMPLE, "--seat=0"), "Add --analyse"),
        (("replay", SAMPLE, "--seat=2", "--analyse"), "from 0 to 1"),
        (("replay", SAMPLE, "--web", "--json"), "no file and no JSON"),
        (("replay", SAMPLE, "--no-browser"), "go with --web"),
        (("play", "--web", "--port=70000"), "--port must be"),
        (("play", "--move=3"), "where to --resume"),
        (("play", "--resume", SAMPLE, "--game=1", "--move=49"), "from 0 to 48"),
        (("play", "--deals=asks"), "Did you mean 'ask'"),
        (("play", "--vs=level:9"), "level:1 to level:8"),
        (("watch", "greedy"), "2 to 4 agents"),
        (("watch", "greedy", "random", "--save=agents.py"), "Cannot add games"),
        (("watch", "greedy", "random", "--position", SAMPLE), "is a replay, not a position"),
        (("play", "--resume", SAMPLE, "--game=1"), "is over"),
        (("play", "--resume", SAMPLE, "--wall=grey"), "has its own"),
        (("play", "--seat=2"), "from 0 to 1"),
        (("play", "--players=4", "--vs=greedy", "--vs=random"), "once for each other seat"),
    ],
)
def test_bad_input_gets_one_message(azul, arguments, cause):
    status, out, err = azul(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
