"""MaskablePPO by self-play, through the PettingZoo env. Usage: python maskable_ppo_aec.py [STEPS]

SB3 learns one agent's steps, so a wrapper shows it one seat and plays the others with the same
model. maskable_ppo_self_play.py does the like on many games at once, far faster.
"""

import sys

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO

import azul_env
from azul_training import BoardPolicy


class OneSeat(gym.Env):
    def __init__(self, aec):
        self.aec, self.model = aec, None
        self.observation_space = aec.observation_space("player_0")["observation"]
        self.action_space = aec.action_space("player_0")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.aec.reset(seed=seed, options=options)
        self.learner = str(self.np_random.choice(self.aec.possible_agents))
        observation, *_, info = self.play_the_others()
        return observation, info

    def step(self, action):
        self.aec.step(action)
        return self.play_the_others()

    def action_masks(self):
        return self.aec.observe(self.learner)["action_mask"]

    def play_the_others(self):
        """Returns what the learner has seen and earned by its next turn."""
        while True:
            seen, reward, terminated, truncated, info = self.aec.last()
            if self.aec.agent_selection == self.learner:
                return seen["observation"], reward, terminated, truncated, dict(info)
            self.aec.step(None if terminated else self.choose(seen))

    def choose(self, seen):
        return self.model.predict(seen["observation"], action_masks=seen["action_mask"])[0]


torch.set_num_threads(1)  # the tensors are small
env = OneSeat(azul_env.env(reward={"margin": 0.1}))  # it tells at once what each move has earned
env.model = MaskablePPO(
    BoardPolicy, env, n_steps=512, n_epochs=2, learning_rate=2e-3, gamma=0.9, gae_lambda=0.5, seed=0
)
env.model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 25_000)
env.model.save("maskable_ppo.zip")
print(azul_env.evaluate(env.model, vs="greedy", games=1000))
