"""RLlib's PPO by self-play on the PettingZoo env, with one `BoardNetwork` for every seat.

Usage: python rllib_self_play.py [STEPS] [ENV_RUNNERS], with a Ray cluster running.
"""

import sys
from pathlib import Path

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env

import azul_env
from azul_training import BoardNetwork

REWARD = {"margin": 0.1, "win": 0.5}  # the margin tells at once what each move has earned


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """The adapter: RLlib's default modules take neither a dict observation nor a mask."""

    def setup(self):
        self.network = BoardNetwork(num_players=2)

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        logits, values = self.network(seen["observation"], seen["action_mask"])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: values}

    def compute_values(self, batch, embeddings=None):
        return self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings


def make_env(config):
    return PettingZooEnv(azul_env.env(num_players=2, reward=REWARD, illegal="raise"))


def main(steps=100_000, env_runners=1):
    ray.init("auto")  # joins the cluster at RAY_ADDRESS, or the one running on this machine
    register_env("azul", make_env)
    algorithm = (
        PPOConfig()
        .environment("azul", disable_env_checking=True)  # the check plays moves without the mask
        .env_runners(
            num_env_runners=env_runners,
            num_envs_per_env_runner=16,
            batch_mode="complete_episodes",
            sample_timeout_s=600,  # on a new machine, the first sample includes compiling the game
        )
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(
            train_batch_size_per_learner=2000,
            minibatch_size=250,
            num_epochs=3,
            lr=[[0, 3e-3], [steps, 3e-4]],
            gamma=0.9,
            lambda_=0.5,
            entropy_coeff=0.01,
            grad_clip=1.0,
            use_kl_loss=False,
        )
        .debugging(seed=0)
        .build_algo()
    )
    done = 0
    while done < steps:
        done = int(algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"])
        print(f"{done:,} steps", flush=True)
    network = algorithm.get_module("shared").network
    algorithm.save_to_path(Path("rllib_self_play").absolute())
    algorithm.stop()

    agent = azul_env.policy_agent(lambda *batch: network(*map(torch.tensor, batch))[0], name="PPO")
    print(azul_env.evaluate(agent, vs="greedy", games=1000))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
