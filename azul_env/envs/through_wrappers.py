"""Lets Stable-Baselines3's `set_attr("opponent", ...)` reach an env that is wrapped.

`DummyVecEnv` and `SubprocVecEnv` assign to the outermost wrapper, which is usually the `Monitor`
that a model adds by itself. The env never hears of that, and the learner would go on playing the
old opponent. Neither library has a hook for it, so `gymnasium.Wrapper` gets a property that passes
this one assignment on. For every other caller and env it is an ordinary attribute, since users'
self-play wrappers often keep an `opponent` of their own.
"""

import sys
from typing import Any

import gymnasium

_NAME = "opponent"


def pass_opponent_through_wrappers(kind: type[gymnasium.Env[Any, Any]]) -> None:
    """For wrappers around an env of this class."""

    def assign(wrapper: Any, opponent: Any) -> None:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        is_set_attr = caller.startswith("stable_baselines3.")
        if is_set_attr and _NAME not in vars(wrapper) and isinstance(wrapper.unwrapped, kind):
            wrapper.env.set_wrapper_attr(_NAME, opponent)
        else:
            vars(wrapper)[_NAME] = opponent

    setattr(gymnasium.Wrapper, _NAME, property(_read, assign, _delete))


def _read(wrapper: Any) -> Any:
    if _NAME not in vars(wrapper):
        raise AttributeError(f"{type(wrapper).__name__!r} object has no attribute {_NAME!r}")
    return vars(wrapper)[_NAME]


def _delete(wrapper: Any) -> None:
    _read(wrapper)
    del vars(wrapper)[_NAME]
