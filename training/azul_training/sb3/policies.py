"""Our networks behind sb3-contrib's interface of a policy."""

import abc
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from azul_env.encoding.observation import decode, encode
from azul_env.rules.setting import DRAFTS_PER_SOURCE
from azul_env.rules.state import States
from azul_env.support.errors import AzulError, quote, suggest, whole_number
from azul_training.networks.adapters import Adapter, ObservationAdapter, adapt, games_of
from azul_training.networks.afterstate import AfterstateNetwork
from azul_training.networks.board import BoardNetwork
from azul_training.networks.building import Architecture, build_network
from azul_training.sb3.spaces import flat, is_rescaled, setting_of_spaces

ILLEGAL = -1e8  # the logit of an illegal action
# How far an untrained AfterstatePolicy leans to a move's own gain. Our learner starts at 1, but
# GAE's advantages are noisier than its own, and less random play quietens them.
_FIRST_GAIN = 3


class LegalMovePolicy(MaskableActorCriticPolicy):
    """A function of the standard observation. Without masks, it works out the legal moves."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._setting = setting_of_spaces(observation_space, action_space, type(self).__name__)
        self._options = options
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    @abc.abstractmethod
    def _add_layers(self, *args: Any, **options: Any) -> None: ...

    @abc.abstractmethod
    def _evaluate(self, obs: Tensor, masks: Any, learning: bool = False) -> tuple[Tensor, Tensor]:
        """The log probabilities, (states, actions), and the mover's values, (states, 1)."""

    @property
    def runs_rules(self) -> bool:
        """Whether its inputs are worked out outside torch."""
        return True

    def log_probs_and_values(
        self, obs: Any, masks: Any, learning: bool = False
    ) -> tuple[Tensor, Tensor]:
        return self._evaluate(flat(obs, self._setting), masks, learning)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self.log_probs_and_values(obs, action_masks, learning=True)
        if deterministic:
            actions = log_probs.argmax(1, keepdim=True)
        else:  # a uniform draw falls into one action's stretch of the running total
            totals = log_probs.softmax(1).cumsum(1)
            drawn = (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:]
            actions = (totals < drawn).sum(1, keepdim=True)
        return actions[:, 0], values, log_probs.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self.log_probs_and_values(obs, action_masks, learning=True)
        entropy = -(log_probs.softmax(1) * log_probs).sum(1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self.log_probs_and_values(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> Tensor:
        return self.log_probs_and_values(obs, None)[1]

    def _build(self, lr_schedule: Schedule) -> None:
        self._add_layers(**self._options)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """What `save` stores, for `load` to pass to `__init__`."""
        stock = super()._get_constructor_parameters()
        names = ("observation_space", "action_space", "lr_schedule", "optimizer_kwargs")
        return {name: stock[name] for name in (*names, "optimizer_class")} | self._options

    def _states(self, obs: Tensor) -> States:
        if torch.jit.is_tracing() or torch.onnx.is_in_onnx_export():
            raise AzulError(
                "This policy cannot be traced or exported: it runs the game's rules on its "
                "observation, outside torch, and the result would ignore its input."
            )
        return decode(obs.detach().float().cpu().numpy(), self._setting)

    def _masks(self, obs: Tensor, masks: Any) -> Tensor:
        """(states, actions) of bool."""
        if masks is None:
            masks = encode(self._states(obs), self._setting)[1]
        masks, shape = torch.as_tensor(masks), (obs.shape[0], self._setting.num_actions)
        if masks.numel() != shape[0] * shape[1]:
            raise AzulError(f"The masks have the shape {tuple(masks.shape)}, not {shape}.")
        return masks.to(obs.device).reshape(shape) != 0


class NetworkPolicy(LegalMovePolicy):
    """Any network of our learner. A position's value is its moves' mean, by their probabilities."""

    def _add_layers(self, architecture: Architecture, reward: Sequence[float]) -> None:
        """`reward` is what a point of margin pays, and a win."""
        self.network = build_network(architecture, self._setting)
        self.pays: Tensor
        self.register_buffer("pays", torch.tensor(reward), persistent=False)

    @property
    def runs_rules(self) -> bool:
        return not isinstance(adapt(self.network, self._setting), ObservationAdapter)

    def load_state_dict(self, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        """It also takes the weights of its network alone, as a checkpoint names them."""
        if state_dict.keys() == self.network.state_dict().keys():
            return self.network.load_state_dict(state_dict, *args, **kwargs)
        return super().load_state_dict(state_dict, *args, **kwargs)

    def _evaluate(self, obs: Tensor, masks: Any, learning: bool = False) -> tuple[Tensor, Tensor]:
        adapter = adapt(self.network, self._setting)
        if isinstance(adapter, ObservationAdapter):
            masks = self._masks(obs, masks)
            logits, values = adapter.run(obs.to(self.pays.dtype), masks)
            by_action = values.shape[:2] == masks.shape
            values = values.reshape(obs.shape[0], masks.shape[1] if by_action else 1, -1)[..., 0]
        else:
            logits, values = self._by_action(adapter, self._states(obs))
        if masks is not None:
            logits = logits.masked_fill(~self._masks(obs, masks), ILLEGAL)
        return logits.log_softmax(1), (logits.detach().softmax(1) * values).sum(1, keepdim=True)

    def _by_action(self, adapter: Adapter, states: States) -> tuple[Tensor, Tensor]:
        """The logits and the mover's values, each (states, actions)."""
        moves, starts = adapter.list_moves(states)
        logits, to_come = adapter.evaluate(states, moves, games := games_of(starts))
        outcomes = np.stack([moves["gains"][:, 0], moves["results"][:, 0]], 1)
        values = adapter.tensor(outcomes) @ self.pays + to_come[:, 0]

        shape = len(states), self._setting.num_actions
        every_source = np.arange(shape[1] // DRAFTS_PER_SOURCE + 1)
        rows, sources = np.nonzero(moves["sources"][:, None] >> every_source & 1)
        actions = sources * DRAFTS_PER_SOURCE + moves["action"][rows] % DRAFTS_PER_SOURCE
        places, chosen = (
            (adapter.tensor(games[rows]), adapter.tensor(actions)),
            adapter.tensor(rows),
        )
        return (
            logits.new_full(shape, ILLEGAL).index_put(places, logits[chosen]),
            values.new_zeros(shape).index_put(places, values[chosen]),
        )


class _UsersPolicy(LegalMovePolicy):
    """One that a user hands to MaskablePPO, so it names the habits from MLPs that do not fit it."""

    _sizes: tuple[str, ...]  # what `policy_kwargs` may give

    def _build(self, lr_schedule: Schedule) -> None:
        name = type(self).__name__
        if "use_sde" in self._options:  # which SB3's own algorithms pass
            raise AzulError(f"{name} needs the masks, so give it to sb3-contrib's MaskablePPO.")
        for key, size in self._options.items():
            if key not in self._sizes:
                advice = suggest(key, self._sizes)
                raise AzulError(f"{name} takes no {quote(key)} in policy_kwargs. {advice}")
            whole_number(key, size, 1)
        super()._build(lr_schedule)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        if is_rescaled(obs, self._setting):
            warnings.warn(
                f"{type(self).__name__} reads the position from the env's own numbers, so it "
                "misreads rescaled ones. With VecNormalize, pass norm_obs=False.",
                stacklevel=1,
            )
        return super().evaluate_actions(obs, actions, action_masks)


class AfterstatePolicy(_UsersPolicy, NetworkPolicy):
    """The `afterstate` network as a policy for stock MaskablePPO. It plays each legal move ahead.

    `policy_kwargs` may give `width`, `hidden` and `depth`.
    """

    _sizes = ("width", "hidden", "depth")

    def _add_layers(self, **sizes: Any) -> None:  # type: ignore[override]
        self.network = AfterstateNetwork(*self._setting, **sizes)
        torch.nn.init.constant_(self.network.gain, _FIRST_GAIN)
        self.pays = torch.nn.Parameter(torch.zeros(2))  # learnt, since the env may pay anything


class BoardPolicy(_UsersPolicy):
    """`BoardNetwork` as a policy for stock MaskablePPO. `policy_kwargs` may give its `width`."""

    runs_rules = False
    _sizes = ("width",)

    def _add_layers(self, width: int = 32) -> None:
        self.network = BoardNetwork(*self._setting, width)

    def _evaluate(self, obs: Tensor, masks: Any, learning: bool = False) -> tuple[Tensor, Tensor]:
        logits, values = self.network(obs, self._masks(obs, masks))
        return logits.log_softmax(1), values[:, None]
