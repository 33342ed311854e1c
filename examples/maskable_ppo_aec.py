"""MaskablePPO by self-play, through the PettingZoo env. Usage: python maskable_ppo_aec.py [STEPS]

SB3 learns one agent's steps, so a wrapper shows it one seat and plays the others with the same
model. `azul train` does self-play on the batched equivalent of this env, far faster.
"""

import sys

import gymnasium as gym
from sb3_contrib import MaskablePPO

import azul_env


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


env = OneSeat(azul_env.env(num_players=2, reward="margin"))
env.model = MaskablePPO("MlpPolicy", env, verbose=1)
env.model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
env.model.save("maskable_ppo.zip")
