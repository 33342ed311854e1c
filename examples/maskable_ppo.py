"""Stock MaskablePPO with a policy made for Azul, and settings that suit it.

Usage: python maskable_ppo.py [STEPS] [--policy afterstate] [--players 3] [--wall grey] [--seed 1]
"""

import argparse

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import azul_env
from azul_training import AfterstatePolicy, BoardPolicy, make_vec_env

POLICIES = {"board": (BoardPolicy, 400_000), "afterstate": (AfterstatePolicy, 300_000)}

parser = argparse.ArgumentParser()
parser.add_argument("steps", type=int, nargs="?")
parser.add_argument("--policy", choices=POLICIES, default="board")
parser.add_argument("--players", type=int, default=2)
parser.add_argument("--wall", default="coloured")
parser.add_argument("--seed", type=int, default=0)
asked = parser.parse_args()
policy, steps = POLICIES[asked.policy]

torch.set_num_threads(1)  # the tensors are small
torch.set_flush_denormal(True)  # unlikely moves have tiny gradients, which are slow otherwise

# A beginner never beats a bot, so a reward for the win alone would teach it nothing.
# The margin tells at once what each move has earned.
reward = {"margin": 0.1, "win": 0.5}
envs = make_vec_env(
    256, num_players=asked.players, wall=asked.wall, opponent="heuristic", reward=reward
)
model = MaskablePPO(
    policy,
    envs,
    n_steps=16,
    batch_size=256,
    n_epochs=2,
    gamma=1.0,
    gae_lambda=0.5,
    ent_coef=0.01,
    vf_coef=5,
    learning_rate=LinearSchedule(4e-3, 0, end_fraction=1),
    seed=asked.seed,
)
model.learn(asked.steps or steps)
model.save("maskable_ppo.zip")
print(azul_env.evaluate(model, vs=["greedy", "heuristic"], games=1000))
