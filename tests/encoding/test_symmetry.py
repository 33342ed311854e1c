import numpy as np
import pytest

from azul_env import Game, Games, permute_factories
from tests.envs.driving import assert_same, pick
from tests.playing import in_every_setting, positions


def permuted(game, order):
    position = game.to_dict()
    return Game.from_dict(position | {"factories": [position["factories"][i] for i in order]})


@in_every_setting
def test_it_gives_the_position_with_its_factories_in_that_order(setting):
    games, rng = Games.of(list(positions(setting, seed=0))[:-1:2]), np.random.default_rng(0)
    orders = rng.random((len(games), setting.factories)).argsort()
    given = games.observe(), games.action_masks(), pick(games.action_masks(), rng)
    twins = Games.of(map(permuted, games, orders))
    observations, masks, actions = permute_factories(orders, *given)
    assert_same((observations, masks), (twins.observe(), twins.action_masks()))
    assert_same(given[:2], (games.observe(), games.action_masks()))
    assert_same(
        permute_factories(orders[1], *(each[1] for each in given)),
        (observations[1], masks[1], actions[1]),
    )
    rounds = games.round
    games.play(given[2]), twins.play(actions)
    for row in np.flatnonzero(games.round == rounds):
        assert permuted(games[row], orders[row]).key() == twins[row].key()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"order": [0, 1, 2, 3, 3]}, "each of 0 to 4 once"),
        ({"order": [[0, 1, 2, 3, 4]] * 3}, "for all rows or for each"),
        ({"masks": np.zeros((2, 185))}, "No setting has"),
        ({"actions": [0]}, "of the shape"),
    ],
)
def test_what_does_not_fit_is_refused(change, message):
    given = {"order": range(5), "observations": np.zeros((2, 207)), "masks": np.zeros((2, 180))}
    assert permute_factories(**given)[2] is None
    with pytest.raises(ValueError, match=message):
        permute_factories(**given | change)
