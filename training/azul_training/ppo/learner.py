"""A policy in training: its opponents, its schedules, and the state that it resumes from."""

import collections
import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch
from stable_baselines3.common.utils import set_random_seed

from azul_env.agents.policy_agent import CheckpointAgent
from azul_env.agents.protocol import Actions, BatchAgent, Rows, Streams
from azul_env.arena.entrants import Entrant, enter
from azul_env.envs.options import Options
from azul_env.envs.rewards import Reward
from azul_env.networks.checkpoint import STATE_ARCHITECTURE, Checkpoint
from azul_env.parallel.workers import Workers
from azul_env.rules.rng import derive_seed
from azul_env.rules.state import States
from azul_env.support.errors import AzulError, IllegalMoveError
from azul_training.networks.building import reporting_user_errors
from azul_training.ppo.config import SELF, SNAPSHOTS, TrainConfig
from azul_training.ppo.games import RunGames, read_positions
from azul_training.ppo.group import Group
from azul_training.ppo.update import NetworkPPO
from azul_training.ppo.user_reward import UserReward
from azul_training.runs.torch_glue import DivergenceError, as_array, load_tensors, tensors_of
from azul_training.sb3.callbacks import RunCallback
from azul_training.sb3.learner import StockPPO
from azul_training.sb3.recipes import is_network

_LACK_OF_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory")  # to torch


class Dependencies(NamedTuple):
    """What a config names outside itself, loaded."""

    opponents: Mapping[str, Entrant]  # by spec, for training and for the checkpoints' matches
    architecture: Mapping[str, Any]
    start: Checkpoint | None
    reward: UserReward | None
    positions: States | None

    def send_to(self, workers: Workers) -> Callable[[], "Dependencies"]:
        opponents = {spec: each.send_to(workers) for spec, each in self.opponents.items()}
        return functools.partial(_received, workers.share(self._replace(opponents={})), opponents)


def _received(
    rest: Callable[[], Dependencies], opponents: Mapping[str, Callable[[], Entrant]]
) -> Dependencies:
    return rest()._replace(opponents={spec: get() for spec, get in opponents.items()})


def load_dependencies(config: TrainConfig, allow_code: bool, is_begun: bool) -> Dependencies:
    """A run that has begun no longer needs its `start_from`."""
    specs = [spec for spec in config.games_by_opponent() if spec not in (SELF, SNAPSHOTS)]
    specs += config.checkpoints.all_opponents
    opponents = {spec: enter(spec, allow_code=allow_code) for spec in dict.fromkeys(specs)}
    for opponent in opponents.values():
        opponent.agent.check(config.setting)
    start = None if is_begun else config.starting_checkpoint()
    reward = UserReward(config.reward.function) if config.reward.function else None
    positions = read_positions(config.positions, _rules(config)) if config.positions else None
    return Dependencies(opponents, config.policy.architecture(), start, reward, positions)


def _rules(config: TrainConfig) -> Options:
    reward = Reward(config.reward.margin, config.reward.win, forfeit=0.0)
    return Options(config.setting, reward, raises=True, max_rounds=config.max_rounds)


class SnapshotPool(BatchAgent):
    """The latest frozen copies of the policy, which divide all workers' games among them."""

    name = SNAPSHOTS

    def __init__(self, size: int, worker: int = 0, workers: int = 1) -> None:
        super().__init__(0)
        self._worker, self._workers = worker, workers
        self.members: collections.deque[CheckpointAgent] = collections.deque(maxlen=size)

    def add(self, checkpoint: Checkpoint) -> None:
        self.members.append(CheckpointAgent(checkpoint, 0, temperature=1, allow_code=True))

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        games = self._worker + self._workers * rows  # their numbers in the whole run
        for number, member in enumerate(self.members):
            member.choose(states, rows[games % len(self.members) == number], streams, actions)


class Learner:
    def __init__(self, config: TrainConfig, dependencies: Dependencies, group: Group) -> None:
        self.config, self.group, self.steps, self._is_seeded = config, group, 0, False
        self.architecture, start = dependencies.architecture, dependencies.start
        self._pool = SnapshotPool(config.snapshots.keep, group.rank, group.size)
        set_random_seed(derive_seed(config.seed, "weights") % 2**32)
        with self._naming_the_cause():
            self._env = self._make_games(dependencies)
            self._ppo = (
                NetworkPPO(config, self.architecture, self._env, group)
                if is_network(self.architecture["name"])
                else StockPPO(config, self.architecture, self._env)
            )
        self.model = self._ppo.model  # for callbacks
        self.stride = group.size * self._env.num_envs * config.ppo.rollout  # steps in an update
        if start is not None:
            load_tensors(self._ppo.network, start.tensors)

    def checkpoint(self, **notes: Any) -> Checkpoint:
        reward = self.config.reward.model_dump(exclude={"function"})
        notes = {"steps": self.steps, "reward": reward, **notes}
        return Checkpoint(self.config.setting, self.architecture, self._ppo.weights(), notes)

    def update(self, callback: RunCallback) -> dict[str, float] | None:
        """Collect a rollout and learn from it. None if `callback` cut it short, unlearnt."""
        if not self._is_seeded:  # by the step count, so that a resumed run meets new deals
            seed = derive_seed(self.config.seed, "train", self.steps)
            seed = derive_seed(seed, "worker", self.group.rank) if self.group.rank else seed
            self.model.set_random_seed(seed % 2**32)
            self._env.seed(seed)
            self._is_seeded = True
        self._take_snapshot_if_due()
        self.model.follow_schedules(min(self.steps / self.config.steps, 1))
        with self._naming_the_cause():
            measures = self._ppo.update(callback)
        if measures is not None:
            self.steps += self.stride
        return measures

    def state(self, seconds: float) -> Checkpoint:
        """All that a run needs to go on, for one file, so that it is whole or not there."""
        snapshots = [each.checkpoint for each in self._pool.members]
        parts = {"policy": tensors_of(self._ppo.network)}
        parts |= {f"snapshot{number}": each.tensors for number, each in enumerate(snapshots)}
        for number, moments in self._ppo.optimizer.state_dict()["state"].items():
            parts[f"optimiser{number}"] = {key: as_array(each) for key, each in moments.items()}
        tensors = {f"{part}/{name}": each for part in parts for name, each in parts[part].items()}
        taken_at = [each.notes["steps"] for each in snapshots]
        notes = {"steps": self.steps, "seconds": seconds, "snapshots": taken_at}
        return Checkpoint(self.config.setting, {"name": STATE_ARCHITECTURE}, tensors, notes)

    def restore(self, state: Checkpoint) -> None:
        parts: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        for key, tensor in state.tensors.items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        load_tensors(self._ppo.network, parts["policy"])
        self.steps = self.model.num_timesteps = state.notes["steps"]
        for number, steps in enumerate(state.notes["snapshots"]):
            tensors = parts[f"snapshot{number}"]
            self._pool.add(Checkpoint(state.setting, self.architecture, tensors, {"steps": steps}))
        saved = self._ppo.optimizer.state_dict()
        for number in (number for group in saved["param_groups"] for number in group["params"]):
            if moments := parts[f"optimiser{number}"]:
                saved["state"][number] = {key: torch.tensor(each) for key, each in moments.items()}
        self._ppo.optimizer.load_state_dict(saved)

    @contextlib.contextmanager
    def _naming_the_cause(self) -> Iterator[None]:
        ppo = self.config.ppo
        with reporting_user_errors(self.architecture):
            try:
                yield
            except (DivergenceError, IllegalMoveError) as error:
                # A masked policy chooses an illegal move only when its logits outgrow the mask.
                is_users = ":" in self.architecture["name"]
                if isinstance(error, IllegalMoveError) and is_users and ppo.learning_rate < 1:
                    raise
                raise DivergenceError(
                    f"The loss stopped being finite after step {self.steps:,}, or soon would, so "
                    "the run stopped. Its checkpoints are untouched. Try a lower "
                    f"ppo.learning_rate than {ppo.learning_rate:g}, such as 3e-4."
                ) from None
            except (MemoryError, RuntimeError) as error:
                if not isinstance(error, MemoryError) and not _LACK_OF_MEMORY.search(str(error)):
                    raise
                raise AzulError(
                    f"There is not enough memory for {ppo.envs:,} envs × {ppo.rollout:,} steps "
                    "with this policy. Try a smaller one, or a lower "
                    "ppo.envs, ppo.rollout or ppo.minibatch."
                ) from None

    def _make_games(self, given: Dependencies) -> RunGames:
        rules = _rules(self.config)
        agents: dict[str, BatchAgent | None] = {SELF: None, SNAPSHOTS: self._pool}
        agents = {spec: each.agent for spec, each in given.opponents.items()} | agents
        counts = self.config.games_by_opponent(self.group.rank, self.group.size).items()
        groups = [(rules.against(agents[name], None), games) for name, games in counts if games]
        return RunGames(groups, given.reward, given.positions, self.config.positions_fraction)

    def _take_snapshot_if_due(self) -> None:
        every = self.config.snapshots.every
        is_due = self.config.opponents.get(SNAPSHOTS) and self.steps % every < self.stride
        taken_at = [each.checkpoint.notes["steps"] for each in self._pool.members]
        if is_due and self.steps not in taken_at:
            self._pool.add(self.checkpoint())
