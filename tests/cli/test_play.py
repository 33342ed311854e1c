import contextlib
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from azul_env import Game, read_replays
from azul_env.cli.main import main
from azul_env.cli.play.saving import SaveFile
from azul_env.cli.play.table_deals import read_typed_deal
from azul_env.cli.viewer.live import LiveGame
from azul_env.replay.recording import record_game
from azul_env.rules.game import states_of
from azul_env.rules.position import read_heap
from azul_env.rules.setting import Setting
from tests.replaying import SAMPLE, played, sample_records, write_records

DEFAULT = "azul-games.jsonl"


@pytest.fixture
def play(capsys, monkeypatch, tmp_path):
    """Types lines into `azul play` in an empty folder, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(lines, *options, status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        assert main(["play", *map(str, options)]) == status
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("setting", [Setting(2, "coloured"), Setting(3, "grey")], ids=str)
def test_undo_and_resume_do_not_change_the_deals(play, setting):
    start, whole = played(setting, 7)
    table = ("--vs=human", f"--players={setting.num_players}", f"--wall={setting.wall}")
    cut = len(whole.rounds[0].moves) + 1
    play([*whole.moves[:cut], "undo", "undo", "undo"], *table, "--seed=7")
    assert next(read_replays(DEFAULT)).rounds == record_game(start, whole.moves[: cut - 3]).rounds
    out = play(whole.moves[cut - 3 :], "--resume", DEFAULT)
    assert "The game is over" in out
    assert [replay.rounds for replay in read_replays(DEFAULT)] == [whole.rounds]


def test_undo_and_resume_keep_the_deals_of_any_replay(play):
    start, whole = played(Setting(2, "coloured"), 7)
    cut = len(whole.rounds[0].moves) + len(whole.rounds[1].moves) + 1
    begun = record_game(start, whole.moves[:cut])
    file, back = write_records(Path("theirs.jsonl"), begun.to_dict()), cut - 3
    play(["undo"] * back, "--resume", file, "--vs=human")
    play(whole.moves[3:cut], "--resume", DEFAULT)
    assert next(read_replays(DEFAULT)).rounds == begun.rounds


def test_a_recorded_deal_that_other_moves_rule_out_is_drawn_anew():
    start, whole = played(Setting(4, "coloured"), 7)  # its third deal takes from the lid
    live = LiveGame(start, "abcd", [None] * 4, 0, allow_code=False)
    live.take_up(whole)
    live.restart(live.start, [])
    while live.game.round < 5:
        live.play(live.game.legal_moves()[0])
    same = [
        a.factories == b.factories
        for a, b in zip(live.replay().rounds[:5], whole.rounds[:5], strict=True)
    ]
    assert (same[:2], same[-1]) == ([True, True], False)


def test_undo_takes_back_the_agents_replies_too(play):
    out = play(["undo", "3w4", "undo", "3w5", "quit", "1r1"], "--vs=greedy", "--seed=1")
    assert "There is no move to take back." in out
    moves = next(read_replays(DEFAULT)).moves
    assert (str(moves[0]), len(moves)) == ("3W5", 2)


def test_each_refusal_has_its_reason(play):
    lines = ["9B1", "@1", "3R", "hnit", "\x1b[2J", "save .", "save \0", "moves"]
    out = play(lines, "--vs=greedy", "--seed=1")
    for reason in (
        "there are only 5 factories",
        "columns are chosen only on the grey wall",
        "'3R' is not a move",
        "Did you mean 'hint'?",
        "it is a folder",
        "3W[12345F]",
    ):
        assert reason in out
    assert "\x1b" not in out
    assert not list(Path().iterdir())  # a game with no moves is not kept


def test_saving_changes_only_its_own_game(play):
    records = sample_records()
    file = write_records(Path("games.jsonl"), records[4] | {"event": "final"}, records[0])
    out = play(["cbf", "save", "undo", "cyf"], "--resume", file, "--game=1")
    assert "azul play --resume games.jsonl --game 1" in out
    resumed, other = map(json.loads, file.read_text().splitlines())
    assert (resumed["event"], resumed["rounds"][1]["moves"][5], other) == (
        "final",
        "CYF",
        records[0],
    )
    assert "--game 3" in play(["3w4", "save games.jsonl"], "--vs=greedy", "--seed=1")


def test_any_replay_can_be_taken_over_and_is_left_alone(play):
    before = SAMPLE.read_bytes()
    assert "choose the opponents with --vs" in play([], "--resume", SAMPLE, "--game=4", status=2)
    play(["3B1", "undo"], "--resume", SAMPLE, "--game=4", "--seat=1", "--vs=greedy")
    (replay,) = read_replays(DEFAULT)
    assert replay.players == ("greedy", "human", "greedy", "greedy")
    assert (replay.forfeit, len(replay.moves), SAMPLE.read_bytes()) == (None, 5, before)


def test_a_saved_game_imports_code_only_when_allowed(play):
    Path("bot.py").write_text("open('ran', 'w').close()\nact = lambda game: game.legal_moves()[0]")
    record = sample_records()[4] | {"play": {"agents": [None, "bot.py:act"], "seed": 5}}
    file = write_records(Path("game.jsonl"), record)
    assert "--allow-code" in play([], "--resume", file, status=2)
    assert not Path("ran").exists()
    play([], "--resume", file, "--allow-code")
    assert Path("ran").exists()


def test_from_a_position_the_user_takes_the_movers_seat(play):
    Path("puzzle.json").write_text('{"centre": "BBR", "to_move": 1, "players": [{}, {}]}')
    out = play(["cb2"], "--position=puzzle.json", "--vs=greedy", "--name=Ann")
    assert "Ann takes 2 blue from the centre to line 2, and the marker." in out
    assert next(read_replays(DEFAULT)).players == ("greedy", "Ann")


@pytest.mark.parametrize("role", ["--vs", "--judge"])
@pytest.mark.parametrize("code", ["exit()", "raise EOFError", "raise GeneratorExit"])
def test_the_game_is_kept_whatever_a_users_code_raises(monkeypatch, tmp_path, role, code):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("3w4\nhint\n"))
    Path("bad.py").write_text(f"def act(game): {code}")
    with contextlib.suppress(GeneratorExit):
        assert main(["play", role, "bad.py:act", "--seed=1"]) == (2 if role == "--vs" else 0)
    assert str(next(read_replays(DEFAULT)).moves[0]) == "3W4"


def test_a_game_that_cannot_be_saved_is_printed(play, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(SaveFile, "save", full_disk)
    out = play(["3w4"], "--vs=greedy", "--seed=1", status=2)
    Path("rescued.jsonl").write_text(next(line for line in out.splitlines() if line[:1] == "{"))
    assert len(next(read_replays("rescued.jsonl")).moves) == 2


@pytest.mark.parametrize("file", ["game.jsonl", DEFAULT])
def test_a_retry_has_the_same_deals_and_leaves_the_original(play, file):
    record = sample_records()[0] | {"play": {"agents": [None, None], "seed": 5}}
    original = next(read_replays(write_records(Path(file), record)))
    out = play(original.moves[5:20], "--resume", file, "--move=5")
    assert out.index("south to move.") < out.index("south takes")
    assert json.loads(Path(file).read_text().splitlines()[0]) == record
    *_, retry = read_replays(DEFAULT)
    assert (retry.moves, retry.rounds[:2]) == (original.moves[:20], original.rounds[:2])


def test_a_retry_takes_the_seat_that_is_to_move(play):
    write_records(Path("game.jsonl"), sample_records()[0] | {"players": ["level:1", "random"]})
    play([], "--resume=game.jsonl", "--move=3")
    (retry,) = read_replays(DEFAULT)
    assert (retry.players, len(retry.moves)) == (("level:1", "human"), 3)


def test_a_hint_judges_the_move_that_it_is_given(play):
    out = play(["hint 3 w f", "hint 3b1", "hint x"], "--seed=1", "--judge=expert:nodes=200")
    assert re.search(r"3WF takes 4 white .* floor.\ntried: +3WF .* loses .*\nbetter: ", out)
    assert "factory 3 has no blue tile" in out
    assert "'x' is not a move" in out
    assert not list(Path().iterdir())  # nothing was played


def test_the_end_of_a_game_offers_its_review(play):
    moves = played(Setting(), 7)[1].moves
    out = play(["review", *moves, "review"], "--vs=human", "--seed=7", "--judge=greedy")
    early, late = out.split("Type review to see the mistakes")
    assert "when the game is over" in early
    assert (late.count("costliest mistake"), late.count("mean loss")) == (3, 2)


def test_the_position_is_shown_as_text(play):
    assert "-/BYRK/-/-/- R | 0" in play(["position"], "--position", "-/BYRK R | 0 | 0")
    assert Game(seed=1).to_text() in play(["position"], "--seed=1").splitlines()


def as_typed(replay):
    return [line for each in replay.rounds for line in (" ".join(each.factories), *each.moves)]


@pytest.mark.parametrize("setting", [Setting(2, "coloured"), Setting(3, "grey")], ids=str)
def test_a_real_game_is_followed_with_a_break_and_scored(play, setting):
    whole = played(setting, 7)[1]
    lines, cut = as_typed(whole), len(whole.rounds[0].moves) + 1
    table = (f"--players={setting.num_players}", f"--wall={setting.wall}")
    out = play(lines[:cut], "--deals=ask", *table)
    assert "[" not in out.split("Round 2")[-1].split("+- ")[0]
    assert next(read_replays(DEFAULT)).rounds == whole.rounds[:1]
    play(lines[cut : cut + 1], "--resume", DEFAULT)
    assert "The game is over" in play(lines[cut + 1 :], "--resume", DEFAULT)
    assert [replay.rounds for replay in read_replays(DEFAULT)] == [whole.rounds]


def test_a_slip_at_a_real_table_gets_its_reason_and_is_undone(play):
    whole = next(read_replays(SAMPLE))
    first, *lines = as_typed(whole)[:11]
    slips = ["hint", "save", "RRRW BBYK", first + "B", first[:-1], first.replace("W", "X")]
    blue, retyped = "BBBB " * 5, first.lower().replace(" ", ", ")
    typed = [*slips, blue, "undo", "undo", retyped, *lines[:-1], blue, lines[-1], "undo", "undo"]
    out = play([*typed, lines[-2], lines[-1].replace(" ", "")], "--deals=ask")
    for reason in (
        "nothing to save before the first deal",
        "Type 5 factories, not 2.",
        "Factory 5 has 5 tiles",
        "Factory 5 has 3 tiles",
        "Factory 1 must be letters from BYRKW",
        "Took back the deal BBBB BBBB",
        "There is no move to take back.",
        "That is 20 blue tiles, but the bag holds 17.",
        "Took back CW3.",
    ):
        assert reason in out
    (replay,) = read_replays(DEFAULT)
    assert replay.rounds == (whole.rounds[0], whole.rounds[1]._replace(moves=(), scores=None))


def test_factories_may_be_typed_in_any_order_when_the_bag_runs_out(play):
    whole = played(Setting(4, "coloured"), 7)[1]
    lines, third = as_typed(replace(whole, rounds=whole.rounds[:2])), whole.rounds[2].factories
    out = play([*lines, " ".join(reversed(third))], "--deals=ask", "--players=4")
    assert "Mind their numbers" in out
    assert sorted(next(read_replays(DEFAULT)).rounds[2].factories) == sorted(third)


def test_an_agent_waits_for_the_deal_and_a_short_deal_is_taken(play):
    play(["RRRW BBYK WWWW RKKW BYRK"], "--deals=ask", "--vs=greedy", "--seat=1")
    assert list(map(str, next(read_replays(DEFAULT)).moves)) == ["3W4"]
    state = states_of(undealt := Game(deal=False))[0]
    state["bag"], state["lid"] = read_heap("", "BB"), read_heap("", "RRRY")
    assert read_typed_deal("ry bbrr", undealt) == (["BBRR", "YR", "", "", ""], False)
    with pytest.raises(ValueError, match="must be dealt: BBYRRR"):
        read_typed_deal("bbrr", undealt)
