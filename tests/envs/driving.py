"""Playing and comparing environments."""

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

import azul_env
from azul_env.rules.setting import DESTINATIONS, FLOOR

# Player 0 takes the last tile. It fills a wall row and ends the game at 17 to 3.
LAST_MOVE = {
    "centre": "W",
    "marker": 1,
    "players": [{"score": 10, "wall": ["BYRK.", *["....."] * 4]}, {"score": 4}],
}


def aec(setting=(2, "coloured"), **options):
    return azul_env.env(num_players=setting[0], wall=setting[1], **options)


def single(setting=(2, "coloured"), **options):
    return gymnasium.make("Azul-v0", num_players=setting[0], wall=setting[1], **options).unwrapped


def vector(setting=(2, "coloured"), num_envs=3, **options):
    return gymnasium.make_vec(
        "Azul-v0", num_envs, num_players=setting[0], wall=setting[1], **options
    )


def pick(masks, rng):
    """A legal action for each mask, seldom to the floor; any action for an empty mask."""
    to_floor = np.arange(masks.shape[-1]) % DESTINATIONS == FLOOR
    return (masks * (1 + rng.random(masks.shape) * np.where(to_floor, 0.8, 1))).argmax(axis=-1)


def run(envs, steps, seed=0):
    """Every result of seeded play, in which about one action in a hundred is unmasked."""
    rng = np.random.default_rng(seed)
    results = [envs.reset(seed=seed)]
    for _ in range(steps):
        masks = results[-1][-1]["action_mask"]
        results.append(envs.step(pick(masks | (rng.random((len(masks), 1)) < 0.01), rng)))
        if (
            envs.autoreset_mode is AutoresetMode.DISABLED
            and (ended := np.logical_or(*results[-1][2:4])).any()
        ):
            observations, infos = envs.reset(options={"reset_mask": ended})
            masks = np.where(ended[:, None], infos["action_mask"], results[-1][-1]["action_mask"])
            flags = {key: value for key, value in infos.items() if key.startswith("_")}
            results.append((observations, {"action_mask": masks, **flags}))
    return results


def assert_same(found, expected):
    """Equal in structure, in value and in dtype."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = [found[key] for key in expected], list(expected.values())
    if isinstance(expected, list | tuple) or np.asarray(expected).dtype == object:
        for one, other in zip(found, expected, strict=True):
            assert one is None if other is None else assert_same(one, other)
    else:
        assert np.array_equal(found, expected)
        assert np.asarray(found).dtype == np.asarray(expected).dtype
    return True
