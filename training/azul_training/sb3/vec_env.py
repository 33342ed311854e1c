"""The batched games as a stable-baselines3 `VecEnv`."""

import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from azul_env.agents.protocol import Actions, Rows
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask
from azul_env.envs.batch import Batch, Outcome
from azul_env.envs.options import Options
from azul_env.rules.rng import checked_seed
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS
from azul_env.rules.state import States
from azul_env.support.errors import whole_number
from azul_env.support.pickling import Pickled, Saved


class BatchVecEnv(Pickled, VecEnv):
    """Groups of games, each with its own opponents. A game that ends restarts in the same step."""

    render_mode = None
    outcome: Outcome  # of the last step, with every seat's reward
    final_scores: list[NDArray[np.int64]]  # of the games that the last step ended
    __slots__ = ("_actions", "_batch", "_lengths", "_masks", "_opened_at", "_returns")

    def __init__(self, groups: Sequence[tuple[Options, int]]) -> None:
        """The groups' options may differ only in their opponents and seats."""
        rules, ends = groups[0][0], np.cumsum([games for _, games in groups]).tolist()
        super().__init__(ends[-1], rules.observation_space(), rules.action_space())
        self._hold(Batch(rules, self.num_envs))
        for (options, games), end in zip(groups, ends, strict=True):
            self._batch.seat_opponents(options, np.arange(end - games, end))
        self.seed()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Game `i` is next dealt as `Game(seed=seed + i)`."""
        first = int(checked_seed(seed))
        self._seeds = [first + game for game in range(self.num_envs)]
        return self._seeds

    def reset(self) -> Any:
        self.deal()
        self._open_episodes()
        return self._observe()

    def deal(self) -> None:
        """`reset`, for a learner that reads `states`."""
        batch = self._batch
        if self._seeds[0] is not None:
            batch.episodes["next_seed"] = [checked_seed(seed) for seed in self._seeds]
        if any(self._options):
            for row, options in enumerate(self._options):
                batch.reset(np.array([row]), batch.options.position_in(options))
        else:
            self._restart(batch, batch.every_row)
        self._reset_seeds()
        self._reset_options()

    def step_async(self, actions: np.ndarray) -> None:
        self._batch.check_is_playing()
        self._actions = self._batch.checked(np.ravel(actions), np.zeros(self.num_envs, bool))

    def step_wait(self) -> VecEnvStepReturn:
        finals: list[Floats] = []
        movers, rewards, ended = self.play(self._actions, finals)
        reward = rewards[self._batch.every_row, movers].astype(np.float32)
        self._returns += reward
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row, final, scores in zip(ended.nonzero()[0], finals, self.final_scores, strict=True):
            infos[row] = {
                "terminal_observation": self._batch.in_form(final),
                "TimeLimit.truncated": False,
                "scores": scores,
                "episode": {  # as stable-baselines3's `Monitor` gives it
                    "r": round(self._returns[row].item(), 6),
                    "l": self._lengths[row].item(),
                    "t": round(time.time() - self._opened_at, 6),
                },
            }
        self._returns[ended], self._lengths[ended] = 0, 0
        return self._observe(), reward, ended, infos

    def play(self, actions: Actions, finals: list[Floats] | None = None) -> Outcome:
        """Step with legal actions. `finals` gets the last observation of each game that ends."""
        batch = self._batch
        self.outcome = self._step(batch, actions)
        ended = np.flatnonzero(self.outcome.ended)
        scores = batch.states["score"][ended, : batch.setting.num_players]
        self.final_scores = list(scores.astype(np.int64))
        if finals is not None:
            finals.extend(batch.observe_into(batch.blank_view(), ended).observations[ended])
        self._restart(batch, ended)
        return self.outcome

    def abandon(self, rows: Rows) -> Any:
        """Start these games again. Returns the observations of all."""
        self._restart(self._batch, rows)
        self._returns[rows], self._lengths[rows] = 0, 0
        return self._observe()

    def action_masks(self) -> Mask:
        self._batch.check_is_playing()
        return self._masks

    def states(self) -> States:
        """A copy of the games' states."""
        return join_records([self._batch.states])

    def set_opponent(self, opponent: Any, indices: VecEnvIndices = None) -> None:
        """Play this `opponent` in these games, by default all, from their next episodes on."""
        self._batch.set_opponents(dict.fromkeys(self._get_indices(indices), opponent))

    opponent = property(lambda self: self._batch.opponent_at(0), set_opponent)  # the first game's

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        if method_name == "set_opponent":
            self.set_opponent(*args, **kwargs, indices=indices)  # type: ignore[misc]
            return [None for _ in self._get_indices(indices)]
        if method_name != "action_masks":
            raise AttributeError(f"The batched games have no method {method_name!r}.")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "opponent":
            return [self._batch.opponent_at(row) for row in self._get_indices(indices)]
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name != "opponent":
            raise AttributeError("The batched games have no attribute to set but 'opponent'.")
        self.set_opponent(value, indices)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass

    def _hold(self, batch: Batch) -> None:
        """Set every private attribute."""
        self._batch, self._actions = batch, np.zeros(self.num_envs, np.int64)
        self._masks = batch.observe().masks
        self._open_episodes()

    def _saved(self) -> Saved:
        arrays = {"actions": self._actions, "returns": self._returns, "lengths": self._lengths}
        return {"batch": self._batch.saved(), **arrays, "attributes": vars(self)}

    def _restore(self, batch: Saved, attributes: Saved, **arrays: Any) -> None:
        vars(self).update(attributes)
        self._hold(Batch.restored(batch))
        self._actions[:] = arrays["actions"]
        self._returns[:], self._lengths[:] = arrays["returns"], arrays["lengths"]

    def _step(self, batch: Batch, actions: Actions) -> Outcome:
        return batch.step(actions)

    def _restart(self, batch: Batch, rows: Rows) -> None:
        batch.reset(rows)

    def _open_episodes(self) -> None:
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._opened_at = time.time()

    def _observe(self) -> Any:
        observations, self._masks, *_ = self._batch.observe()
        return self._batch.in_form(observations)


def join_records(arrays: Sequence[NDArray[np.void]]) -> NDArray[np.void]:
    """`np.concatenate`, which would copy records field by field, and many times more slowly."""
    return np.concatenate([each.view(np.uint8) for each in arrays]).view(arrays[0].dtype)


def make_vec_env(
    num_envs: int = 256,
    *,
    num_players: int = 2,
    wall: str = "coloured",
    opponent: Any = "greedy",
    seat: int | None = None,
    reward: str | Mapping[str, float] = "win",
    illegal: str = "forfeit",
    max_rounds: int = DEFAULT_MAX_ROUNDS,
    observation: str = "flat",
    seed: int | None = None,
) -> VecEnv:
    """The batched env for stable-baselines3. The arguments are those of the Gymnasium forms."""
    options = Options.checked(num_players, wall, reward, illegal, max_rounds, observation)
    if opponent is None:
        warnings.warn(
            "With opponent=None the learner moves for every seat, and stock MaskablePPO adds all "
            "their rewards into one return. That is the wrong return, and it learns next to "
            "nothing. For self-play, leave out opponent, and use the callback "
            "azul_training.SelfPlay.",
            stacklevel=2,
        )
    env = BatchVecEnv([(options.against(opponent, seat), whole_number("num_envs", num_envs, 1))])
    env.seed(seed)
    return env
