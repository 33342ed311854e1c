"""The features of moves and the facts of positions, which stored networks depend on."""

import json
from pathlib import Path

import numpy as np
import pytest

from azul_env import Game
from azul_env.compiled.jit import kernel
from azul_env.encoding.observation import decode, encode
from azul_env.legacy.moves.feature_table import ENDGAME, FEATURES, LOOKAHEADS
from azul_env.legacy.moves.features import describe_moves
from azul_env.legacy.value.facts import MOST_FACTS, NOTHING, list_facts
from azul_env.rules.game import states_of
from azul_env.rules.setting import Setting
from tests.playing import in_every_setting, positions

SUMS = Path(__file__).parents[1] / "data" / "features.json"
STORED = SUMS.with_name("network_inputs.npz")


def features_in(games, lookahead=ENDGAME):
    """As a policy gets them: by way of the observation."""
    setting = Setting(games[0].num_players, games[0].wall)
    observations, masks = encode(np.concatenate(list(map(states_of, games))), setting)
    return describe_moves(decode(observations, setting), masks, lookahead).features


def stored(name):
    """What the first release computed for the same positions."""
    with np.load(STORED) as arrays:
        return arrays[name]


@in_every_setting
def test_every_feature_of_every_move_is_as_stored(setting):
    found = features_in(list(positions(setting, seed=11)))
    np.testing.assert_array_equal(found.T, stored(f"moves-{setting.num_players}-{setting.wall}"))


@kernel
def list_all_facts(states, facts, leads):
    for row in range(len(states)):
        leads[row] = list_facts(states[row], facts[row, 0], facts[row, 1])[2]


def test_every_value_fact_is_as_stored():
    games = [game for seed in range(10) for game in positions(Setting(), seed)]
    facts, leads = np.full((len(games), 2, MOST_FACTS), NOTHING, np.int32), np.empty(len(games))
    list_all_facts(np.concatenate(list(map(states_of, games))), facts, leads)
    np.testing.assert_array_equal(facts, stored("facts"))
    np.testing.assert_array_equal(leads, stored("leads"))


@in_every_setting
def test_the_features_sums_are_as_stored(setting):
    sums = features_in(list(positions(setting, seed=11))).sum(axis=0, dtype=float).round(2)
    assert sums.tolist() == pytest.approx(json.loads(SUMS.read_text())[str(setting)], 1e-5)


@in_every_setting
def test_each_lookahead_only_adds_to_the_one_before(setting):
    games = list(positions(setting, seed=1))
    whole, used = features_in(games), []
    assert np.abs(whole).max() < 10
    for lookahead in range(len(LOOKAHEADS)):
        some = features_in(games, lookahead)
        filled = some.any(axis=0)
        assert np.array_equal(some[:, filled], whole[:, filled])
        used.append(filled.sum())
    assert used == sorted(set(used))


def test_a_drafts_features_say_what_it_does():
    wall = [".....", "W....", ".....", ".....", "....."]
    game = Game.from_dict({"centre": "BBBR", "players": [{"wall": wall}, {}]})
    moves = dict(zip(map(str, game.legal_moves()), features_in([game]).view(FEATURES), strict=True))
    (found,) = moves["CB2"]
    expected = {
        "takes_marker": 1,
        "taken": 3 / 4,
        "dropped": 1 / 2,
        "floor_cost": 2 / 4,  # the marker and one tile
        "finishes_line": 1,
        "cell_points": 2 / 6,  # beside the white tile
        "gain": 0,
        "groups": 1 / 8,
        "round_ends": 0,
        "end_others_gain": 1 / 8,  # the red tile, on line 1
        "solved": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["line"].tolist() == found["column"].tolist() == [0, 1, 0, 0, 0]
