"""Azul as a PettingZoo and Gymnasium environment. Importing this registers `Azul-v0` with both.

The names in `__all__` are the public interface. The subpackages are private.
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

# The command limits BLAS with threadpoolctl, which cannot reach macOS's Accelerate. That reads
# this variable, which must be set before NumPy loads. Other programs' threads are left alone.
if "azul" in map(os.path.basename, sys.argv[:1]) or sys.orig_argv[1:3] == ["-m", "azul_env"]:
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")

from azul_env.envs.registration import env as env
from azul_env.envs.registration import register_envs
from azul_env.legacy.moved import serve_moved_modules
from azul_env.support.versions import package_version

if TYPE_CHECKING:
    from azul_env.agents.protocol import Agent as Agent
    from azul_env.agents.specs import load_agent as load_agent
    from azul_env.agents.user_policy import policy_agent as policy_agent
    from azul_env.arena.evaluation import evaluate as evaluate
    from azul_env.arena.round_robin import tournament as tournament
    from azul_env.encoding.games import Games as Games
    from azul_env.encoding.observation import action_mask as action_mask
    from azul_env.encoding.observation import observation_sections as observation_sections
    from azul_env.encoding.observation import observe as observe
    from azul_env.encoding.symmetry import permute_factories as permute_factories
    from azul_env.envs.recorder import RecordReplays as RecordReplays
    from azul_env.replay.reading import read_replays as read_replays
    from azul_env.review.analysis import analyse as analyse
    from azul_env.rules.game import Game as Game
    from azul_env.rules.move import Move as Move
    from azul_env.rules.playout import playouts as playouts
    from azul_env.support.errors import IllegalMoveError as IllegalMoveError

# Each name is imported on first use, so that `azul --help` does not wait for numba.
_HOMES = {
    "Agent": "agents.protocol",
    "Game": "rules.game",
    "Games": "encoding.games",
    "IllegalMoveError": "support.errors",
    "Move": "rules.move",
    "RecordReplays": "envs.recorder",
    "action_mask": "encoding.observation",
    "analyse": "review.analysis",
    "evaluate": "arena.evaluation",
    "load_agent": "agents.specs",
    "observation_sections": "encoding.observation",
    "observe": "encoding.observation",
    "permute_factories": "encoding.symmetry",
    "playouts": "rules.playout",
    "policy_agent": "agents.user_policy",
    "read_replays": "replay.reading",
    "tournament": "arena.round_robin",
}
__all__ = sorted(["env", *_HOMES])

register_envs()
serve_moved_modules()


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return package_version()
    if name not in _HOMES:
        raise AttributeError(f"module 'azul_env' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"azul_env.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
