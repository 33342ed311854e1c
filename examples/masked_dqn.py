"""A masked double DQN on `BoardNetwork`, against `greedy`.

Usage: python masked_dqn.py [STEPS] [SEED]

The network's value serves as a duelling DQN's V, and its logits as the advantages.
"""

import copy
import sys

import gymnasium as gym
import torch
from torch.nn.functional import smooth_l1_loss

import azul_env
from azul_training import BoardNetwork

GAMES = 128  # played at once; each step of them all is followed by one gradient step
MINIBATCH, MEMORY = 256, 400  # the memory holds so many steps of all games
LEARNING_RATE, GAMMA, EXPLORE, TARGET_EVERY = 2e-3, 0.9, 0.05, 20
REWARD = {"margin": 0.1, "win": 0.5}  # a beginner never wins, so a win alone would teach nothing


def q_values(network, observations, masks):
    """(games, actions). An illegal action's is far below any other."""
    logits, values = network(observations, masks)
    return values[:, None] + 0.2 * (logits - logits.amax(1, keepdim=True))


def choose(network, observations, masks):
    with torch.no_grad():
        best = network(observations, masks)[0].argmax(1)
    any_legal = (torch.rand(masks.shape) * masks).argmax(1)
    return torch.where(torch.rand(len(best)) < EXPLORE, any_legal, best)


def loss_of(network, target, seen, masks, actions, rewards, ended, next_seen, next_masks):
    with torch.no_grad():
        best = network(next_seen, next_masks)[0].argmax(1, keepdim=True)
        ahead = q_values(target, next_seen, next_masks).gather(1, best)[:, 0]
    forecast = q_values(network, seen, masks).gather(1, actions[:, None])[:, 0]
    return smooth_l1_loss(forecast, rewards + GAMMA * ~ended * ahead)


def train(steps, seed):
    torch.manual_seed(seed)
    network = BoardNetwork()
    target, optimiser = copy.deepcopy(network), torch.optim.Adam(network.parameters(), fused=True)
    envs = gym.make_vec("Azul-v0", GAMES, reward=REWARD, autoreset_mode="same_step")
    observations, infos = envs.reset(seed=seed * GAMES)
    now, memory = (torch.tensor(observations), torch.tensor(infos["action_mask"])), []
    for turn in range(turns := steps // GAMES):
        actions = choose(network, *now)
        observations, rewards, ended, _, infos = envs.step(actions.numpy())
        after = torch.tensor(observations), torch.tensor(infos["action_mask"])
        step = *now, actions, torch.tensor(rewards).float(), torch.tensor(ended), *after
        memory = memory or [each.new_empty(MEMORY, *each.shape) for each in step]
        for column, each in zip(memory, step, strict=True):
            column[turn % MEMORY] = each
        now = after

        rows = torch.randint(min(turn + 1, MEMORY) * GAMES, (MINIBATCH,))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - turn / turns)
        optimiser.zero_grad()
        loss_of(network, target, *(column.flatten(0, 1)[rows] for column in memory)).backward()
        optimiser.step()
        if turn % TARGET_EVERY == 0:
            target.load_state_dict(network.state_dict())
    return network


def main(steps=150_000, seed=0):
    torch.set_num_threads(1)  # the tensors are small
    network = train(steps, seed)
    agent = azul_env.policy_agent(lambda *batch: network(*map(torch.tensor, batch))[0], name="DQN")
    print(azul_env.evaluate(agent, vs="greedy", games=1000))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
