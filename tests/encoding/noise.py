"""Observations that no game gives."""

import numpy as np

from azul_env import observe
from tests.playing import positions

ODD_NUMBERS = [np.nan, np.inf, -np.inf, -1, -0.0, 0.49, 0.5, 1, 5, 1e-40, 1e9, -1e9, 3e38, 1e300]


def made_up_observations(setting, rows, seed=0):
    """Constants, and `rows` each of noise, of sparse noise and of real ones with a few faults."""
    rng = np.random.default_rng(seed)
    real = np.array([observe(game) for game in positions(setting, seed)], np.float64)
    shape = rows, real.shape[1]
    odd = rng.choice(ODD_NUMBERS, shape)
    bare_table = np.abs(rng.normal(size=shape))
    bare_table[:, : 5 * (setting.factories + 1)] = 0
    return np.vstack(
        [
            np.outer(ODD_NUMBERS, np.ones(shape[1])),
            rng.normal(size=shape) * 10.0 ** rng.integers(-1, 3, (rows, 1)),
            np.where(rng.random(shape) < 0.05, odd, 0),
            np.where(rng.random(shape) < 0.03, odd, rng.choice(real, rows)),
            np.where(rng.random(shape) < 0.3, bare_table, 0),
        ]
    )
