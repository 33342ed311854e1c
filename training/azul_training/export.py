"""A policy that reads observations, as an ONNX file."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn
from torch.distributions import Distribution

from azul_env.agents.policy_agent import CheckpointAgent, OnnxAgent, ShippedAgent
from azul_env.agents.specs import batch_agent
from azul_env.encoding.games import states_in
from azul_env.networks.onnx import require_onnx_extra
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError, quote
from azul_training.networks.parity import sample_games
from azul_training.policies import build_policy
from azul_training.sb3.policies import LegalMovePolicy
from azul_training.sb3.spaces import in_space
from azul_training.sb3.stock_model import StockAgent

_TOLERANCE = 1e-3  # in a move's probability; far above rounding
_GAMES = 4  # whose positions are compared
_RUNS_RULES = (
    "cannot be exported. Its inputs come from playing each legal move by the game's rules, which "
    "an ONNX file cannot hold. Train one that reads the observation, as the preset `board` does."
)


def export(spec: str, num_players: int | None, allow_code: bool) -> tuple[bytes, int]:
    """The file's content, and the number of positions in which it agreed with the original."""
    require_onnx_extra()
    agent = batch_agent(spec, allow_code=allow_code)
    if isinstance(agent, ShippedAgent):
        raise AzulError(f"{quote(spec)} {_RUNS_RULES}")
    if not isinstance(agent, CheckpointAgent | StockAgent):
        raise AzulError(f"{quote(spec)} is not a policy's checkpoint, nor a MaskablePPO model.")
    players = agent.setting.num_players if num_players is None else num_players
    agent.check(setting := Setting.checked(players, agent.setting.wall))
    if isinstance(agent, StockAgent):
        module = _Exported(agent.policy, setting, agent.normaliser)
    else:
        module = _Exported(build_policy(replace(agent.checkpoint, setting=setting)), setting)
    if isinstance(module.policy, LegalMovePolicy) and module.policy.runs_rules:
        raise AzulError(f"{quote(spec)} {_RUNS_RULES}")

    games = sample_games(setting, _GAMES)
    model = _to_onnx(module.eval(), games.observe()[:2], games.action_masks()[:2] != 0)
    original, exported = (
        each.analyse_each(states_in(games)) for each in (agent, OnnxAgent(model, spec))
    )
    if not (difference := np.nanmax(np.abs(original - exported))) < _TOLERANCE:
        raise AzulError(
            f"The ONNX copy of {quote(spec)} differs from it by {difference:.2g} in a move's "
            "probability, so it was not written. Does the network compute anything outside torch?"
        )
    return model, len(games)


class _Exported(nn.Module):
    """From observations and masks to log probabilities, (games, actions), and values, (games,)."""

    def __init__(self, policy: Any, setting: Setting, scaling: VecNormalize | None = None) -> None:
        super().__init__()
        self.policy, self._setting, self._scaling = policy, setting, scaling

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        space = self.policy.observation_space
        seen = self._scaled(in_space(space, observations, masks, self._setting))
        if isinstance(self.policy, LegalMovePolicy):
            logits, values = self.policy.log_probs_and_values(seen, masks)
        else:
            logits = self.policy.get_distribution(seen, masks).distribution.logits
            values = self.policy.predict_values(seen)
        return logits, values[:, 0]

    def _scaled(self, seen: Any) -> Any:
        """As `VecNormalize.normalize_obs`, in torch."""
        if (scaling := self._scaling) is None or not scaling.norm_obs:
            return seen

        def scaled(values: Tensor, moments: Any) -> Tensor:
            mean, spread = map(torch.tensor, (moments.mean, np.sqrt(moments.var + scaling.epsilon)))
            return ((values - mean) / spread).clamp(-scaling.clip_obs, scaling.clip_obs).float()

        if isinstance(scaling.obs_rms, dict):
            return seen | {key: scaled(seen[key], each) for key, each in scaling.obs_rms.items()}
        return scaled(seen, scaling.obs_rms)


def _to_onnx(module: nn.Module, *example: np.ndarray) -> bytes:
    games = {0: torch.export.Dim("games")}
    try:
        with _while_exporting():
            program: Any = torch.onnx.export(
                module, tuple(map(torch.from_numpy, example)), dynamo=True, verbose=False,
                input_names=["observations", "masks"], output_names=["logits", "values"],
                dynamic_shapes=(games, games),
            )  # fmt: skip
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise AzulError(f"torch cannot export this network: {cause}") from error
    return program.model_proto.SerializeToString()


@contextlib.contextmanager
def _while_exporting() -> Iterator[None]:
    """Silence the exporter, and spare it the distributions' checks, which it cannot follow."""
    Distribution.set_default_validate_args(False)
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
        Distribution.set_default_validate_args(True)
