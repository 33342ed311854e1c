"""RLlib's PPO by self-play on the PettingZoo env, with one policy for every seat.

Usage: python rllib_self_play.py [STEPS] [ENV_RUNNERS], with a Ray cluster running.
"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import nn

import azul_env


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """The adapter: RLlib's default modules take neither a dict observation nor a mask."""

    def setup(self):
        (size,) = self.observation_space["observation"].shape
        self.actor, self.critic = mlp(size, int(self.action_space.n)), mlp(size, 1)

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        # Not -inf: a finished game's mask is all 0, and its logits must not turn into NaN.
        logits = self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def mlp(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, outputs))


def make_env(config):
    return PettingZooEnv(azul_env.env(num_players=2, reward="margin", illegal="raise"))


@torch.no_grad()
def margin_against_random(module, games=200):
    envs = gym.make_vec("azul_env:Azul-v0", games, opponent="random", reward="margin")
    observations, infos = envs.reset(seed=0)
    total, playing = 0.0, np.ones(games, bool)
    while playing.any():
        seen = {"observation": observations, "action_mask": infos["action_mask"]}
        batch = {Columns.OBS: {key: torch.from_numpy(value) for key, value in seen.items()}}
        actions = module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS].argmax(-1)
        observations, rewards, terminated, _, infos = envs.step(actions.numpy())
        total += (rewards * playing).sum()
        playing &= ~terminated
    return total / games


def main(steps=200_000, env_runners=1):
    ray.init("auto")  # joins the cluster at RAY_ADDRESS, or the one running on this machine
    register_env("azul", make_env)
    algorithm = (
        PPOConfig()
        .environment("azul", disable_env_checking=True)  # the check plays moves without the mask
        .env_runners(
            num_env_runners=env_runners, num_envs_per_env_runner=8, batch_mode="complete_episodes"
        )
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(
            train_batch_size_per_learner=2000,
            minibatch_size=500,
            num_epochs=4,
            lr=3e-3,
            gamma=0.9,
            lambda_=0.5,
            vf_clip_param=1000,
            use_kl_loss=False,
        )
        .debugging(seed=0)
        .build_algo()
    )
    done = 0
    while True:
        margin = margin_against_random(algorithm.get_module("shared"))
        print(f"{done} steps: margin against random {margin:+.1f}", flush=True)
        if done >= steps:
            break
        done = int(algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"])
    algorithm.save_to_path(Path("rllib_self_play").absolute())
    algorithm.stop()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
