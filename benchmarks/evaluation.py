"""What `evaluate` costs for a `policy_agent`, beside a bare loop over the vector env.

python benchmarks/evaluation.py
"""

import itertools
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import torch

import azul_env

Policy = Callable[[Any, Any], Any]
GAMES = 1000


def first_legal(observations: Any, masks: Any) -> Any:
    return masks.argmax(axis=1)


def mlp(width: int) -> Policy:
    sizes, layers = (len(azul_env.observe(azul_env.Game())), width, width, 180), []
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU()]
    network = torch.nn.Sequential(*layers[:-1])

    @torch.no_grad()
    def policy(observations: Any, masks: Any) -> Any:
        logits = network(torch.from_numpy(observations))
        return logits.masked_fill(torch.from_numpy(masks) == 0, -torch.inf).argmax(1).numpy()

    return policy


def bare_loop(policy: Policy) -> None:
    envs = gymnasium.make_vec("Azul-v0", GAMES, opponent="greedy")
    (observations, infos), ended = envs.reset(seed=0), 0
    while ended < GAMES:
        observations, _, terminated, _, infos = envs.step(
            policy(observations, infos["action_mask"])
        )
        ended += terminated.sum()


def evaluation(policy: Policy) -> None:
    azul_env.evaluate(azul_env.policy_agent(policy), "greedy", GAMES, progress=False)


def seconds(work: Callable[[Policy], None], policy: Policy) -> float:
    start = time.process_time()
    work(policy)
    return time.process_time() - start


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    policies = {"no network": first_legal, "2 x 64": mlp(64), "2 x 256": mlp(256)}
    for name, policy in policies.items():
        times = [(seconds(bare_loop, policy), seconds(evaluation, policy)) for _ in range(7)]
        bare, ours = map(min, zip(*times, strict=True))
        print(f"{name}: loop {bare:.3f} s, evaluate {ours:.3f} s, ratio {ours / bare:.2f}")
