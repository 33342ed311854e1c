"""The batched games as a stable-baselines3 `VecEnv`: the only user of that library's `_` names."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from azul_env.agents.protocol import Actions, Rows
from azul_env.compiled.buffers import HoldsBuffers
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask
from azul_env.envs.batch import Batch, Outcome
from azul_env.envs.options import Options
from azul_env.envs.referee import Referee
from azul_env.rules.chance import checked_seed
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS
from azul_env.rules.state import States
from azul_env.support.errors import whole_number


class BatchVecEnv(HoldsBuffers, VecEnv):
    """Groups of games, each with its own opponents. A game that ends restarts in the same step."""

    render_mode = None

    def __init__(self, groups: Sequence[tuple[Options, int]]) -> None:
        self._rules, size = groups[0][0], 0
        self._groups: list[tuple[Batch, slice]] = []
        for options, games in groups:
            batch = Batch(options.setting, games, **options.for_batch())
            self._groups.append((batch, slice(size, size + games)))
            size += games
        super().__init__(size, self._rules.observation_space(), self._rules.action_space())
        self._referee = Referee(self._rules)
        self.outcome: Outcome  # of the last step, with every seat's reward
        self.final_scores: list[NDArray[np.int64]]  # of the games that the last step ended
        self._masks: Mask | None = None
        self._open_episodes()
        self.seed()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Game `i` is next dealt as `Game(seed=seed + i)`."""
        first = int(checked_seed(seed))
        self._seeds = [first + game for game in range(self.num_envs)]
        return self._seeds

    def reset(self) -> Floats:
        self.deal()
        self._open_episodes()
        return self._observe()

    def deal(self) -> None:
        """`reset`, for a learner that reads `states`."""
        for batch, rows in self._groups:
            if self._seeds[0] is not None:
                batch.episodes["next_seed"] = [checked_seed(seed) for seed in self._seeds[rows]]
            if not any(self._options[rows]):
                self._restart(batch, np.arange(len(batch.states)))
                continue
            for row, options in enumerate(self._options[rows]):
                batch.reset(np.array([row]), position=self._rules.position_in(options))
        self._reset_seeds()
        self._reset_options()

    def step_async(self, actions: np.ndarray) -> None:
        self.action_masks()  # refuses a step before the first reset
        self._actions = self._referee.checked_all(np.ravel(actions), np.zeros(self.num_envs, bool))
        for batch, rows in self._groups:
            if (row := batch.first_illegal(self._actions[rows])) is not None:
                game = rows.start + row
                self._referee.object_to(batch.states[row], self._actions[game], game)

    def step_wait(self) -> VecEnvStepReturn:
        finals: list[Floats] = []
        movers, rewards, ended = self.play(self._actions, finals)
        reward = rewards[np.arange(self.num_envs), movers].astype(np.float32)
        self._returns += reward
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row, final, scores in zip(ended.nonzero()[0], finals, self.final_scores, strict=True):
            infos[row] = {
                "terminal_observation": final,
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
        outcomes, self.final_scores = [], []
        for batch, rows in self._groups:
            outcomes.append(self._step(batch, actions[rows]))
            ended = np.flatnonzero(outcomes[-1].ended)
            scores = batch.states["score"][ended, : batch.setting.num_players]
            self.final_scores.extend(scores.astype(np.int64))
            if finals is not None:
                finals.extend(batch.observe(ended)[0])
            self._restart(batch, ended)
        self.outcome = Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))
        return self.outcome

    def action_masks(self) -> Mask:
        if self._masks is None:
            raise ResetNeeded("No games are in progress. Call reset() first.")
        return self._masks

    def states(self) -> States:
        return join_records([batch.states for batch, _ in self._groups])

    def env_method(
        self, method_name: str, *_: Any, indices: VecEnvIndices = None, **__: Any
    ) -> Any:
        if method_name != "action_masks":
            raise AttributeError(f"The batched games have no method {method_name!r}.")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("The batched games have no attributes of their own to set.")

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_returns" not in state:  # a pickle of version 1
            self._open_episodes()

    def _step(self, batch: Batch, actions: Actions) -> Outcome:
        return batch.step(actions)

    def _restart(self, batch: Batch, rows: Rows) -> None:
        batch.reset(rows)

    def _open_episodes(self) -> None:
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._opened_at = time.time()

    def _observe(self) -> Floats:
        parts = zip(*(batch.observe() for batch, _ in self._groups), strict=True)
        observations, self._masks = map(np.concatenate, parts)
        return observations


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
    seed: int | None = None,
) -> VecEnv:
    """The batched env for stable-baselines3. The arguments are those of the Gymnasium forms."""
    options = Options.checked(num_players, wall, reward, illegal, max_rounds)
    env = BatchVecEnv([(options.against(opponent, seat), whole_number("num_envs", num_envs, 1))])
    env.seed(seed)
    return env
