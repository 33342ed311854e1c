"""What holds at every position of seeded games, in all six settings."""

import copy
import json
import pickle
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from azul_env import Game, IllegalMoveError, Move
from azul_env.rules.game import states_of
from azul_env.rules.heaps import letters_of
from azul_env.rules.projection import project
from tests.playing import in_every_setting, positions, tidy_move
from tests.rules import plain

seeds = st.integers(0, 2**64 - 1)
some_games = settings(max_examples=4, derandomize=True, deadline=None, database=None)


@in_every_setting
@some_games
@given(seed=seeds)
def test_there_are_always_twenty_tiles_of_each_colour(setting, seed):
    for game in positions(setting, seed):
        position = game.to_dict()
        heaps = [letters_of(states_of(game)[0]["bag"]), position["centre"], position["lid"]]
        heaps += position["factories"]
        for board in position["players"]:
            heaps += [*board["lines"], *board["wall"], board["floor"]]
        assert Counter("".join(heaps).replace(".", "")) == dict.fromkeys("BYRKW", 20)


@in_every_setting
@some_games
@given(seed=seeds)
def test_legal_moves_are_those_that_the_position_allows(setting, seed):
    for game in positions(setting, seed):
        assert [str(move) for move in game.legal_moves()] == plain.legal_moves(game.to_dict())


@in_every_setting
@some_games
@given(seed=seeds)
def test_the_projection_is_the_board_scored_now(setting, seed):
    for game in positions(setting, seed):
        position = game.to_dict()
        for seat in range(game.num_players):
            cells, score = project(states_of(game)[0], seat)
            wall, expected = plain.projection(position, seat)
            assert score == expected
            assert cells == sum(1 << 5 * row + column for row, column in wall)


@in_every_setting
@some_games
@given(seed=seeds)
def test_an_illegal_move_is_refused_and_changes_nothing(setting, seed):
    rng = random.Random(seed)
    for game in positions(setting, seed):
        before, legal = pickle.dumps(game), set(map(game.to_action, game.legal_moves()))
        for action in {*rng.sample(range(setting.num_actions), 4), setting.num_actions - 1} - legal:
            with pytest.raises(IllegalMoveError, match="is not allowed"):
                game.play(action)
        assert pickle.dumps(game) == before


@in_every_setting
@settings(some_games, max_examples=2)
@given(seed=seeds)
def test_a_position_survives_a_round_trip(setting, seed):
    for game in positions(setting, seed):
        again = Game.from_dict(json.loads(json.dumps(game.to_dict())))
        assert again.to_dict() == game.to_dict()
        states_of(again)["deal_stream"] = states_of(game)["deal_stream"]
        assert states_of(again) == states_of(game)  # the derived fields too


@in_every_setting
@pytest.mark.parametrize(
    "duplicate",
    [Game.copy, copy.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))],
)
def test_a_copy_is_independent_and_has_the_same_future(setting, duplicate):
    game, rng = Game(*setting, seed=3), random.Random(0)
    twin = duplicate(game)
    while not game.is_over:
        move, before = tidy_move(game, rng), twin.to_dict()
        game.play(move)
        assert twin.to_dict() == before
        twin.play(move)
    assert twin.to_dict() == game.to_dict()


@in_every_setting
def test_actions_moves_and_notations_name_each_other(setting):
    game = Game(*setting)
    moves = [game.to_move(action) for action in range(setting.num_actions)]
    assert len(set(moves)) == 60 * (setting.num_players + 1) + 5 * setting.grey
    for action, move in enumerate(moves):
        assert game.to_action(move) == game.to_action(str(move)) == action
        assert Move.parse(str(move)) == move
