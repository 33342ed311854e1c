"""Afterstates and their facts, which stored policies depend on."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from azul_env import Game
from azul_env.encoding import facts
from azul_env.encoding.afterstates import afterstates_of
from azul_env.rules.game import states_of
from azul_env.rules.setting import DRAFTS_PER_SOURCE, LINES
from azul_env.rules.turn import play_until_deal
from tests.playing import in_every_setting, positions

STORED = Path(__file__).parents[1] / "data" / "afterstates.json"


def listed(game):
    return afterstates_of(states_of(game))[0]


def contents(afterstates, players):
    fields = [afterstates[name][:, :players] for name in ("facts", "margins", "gains", "results")]
    return b"".join(each.tobytes() for each in [*fields, afterstates["action"]])


def fingerprint(setting):
    """Every value of every move in three games."""
    games = [game for seed in range(3) for game in positions(setting, seed) if not game.is_over]
    afterstates, _ = afterstates_of(np.concatenate(list(map(states_of, games))))
    return hashlib.sha256(contents(afterstates, setting.num_players)).hexdigest()


def from_scratch(game, action):
    """Each board's facts after a move, with nothing copied, and its projected score."""
    state, seats = states_of(game.copy())[0], np.arange(game.num_players)
    play_until_deal(state, action)
    offer, is_last = facts.offer_in(state), facts.in_last_round(state)
    boards = [
        facts.projected_board(state, int(each)) for each in np.roll(seats, -game.current_player)
    ]
    found = np.zeros((game.num_players, facts.PLACES), np.int16)
    for board, own in zip(boards, found, strict=True):
        facts.list_wall_facts(state, board, own)
        facts.list_round_facts(state, board, offer, is_last, own)
        for line in range(LINES):
            facts.list_line_facts(state, board, line, offer, is_last, own)
    scores = np.array([board.score for board in boards])
    facts.list_lead(scores[0] - max(scores[1:]), is_last, found[0])
    return found, scores


@in_every_setting
def test_the_facts_are_as_stored(setting):
    assert fingerprint(setting) == json.loads(STORED.read_text())[str(setting)]


@in_every_setting
def test_copied_facts_are_those_of_the_position_after_the_move(setting):
    games, players = list(positions(setting, seed=5))[:-1], setting.num_players
    for game in games[:-12:7] + games[-12:]:
        for after in listed(game):
            expected, scores = from_scratch(game, int(after["action"]))
            assert after["facts"][:players].tolist() == expected.tolist()
            margins = scores - (scores.sum() - scores) / (players - 1)
            assert after["margins"][:players] == pytest.approx(margins)


@in_every_setting
def test_each_legal_move_has_one_afterstate_which_knows_no_coming_deal(setting):
    for game in list(positions(setting, seed=6))[:-1]:
        afterstates, players = listed(game), setting.num_players
        actions = [
            source * DRAFTS_PER_SOURCE + after["action"] % DRAFTS_PER_SOURCE
            for after in afterstates
            for source in range(setting.factories + 2)
            if after["sources"] >> source & 1
        ]
        assert sorted(actions) == list(map(game.to_action, game.legal_moves()))
        assert contents(afterstates, players) == contents(listed(game.copy(seed=1)), players)
        assert afterstates["facts"][:, :players].min() >= 0
        assert afterstates["facts"][:, :players].max() < facts.NUM_FACTS


def numbers(after, seat, kind, index=0):
    row = after["facts"][seat, kind.first_place + index]
    return (
        [int(each) for each in np.unravel_index(row - kind.first_row, kind.sizes)] if row else None
    )


def test_the_facts_say_what_a_move_leaves():
    wall = [".....", "W....", ".....", ".....", "....."]
    game = Game.from_dict({"centre": "BBBRYY", "players": [{}, {"wall": wall}]})
    after = {str(game.to_move(each["action"])): each for each in listed(game)}["CR1"]
    assert after["gains"][:2].tolist() == [0, 0]  # a point for the tile, and one for the marker
    assert numbers(after, 0, facts._FLOOR)[:2] == [1, 1]  # one slot, and it starts next
    assert numbers(after, 0, facts._ROW, 0)[:2] == [0, 0b00100]
    assert numbers(after, 1, facts._TURN)[:2] == [0, 2]  # to move, with two groups left
    # Line 2 takes the three blue tiles with one too many, for 2 points beside the white one.
    assert numbers(after, 1, facts._FINISH, 1) == [0, 0, 1, 1, 2 - 1, 0]
    assert numbers(after, 1, facts._FINISH, 2) == [0, 0, 2, 2, 1 - 1, 0]  # line 3, exactly
    assert numbers(after, 1, facts._FINISH, 3) is None


def test_a_move_that_ends_the_game_has_its_result():
    wall = [".YRKW", ".....", ".....", ".....", "....."]
    game = Game.from_dict({"centre": "B", "players": [{"wall": wall}, {}, {}]})
    after = {str(game.to_move(each["action"])): each for each in listed(game)}
    assert (after["CB1"]["is_over"], after["CB1"]["results"][:3].tolist()) == (
        True,
        [1, -0.5, -0.5],
    )
    assert (after["CB2"]["is_over"], after["CB2"]["results"][:3].tolist()) == (False, [0, 0, 0])
