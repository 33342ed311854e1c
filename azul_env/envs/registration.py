"""The environments' ids. The classes are named in strings, so that registering imports no numba."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import gymnasium
import pettingzoo

from azul_env.support.versions import ENV_ID

if TYPE_CHECKING:
    from azul_env.envs.aec import AzulAECEnv


def register_envs() -> None:
    if ENV_ID not in gymnasium.registry:
        gymnasium.register(
            ENV_ID,
            entry_point="azul_env.envs.single:AzulEnv",
            vector_entry_point="azul_env.envs.vector:AzulVectorEnv",
        )
    if ENV_ID not in pettingzoo.aec_registry:
        pettingzoo.register("aec", ENV_ID, entry_point="azul_env.envs.aec:AzulAECEnv")


def env(
    *,
    num_players: int = 2,
    wall: str = "coloured",
    reward: str | Mapping[str, float] = "win",
    illegal: str = "forfeit",
    max_rounds: int = 50,
    observation: str = "flat",
    render_mode: str | None = None,
) -> "AzulAECEnv":
    """The PettingZoo AEC environment, as `pettingzoo.make("aec", "Azul-v0", ...)` makes it."""
    return pettingzoo.make("aec", ENV_ID, **locals())
