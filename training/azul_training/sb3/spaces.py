"""The setting that a model's spaces belong to."""

from typing import Any

from gymnasium import spaces

from azul_env.encoding.observation import observation_size
from azul_env.rules.setting import SETTINGS, Setting
from azul_env.support.errors import AzulError, quote


def setting_of_spaces(
    observations: spaces.Space[Any], actions: spaces.Space[Any], name: str
) -> Setting:
    if isinstance(observations, spaces.Dict) and set(observations) <= {
        "observation",
        "action_mask",
    }:
        observations = observations.spaces.get("observation", observations)
    for setting in SETTINGS:
        acts_alike = actions == spaces.Discrete(setting.num_actions)
        if acts_alike and observations.shape == (observation_size(setting),):
            return setting
    raise AzulError(
        f"{name} has observations of the shape {observations.shape} and the actions "
        f"{quote(actions)}, which no setting of Azul has. "
        "Play any other model through azul_env.policy_agent."
    )
