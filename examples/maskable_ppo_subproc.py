"""MaskablePPO with a process for each game. Usage: python maskable_ppo_subproc.py [STEPS]"""

import sys

import gymnasium as gym
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from azul_training import BoardPolicy


def make_env() -> gym.Env:
    # A beginner never beats greedy, so the default reward, "win", would teach it nothing.
    return gym.make("azul_env:Azul-v0", opponent="greedy", reward="margin")


if __name__ == "__main__":
    envs = make_vec_env(make_env, n_envs=2, vec_env_cls=SubprocVecEnv)
    model = MaskablePPO(BoardPolicy, envs, n_steps=1024, verbose=1)
    model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
    model.save("maskable_ppo.zip")
    envs.close()
