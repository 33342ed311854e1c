"""TorchRL's PPO on the vector env, against the random bot. Usage: python torchrl_ppo.py [STEPS]"""

import sys

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import Binary, Composite
from torchrl.envs import DTypeCastTransform, GymWrapper, RewardSum, default_info_dict_reader
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

GAMES, ROLLOUT, MINIBATCH, EPOCHS = 64, 32, 512, 4


def make_env():
    games = gym.make_vec(
        "azul_env:Azul-v0",
        GAMES,
        opponent="random",
        reward="margin",
        illegal="raise",
        autoreset_mode="disabled",  # TorchRL resets the finished games itself
    )
    env = GymWrapper(games, categorical_action_encoding=True)
    mask = Binary(shape=(GAMES, games.single_action_space.n), dtype=torch.int8)
    spec = Composite(action_mask=mask, shape=(GAMES,))
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec=spec))
    env = env.append_transform(DTypeCastTransform(torch.int8, torch.bool, ["action_mask"]))
    return env.append_transform(RewardSum())


def main(steps=200_000):
    torch.manual_seed(0)
    env = make_env()
    env.set_seed(0)
    size, actions = env.observation_spec["observation"].shape[-1], env.action_spec.space.n

    def mlp(outputs):
        return MLP(size, outputs, num_cells=[256], activation_class=torch.nn.ReLU)

    actor = ProbabilisticActor(
        TensorDictModule(mlp(actions), ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(mlp(1))
    advantages = GAE(gamma=0.9, lmbda=0.5, value_network=critic)
    loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(loss.parameters(), lr=3e-3)

    collector = Collector(
        env, actor, frames_per_batch=GAMES * ROLLOUT, auto_register_policy_transforms=False
    )
    for number, rollout in enumerate(collector, 1):
        with torch.no_grad():
            moves = advantages(rollout).flatten()
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(moves)).split(MINIBATCH):
                terms = loss(moves[rows])
                optimiser.zero_grad()
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                optimiser.step()
        done, margins = number * len(moves), moves["next", "episode_reward"][moves["next", "done"]]
        if len(margins):
            print(f"{done} steps: margin against random {margins.mean():+.1f}", flush=True)
        if done >= steps:
            break
    collector.shutdown()
    torch.save(actor.state_dict(), "torchrl_ppo.pt")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
