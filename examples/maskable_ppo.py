"""Stock MaskablePPO against the greedy bot. Usage: python maskable_ppo.py [STEPS]"""

import sys

import gymnasium as gym
from sb3_contrib import MaskablePPO

env = gym.make("azul_env:Azul-v0", opponent="greedy", reward="margin")
model = MaskablePPO("MlpPolicy", env, verbose=1)
model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
model.save("maskable_ppo.zip")
