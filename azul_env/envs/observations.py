"""The two forms of the observation: one flat array, or a dict of its sections."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces

from azul_env.encoding.observation import observation_bounds, observation_sections
from azul_env.rules.setting import Setting

FORMS = ("flat", "dict")
_sections = functools.cache(observation_sections)


def in_form(observations: Any, setting: Setting, form: str) -> Any:
    """Flat observations, of the shape (..., size), as they are or as views of their sections."""
    if form == "flat":
        return observations
    games = observations.shape[:-1]
    return {
        name: observations[..., place].reshape(*games, *shape)
        for name, (place, shape) in _sections(*setting).items()
    }


def space_of(setting: Setting, form: str) -> spaces.Space[Any]:
    """A dict keeps the order of the sections, so Gymnasium flattens it into the flat form."""
    low, high = (in_form(bounds, setting, form) for bounds in observation_bounds(setting))
    if form == "flat":
        return spaces.Box(low, high, dtype=np.float32)
    return spaces.Dict([(name, spaces.Box(low[name], high[name])) for name in low])
