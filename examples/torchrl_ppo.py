"""TorchRL's PPO on the vector env, with `BoardNetwork`. Usage: python torchrl_ppo.py [STEPS]"""

import sys

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import Binary, Composite
from torchrl.envs import DTypeCastTransform, GymWrapper, default_info_dict_reader
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import azul_env
from azul_training import BoardNetwork

GAMES, ROLLOUT, MINIBATCH, EPOCHS, LEARNING_RATE = 128, 16, 256, 2, 3e-3
REWARD = {"margin": 0.1, "win": 0.5}  # a beginner never wins, so a win alone would teach nothing


def make_env():
    games = gym.make_vec(
        "Azul-v0",
        GAMES,
        opponent="greedy",
        reward=REWARD,
        illegal="raise",
        autoreset_mode="disabled",  # TorchRL resets the finished games itself
    )
    env = GymWrapper(games, categorical_action_encoding=True)
    mask = Binary(shape=(GAMES, games.single_action_space.n), dtype=torch.int8)
    spec = Composite(action_mask=mask, shape=(GAMES,))
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec=spec))
    return env.append_transform(DTypeCastTransform(torch.int8, torch.bool, ["action_mask"]))


class Head(torch.nn.Module):
    """One output of a network. TorchRL's batches may have an axis for time, too."""

    def __init__(self, network, output):
        super().__init__()
        self.network, self.output = network, output

    def forward(self, observations, masks):
        outputs = self.network(observations.flatten(0, -2), masks.flatten(0, -2))
        return outputs[self.output].reshape(*masks.shape[:-1], -1)


def main(steps=100_000):
    torch.manual_seed(0)
    env, inputs = make_env(), ["observation", "action_mask"]
    env.set_seed(0)
    policy = Head(BoardNetwork(), 0)
    actor = ProbabilisticActor(
        TensorDictModule(policy, inputs, ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(Head(BoardNetwork(), 1), inputs, ["state_value"])
    # The network scores only the legal moves, whose number varies, and vmap cannot follow that.
    advantages = GAE(gamma=0.95, lmbda=0.5, value_network=critic, deactivate_vmap=True)
    loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(loss.parameters())

    collector = Collector(
        env, actor, frames_per_batch=GAMES * ROLLOUT, auto_register_policy_transforms=False
    )
    for done, rollout in zip(range(0, steps, GAMES * ROLLOUT), collector, strict=False):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        with torch.no_grad():
            moves = advantages(rollout).flatten()
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(moves)).split(MINIBATCH):
                terms = loss(moves[rows])
                optimiser.zero_grad()
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                optimiser.step()
        print(f"{done + len(moves):,} steps", flush=True)
    collector.shutdown()
    torch.save(policy.network.state_dict(), "torchrl_ppo.pt")

    agent = azul_env.policy_agent(lambda *batch: policy(*map(torch.tensor, batch)), name="PPO")
    print(azul_env.evaluate(agent, vs="greedy", games=1000))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
