"""The forms in which a model may see the observation, and the setting that its spaces belong to.

A model sees the flat array, the dict of its sections, or the AEC env's dict of either and the mask.
"""

from collections.abc import Mapping
from typing import Any

import torch
from gymnasium import spaces

from azul_env.encoding.observation import ROUNDS_LEFT_UNIT, observation_sections, observation_size
from azul_env.envs.observations import in_form
from azul_env.rules.setting import SETTINGS, Setting
from azul_env.support.errors import AzulError, quote


def setting_of_spaces(observations: Any, actions: spaces.Space[Any], name: str) -> Setting:
    if isinstance(observations, spaces.Dict) and {*observations} <= {"observation", "action_mask"}:
        observations = observations.spaces.get("observation", observations)
    shape = observations.shape
    if isinstance(observations, spaces.Dict):
        shape = {key: each.shape for key, each in observations.items()}
    for setting in SETTINGS:
        sections = {key: each.shape for key, each in observation_sections(*setting).items()}
        acts_alike = actions == spaces.Discrete(setting.num_actions)
        if acts_alike and shape in (sections, (observation_size(setting),)):
            return setting
    raise AzulError(
        f"{name} has observations of the shape {shape} and the actions {quote(actions)}, "
        "which no setting of Azul has. Play any other model through azul_env.policy_agent."
    )


def in_space(space: spaces.Space[Any], observations: Any, masks: Any, setting: Setting) -> Any:
    """Flat observations, in NumPy or torch, in the form of a model's space."""
    if not isinstance(space, spaces.Dict):
        return observations
    if "observation" in space.spaces:
        return {key: observations if key == "observation" else masks for key in space}
    return in_form(observations, setting, "dict")


def flat(seen: Any, setting: Setting) -> torch.Tensor:
    """The other way: from tensors in any of the forms to (games, size)."""
    if not isinstance(seen, Mapping):
        return seen
    names = ["observation"] if "observation" in seen else observation_sections(*setting)
    return torch.cat([seen[name].flatten(1) for name in names], 1)


def is_rescaled(seen: Any, setting: Setting) -> bool:
    """For tensors in any of the forms. The env's own numbers are whole multiples of a unit."""
    return bool((flat(seen, setting) * ROUNDS_LEFT_UNIT % 1).any())
