import pickle
import random
from collections import Counter

import numpy as np
import pytest

from azul_env import Game, playouts
from azul_env.support.errors import AzulError
from tests.playing import in_every_setting, positions, tidy_move

DEAL = ["BBBB", "YYYY", "RRRR", "KKKK", "WWWW"]
# The bag holds BY, and the lid every other tile but the last one on the table.
BAG_NEARLY_EMPTY = {
    "centre": "W",
    "lid": "B" * 19 + "Y" * 19 + "R" * 20 + "K" * 20 + "W" * 19,
    "players": [{}, {}],
}


def deals_of(game, rng, rounds):
    """The factories at the start of each round."""
    deals = {}
    while not game.is_over and game.round <= rounds:
        deals.setdefault(game.round, game.to_dict()["factories"])
        game.play(tidy_move(game, rng))
    return list(deals.values())


@in_every_setting
def test_one_seed_deals_the_same_until_the_lid_is_poured(setting):
    rounds = 100 // (4 * setting.factories)
    first, second, other = (
        deals_of(Game(*setting, seed=seed), random.Random(play), rounds)
        for seed, play in [(5, 0), (5, 1), (6, 0)]
    )
    assert len(first) == rounds
    assert first == second != other


def test_a_seed_may_be_huge_or_absent():
    assert Game(seed=10**40).to_dict() == Game(seed=10**40).to_dict()
    assert Game().to_dict() != Game().to_dict()


def test_tiles_are_drawn_uniformly():
    position = {"centre": "W", "lid": "B" * 15 + "Y" * 10, "players": [{}, {}]}
    bag, start, drawn = {"B": 5, "Y": 10, "R": 20, "K": 20, "W": 19}, Game.from_dict(position), []
    for seed in range(500):
        game = start.copy(seed=seed)
        game.play("CWF")
        drawn += game.to_dict()["factories"][seed % 5]
    expected = {colour: len(drawn) * count / 74 for colour, count in bag.items()}
    chi_squared = sum((n - expected[c]) ** 2 / expected[c] for c, n in Counter(drawn).items())
    assert set(drawn) == set(bag)
    assert chi_squared < 13.3  # the 99th percentile, at four degrees of freedom


def test_scripted_deals_come_first_and_random_ones_after():
    first, second = (
        deals_of(Game(deals=[DEAL, DEAL[::-1]], seed=seed), random.Random(0), 3) for seed in (1, 2)
    )
    assert first[:2] == second[:2] == [DEAL, DEAL[::-1]]
    assert first[2] != second[2]


def test_a_copy_keeps_the_script_unless_it_is_given_a_seed():
    game = Game(deals=[DEAL, DEAL], seed=0)
    for twin in (game.copy(), pickle.loads(pickle.dumps(game))):
        assert deals_of(twin, random.Random(0), 2) == [DEAL, DEAL]
    redrawn = [deals_of(game.copy(seed=seed), random.Random(0), 2) for seed in (1, 1, 2)]
    assert redrawn[0] == redrawn[1] != redrawn[2]
    assert redrawn[0][0] == DEAL != redrawn[0][1]


def test_a_script_may_pour_the_lid_in_the_middle_of_a_factory():
    game = Game.from_dict(BAG_NEARLY_EMPTY, deals=[["BYRR", *DEAL[1:]]])
    game.play("CWF")
    assert game.to_dict()["factories"][0] == "BYRR"
    assert game.to_dict()["lid"] == ""


@pytest.mark.parametrize(
    ("position", "deal", "message"),
    [
        (BAG_NEARLY_EMPTY, DEAL, "factory 1 must get the last tiles in the bag, BY"),
        (BAG_NEARLY_EMPTY, ["BY", *DEAL[1:]], "factory 1 must get 4 tiles, not 2"),
        ({**BAG_NEARLY_EMPTY, "lid": "R" * 17}, DEAL, "factory 3 cannot get RRRR"),
    ],
)
def test_an_impossible_deal_is_refused_and_changes_nothing(position, deal, message):
    game = Game.from_dict(position, deals=[deal])
    before = pickle.dumps(game)
    with pytest.raises(AzulError, match=f"round 2 is impossible: {message}"):
        game.play("CWF")
    assert pickle.dumps(game) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_players": 5}, "from 2 to 4"),
        ({"wall": "plain"}, "Unknown wall"),
        ({"seed": -1}, "The seed must be"),
        ({"seed": 1.5}, "The seed must be"),
        ({"first_player": 2}, "from 0 to 1"),
        ({"max_rounds": 0}, "max_rounds must be"),
        ({"deals": "BBBB"}, "deals must be a list"),
        ({"deals": DEAL}, "Deal 1 must be a list of 5"),
        ({"deals": [DEAL, ["BBBX", *DEAL[1:]]]}, "Deal 2: factory 1 must be letters"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(AzulError, match=message):
        Game(**options)


def test_american_spellings_mean_the_same():
    assert (Game(2, "colored").wall, Game(2, "gray").wall) == ("coloured", "grey")


@in_every_setting
def test_the_round_limit_ends_the_game(setting):
    *_, before, last = positions(setting, 0, max_rounds=2, first_player=1)
    assert (before.is_over, before.end_reason, before.winners) == (False, None, ())
    assert (last.end_reason, last.round, last.legal_moves()) == ("round_limit", 2, [])
    assert {last.scores[seat] for seat in last.winners} == {max(last.scores)}


@in_every_setting
def test_playouts_depend_on_their_seed_and_not_on_the_hidden_deals(setting):
    game = Game(*setting, seed=0)
    before, scores = pickle.dumps(game), playouts(game, 5, seed=1)
    assert scores.shape == (5, setting.num_players)
    assert np.array_equal(scores, playouts(game.copy(seed=9), 5, seed=1))
    assert not np.array_equal(scores, playouts(game, 5, seed=2))
    assert pickle.dumps(game) == before


@pytest.mark.parametrize("seed", range(4))
def test_many_playouts_run_in_parts_with_the_same_result(seed, monkeypatch):
    whole = playouts(Game(seed=0), 20, seed=seed)
    monkeypatch.setattr("azul_env.rules.playout._AT_ONCE", 3)
    assert np.array_equal(playouts(Game(seed=0), 20, seed=seed), whole)


def test_playouts_choose_each_legal_move_equally_often():
    position = {"centre": "B", "marker": 1, "players": [{"score": 5}, {}]}
    scores = playouts(Game.from_dict(position, max_rounds=1), 1200, seed=0)[:, 0]
    # Line 1 scores a point, the floor costs one, and the other four lines change nothing.
    assert np.bincount(scores)[4:] == pytest.approx([200, 800, 200], abs=45)


def test_playouts_of_a_finished_game_are_its_scores():
    *_, game = positions((2, "coloured"), 0)
    assert playouts(game, 2).tolist() == [list(game.scores)] * 2
