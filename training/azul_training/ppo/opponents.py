"""Who fills the other seats in training."""

import collections
from collections.abc import Mapping

from azul_env.agents.checkpoint import Checkpoint
from azul_env.agents.policy_agent import CheckpointAgent
from azul_env.agents.protocol import Actions, BatchAgent, Rows, Streams
from azul_env.arena.entrants import Entrant
from azul_env.envs.options import Options
from azul_env.envs.rewards import Reward
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS
from azul_env.rules.state import States
from azul_training.ppo.config import SELF, SNAPSHOTS, TrainConfig
from azul_training.vec_env import BatchVecEnv


class SnapshotPool(BatchAgent):
    """The latest frozen copies of the policy, which share the games among them."""

    name = SNAPSHOTS

    def __init__(self, size: int) -> None:
        super().__init__(0)
        self.members: collections.deque[CheckpointAgent] = collections.deque(maxlen=size)

    def add(self, checkpoint: Checkpoint) -> None:
        self.members.append(CheckpointAgent(checkpoint, 0, temperature=1, allow_code=True))

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        for number, member in enumerate(self.members):
            member.choose(states, rows[rows % len(self.members) == number], streams, actions)


def training_env(
    config: TrainConfig, pool: SnapshotPool, opponents: Mapping[str, Entrant]
) -> BatchVecEnv:
    reward = Reward(config.reward.margin, config.reward.win, forfeit=0.0)
    rules = Options(config.setting, reward, raises=True, max_rounds=DEFAULT_MAX_ROUNDS)
    agents = {spec: each.agent for spec, each in opponents.items()} | {SELF: None, SNAPSHOTS: pool}
    shares = config.games_by_opponent().items()
    return BatchVecEnv([(rules.against(agents[name], None), games) for name, games in shares])
