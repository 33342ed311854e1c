import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from azul_env import Game, action_mask, observe, read_replays
from azul_env.render.narrator import scenes_of
from azul_env.replay.checking import checked_replay
from azul_env.replay.recording import record_game
from azul_env.support.errors import AzulError
from tests.playing import in_every_setting
from tests.replaying import SAMPLE, played, sample_records, write_records


def test_version_1_still_reads():
    replays = list(read_replays(SAMPLE))
    assert [(each.scores, each.winners, each.forfeit) for each in replays] == [
        ((50, 39), (0,), None),
        ((75, 70, 51), (0,), None),
        ((30, 5), (0,), None),
        ((0, 0, 0, 0), (), 1),
        ((4, 2), (), None),
    ]
    assert (replays[1].wall, replays[1].players) == ("grey", ("north", "east", "süd"))
    assert [each.to_dict() for each in replays[:4]] == sample_records()[:4]


def test_games_from_another_engine_read():
    assert sum(1 for _ in read_replays(SAMPLE.parents[1] / "conformance" / "games.jsonl")) == 174


@in_every_setting
def test_steps_give_what_the_player_saw_and_did(setting):
    game, replay = played(setting, 1, first_player=1)
    assert checked_replay(json.loads(json.dumps(replay.to_dict())), "") == replay
    for step in replay.steps():
        assert (step.player, step.game.to_dict()) == (game.current_player, game.to_dict())
        assert np.array_equal(step.observation, observe(game))
        assert np.array_equal(step.action_mask, action_mask(game))
        assert game.to_move(step.action) == step.move
        game.play(step.action)
    assert game.is_over
    assert list(replay.positions())[-1].to_dict() == game.to_dict()


@in_every_setting
def test_a_game_may_begin_and_stop_anywhere(setting):
    game, whole = played(setting, 2, max_rounds=2)
    for index, move in enumerate(whole.moves):
        part = record_game(game, whole.moves[index : index + 3])
        assert checked_replay(part.to_dict(), "") == part
        assert (part.position is None) == (index == 0)
        game.play(move)
    assert checked_replay(record_game(game, []).to_dict(), "").winners == whole.winners


def test_positions_do_not_know_the_recorded_deals():
    replay = next(read_replays(SAMPLE))
    step = list(replay.steps())[len(replay.rounds[0].moves) - 1]
    step.game.play(step.move)
    assert step.game.round == 2
    assert tuple(step.game.to_dict()["factories"]) != replay.rounds[1].factories


def changed(path, value, number=0):
    record = place = sample_records()[number]
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    return record


FIRST_MOVES = sample_records()[0]["rounds"][0]["moves"]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("rounds", 1, "moves", 2), "2Y1", ", round 2, move 3: 2Y1 is not allowed: factory 2 is e"),
        (("rounds", 1, "moves", 0), "blue", ", round 2, move 1: 'blue' is not a move"),
        (("rounds", 1, "moves", 0), 17, ", round 2, move 1: 17 is not a move"),
        (("rounds", 0, "moves"), [*FIRST_MOVES, "2Y2"], ", round 1, move 10: 2Y2 comes after"),
        (("rounds", 0, "moves"), FIRST_MOVES[:-1], ", round 1: .* its moves stop short"),
        (("rounds", 2, "scores"), [17, 8], r", round 3: .* the rules give \[16, 8\]"),
        (("rounds", 1, "factories", 0), "BRKX", ", round 2: .*factory 1 must be letters"),
        (("rounds", 1, "factories"), ["WWWW"] * 5, ": The deal for round 2 is impossible"),
        (("winners",), [1], r": The winners .* the rules give \[0\]"),
        (("forfeit",), 1, ": The game has a forfeit, but was played to its end"),
        (("max_rounds",), 2, ", round 2: The scores|, round 3: The game ended in round 2"),
        (("players",), ["alone"], ": The number of players"),
        (("position",), Game(3).to_dict(), ": .* but its position is for 3 players"),
        (("version",), 2, " is azul-replay version 2, but this azul-env reads up to version 1"),
        (("format",), "chess", " is not a replay"),
    ],
)
def test_an_error_names_its_place(tmp_path, path, value, message):
    file = write_records(tmp_path / "games.jsonl", sample_records()[0], changed(path, value))
    with pytest.raises(AzulError, match=f"games.jsonl, game 2({message})"):
        list(read_replays(file))


def test_what_can_be_worked_out_may_be_left_out():
    record = sample_records()[0]
    bare = {key: record[key] for key in ("format", "version", "players")} | {"event": "club night"}
    bare["rounds"] = [
        {
            "factories": [tiles[::-1].lower() for tiles in each["factories"]],
            "moves": [" ".join(move).lower() for move in each["moves"]],
        }
        for each in record["rounds"]
    ]
    assert checked_replay(bare, "").to_dict() == record


def paths_in(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        yield (*path, key)
        yield from paths_in(value[key], (*path, key))


ODD = [None, True, -1, 0, 1, 2, 5, 10**30, 1.5, "", "B", "BBBB", "1B2", "@1", "grey", "row"]
ODD += ["\x1b[2J", "\ud800", [], [[]], [0], ["B"] * 5, {}, {"moves": []}]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.sampled_from(list(paths_in(sample_records()[2]))), st.sampled_from(ODD))
def test_a_changed_replay_is_refused_by_us_or_can_be_shown(path, value):
    replay = None
    with contextlib.suppress(AzulError):
        replay = checked_replay(changed(path, value, number=2), "")
    if replay:
        assert checked_replay(replay.to_dict(), "") == replay
        assert scenes_of(replay)[-1].moves_played == len(replay.moves)


SEATED = SAMPLE.with_name("version-1-seats.jsonl")


def test_column_moves_that_name_their_seat_may_come_in_any_order():
    (replay,) = read_replays(SEATED)
    assert replay.to_dict() == sample_records()[1]  # and are written in the order of play


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda moves: [*moves[:-1], "@3"], "move 15: .* every later move of the round must too"),
        (lambda moves: [*moves, "p1@3"], "move 24: @3 comes after the end of the round"),
        (lambda moves: [each.replace("p0", "p3") for each in moves], "Seats count from 0"),
        (lambda moves: [*moves[:13], *moves[14:]], "still tiles to draft"),
    ],
)
def test_a_wrong_seat_is_refused(change, message):
    record = json.loads(SEATED.read_text())
    record["rounds"][0]["moves"] = change(record["rounds"][0]["moves"])
    with pytest.raises(AzulError, match=f"round 1, .*{message}"):
        checked_replay(record, "")


def test_a_replays_position_may_be_text():
    record = sample_records()[2]
    text = Game.from_dict(record["position"]).to_text()
    assert checked_replay(record | {"position": text}, "").to_dict() == record
