"""Stock MaskablePPO that learns from the win alone, by playing its own snapshots.

Usage: python maskable_ppo_self_play.py [STEPS] [SEED]
"""

import sys

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import azul_env
from azul_training import AfterstatePolicy, SelfPlay, make_vec_env


def main(steps=150_000, seed=0):
    torch.set_num_threads(1)  # the tensors are small
    model = MaskablePPO(
        AfterstatePolicy,
        make_vec_env(256, reward="win"),
        n_steps=16,
        batch_size=256,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.8,
        ent_coef=0.01,
        vf_coef=5,
        learning_rate=LinearSchedule(4e-3, 0, end_fraction=1),
        seed=seed,
    )
    model.learn(steps, SelfPlay())  # an equal opponent loses half of the games, so wins do come
    model.save("maskable_ppo.zip")
    print(azul_env.evaluate(model, vs="greedy", games=1000))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
