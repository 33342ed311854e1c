"""The hook by which `azul_env.agents` plays a MaskablePPO model that a user trained with SB3."""

import pickle
from pathlib import Path
from typing import Any, cast

import torch
from gymnasium.wrappers import NormalizeObservation, RescaleObservation
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from azul_env.agents.isolation import borrowing_globals
from azul_env.agents.policy_agent import PolicyAgent
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import (
    Mask,
    encode,
    observation_sections,
    observation_size,
)
from azul_env.networks.checkpoint import Checkpoint
from azul_env.networks.policies import Actor
from azul_env.rules.setting import Setting
from azul_env.rules.state import States
from azul_env.support.errors import AzulError, quote
from azul_env.support.pickling import Saved
from azul_training.runs.torch_glue import using_threads
from azul_training.sb3.spaces import in_space, is_rescaled, setting_of_spaces

# The schedules may be code of another Python, and with a seed SB3 would reseed CUDA's generators.
_UNUSED = {"learning_rate": 0.0, "lr_schedule": None, "clip_range": 0.0, "seed": None}
_OR_WRAP = "Play any other model through azul_env.policy_agent."


class StockAgent(PolicyAgent):
    """It shares the model's weights, so it follows further training."""

    def __init__(
        self,
        model: Any,
        name: str,
        seed: int | None = None,
        *,
        normaliser: VecNormalize | None = None,
        temperature: float = 0,
    ) -> None:
        super().__init__(seed, temperature=temperature)
        if not isinstance(model, MaskablePPO):
            raise AzulError(f"This is a {type(model).__name__}, not a MaskablePPO. {_OR_WRAP}")
        self.name, self.policy = name, model.policy
        self.setting = setting_of_spaces(model.observation_space, model.action_space, name)
        self.normaliser = normaliser or model.get_vec_normalize_env()
        _check_normaliser(model, self.setting, self.normaliser, name)

    def check(self, setting: Setting) -> None:
        Checkpoint(self.setting, {}, {}).check(setting, self.name)

    def weights_hash(self, setting: Setting) -> str:
        weights = self.policy.state_dict().items()
        tensors = {name: each.float().numpy(force=True) for name, each in weights}
        return Checkpoint(setting, {}, tensors).weights_hash

    def _saved(self) -> Saved:
        """The model's policy, without its env and its logger."""
        parts = {"policy": self.policy, "setting": self.setting, "normaliser": self.normaliser}
        saved = super()._saved() | {"arguments": parts | {"temperature": self._temperature}}
        return saved | {"attributes": {"name": self.name}}

    def _rebuild(self, policy: Any, setting: Setting, normaliser: Any, temperature: float) -> None:
        super().__init__(temperature=temperature)
        self.policy, self.setting, self.normaliser = policy, setting, normaliser

    def _network_for(self, setting: Setting) -> Actor:
        return self._network

    @torch.no_grad()
    def _network(self, states: States) -> tuple[Floats, Mask]:
        observations, masks = encode(states, self.setting)
        seen = in_space(self.policy.observation_space, observations, masks, self.setting)
        if self.normaliser:
            seen = self.normaliser.normalize_obs(seen)
        self.policy.set_training_mode(False)
        with using_threads(1):
            found: Any = self.policy.get_distribution(self.policy.obs_to_tensor(seen)[0], masks)
        return found.distribution.logits.numpy(force=True), masks


def load_stock_agent(
    path: Path, name: str, seed: int | None, vecnormalize: str | None = None, temperature: float = 0
) -> StockAgent:
    """This unpickles both files."""
    with borrowing_globals(), path.open("rb") as file:  # a new network draws from those
        try:
            model = MaskablePPO.load(file, device="cpu", custom_objects=_UNUSED)
        except Exception as error:
            raise AzulError(
                f"{quote(str(path))} cannot be loaded as a MaskablePPO model "
                f"({type(error).__name__}: {error}). {_OR_WRAP}"
            ) from error
    normaliser = None if vecnormalize is None else _read_normaliser(Path(vecnormalize).expanduser())
    return StockAgent(model, name, seed, normaliser=normaliser, temperature=temperature)


def _read_normaliser(path: Path) -> VecNormalize:
    problem, content = f"{quote(str(path))} is not a saved VecNormalize", path.read_bytes()
    try:
        normaliser = pickle.loads(content)
    except Exception as error:
        raise AzulError(f"{problem} ({type(error).__name__}: {error}).") from error
    if not isinstance(normaliser, VecNormalize):
        raise AzulError(f"{problem}.")
    return normaliser


def _was_scaled(model: MaskablePPO, setting: Setting) -> bool | None:
    """Whether a model learnt from rescaled observations, or None if nothing tells."""
    if (last := cast(Any, model._last_obs)) is not None:  # loading with an env clears this
        return is_rescaled(obs_as_tensor(last, torch.device("cpu")), setting)
    # The first number of `to_move` is always 1. A layer that reads it so gets the same gradient
    # for its weights as for the bias, and the optimiser remembers those.
    moments: Any = model.policy.optimizer.state
    place = observation_sections(*setting)["to_move"].slice.start
    for layer in model.policy.modules():
        is_first = isinstance(layer, nn.Linear) and layer.in_features == observation_size(setting)
        if is_first and "exp_avg" in moments.get(layer.bias, {}):
            weights, bias = (moments[each]["exp_avg"] for each in (layer.weight, layer.bias))
            return bool((weights[:, place] - bias).norm() > 1e-3 * bias.norm())
    for wrapper in (NormalizeObservation, RescaleObservation):
        if model.num_timesteps and model.env and any(model.env.env_is_wrapped(wrapper)):
            return True
    return None


def _check_normaliser(
    model: MaskablePPO, setting: Setting, normaliser: VecNormalize | None, name: str
) -> None:
    was_scaled = _was_scaled(model, setting)
    had_normaliser = model._last_original_obs is not None  # which only VecNormalize sets
    if was_scaled is None and normaliser is None and had_normaliser:
        raise AzulError(
            f"{name} was trained under VecNormalize, and loading it with another env has erased "
            "whether that rescaled the observations. Load it with that VecNormalize, or no env."
        )
    is_scaled = normaliser is not None and normaliser.norm_obs
    if was_scaled and not is_scaled:
        raise AzulError(
            f"{name} was trained under VecNormalize or a wrapper that rescales observations, and "
            "would play badly without it. Name the saved statistics, as in "
            "model.zip:vecnormalize=stats.pkl. For a wrapper, use azul_env.policy_agent."
        )
    if normaliser is not None and (
        normaliser.observation_space.shape != model.observation_space.shape
        or (is_scaled and was_scaled is False)
    ):
        raise AzulError(f"{name} was not trained under this VecNormalize.")
