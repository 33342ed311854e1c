"""Workloads that any install can run, in processor time. It imports nothing from this folder.

Each line of standard input names a workload and its arguments, in JSON. The workload takes a turn,
and a line of standard output gives the work done and its seconds.
"""

import functools
import itertools
import json
import os
import queue
import random
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

Workload = Iterator[tuple[int, float]]
GAMES = 1024
TURN = 0.02  # seconds
_SETTLING_STEPS = 200  # after which the games are spread over all their stages


def vector(players: int, wall: str, options: dict[str, Any], games: int = GAMES) -> Workload:
    """On the public names alone. A step that only restarts a game is not counted as work."""
    import gymnasium

    envs = gymnasium.make_vec("azul_env:Azul-v0", games, num_players=players, wall=wall, **options)
    masks, rng = envs.reset(seed=0)[1]["action_mask"], np.random.default_rng(0)
    while True:
        actions, moves = _random_actions(masks, rng), masks.any(axis=1).sum()
        start = process_time()
        _observations, *_, infos = envs.step(actions)  # held, as a learner would hold them
        yield moves, process_time() - start
        masks = infos["action_mask"]


def single(options: dict[str, Any]) -> Workload:
    """The Gymnasium view, with its resets."""
    import gymnasium

    env, rng = gymnasium.make("azul_env:Azul-v0", **options), random.Random(0)
    for seed in itertools.count():
        moves, terminated, start = 0, False, process_time()
        _, info = env.reset(seed=seed)
        while not terminated:
            _, _, terminated, _, info = env.step(rng.choice(info["action_mask"].nonzero()[0]))
            moves += 1
        yield moves, process_time() - start


def aec() -> Workload:
    import azul_env

    env, rng = azul_env.env(), random.Random(0)
    for seed in itertools.count():
        moves, start = 0, process_time()
        env.reset(seed=seed)
        for _ in env.agent_iter():
            seen, _, terminated, *_ = env.last()
            env.step(None if terminated else rng.choice(seen["action_mask"].nonzero()[0]))
            moves += not terminated
        yield moves, process_time() - start


def playouts() -> Workload:
    import azul_env

    for seed in itertools.count():
        game, start = azul_env.Game(seed=seed), process_time()
        azul_env.playouts(game, 100, seed=seed)
        yield 100, process_time() - start


def game() -> Workload:
    """What a search asks of `Game` for each new node."""
    import azul_env

    rng = random.Random(0)
    for seed in itertools.count():
        node, moves, start = azul_env.Game(seed=seed), 0, process_time()
        while not node.is_over:
            node = node.copy()
            node.play(rng.choice(node.legal_moves()))
            moves += 1
        yield moves, process_time() - start


def moves(spec: str, players: int) -> Workload:
    """An agent's moves, each time in the same few positions from all through a game."""
    import azul_env

    agent, bot = azul_env.load_agent(spec, seed=0), azul_env.load_agent("greedy", seed=0)
    game, positions = azul_env.Game(players, seed=0), []
    while not game.is_over:
        positions.append(game.copy())
        game.play(bot.act(game))
    games = azul_env.Games.of(positions[::7] * (1 if "nodes" in spec else 20))
    while True:
        start = process_time()
        agent.act(games)
        yield len(games), process_time() - start


def training(preset: str) -> Workload:
    """A run's rollouts and updates, one at a time. The run waits on a thread between them."""
    from stable_baselines3.common.callbacks import BaseCallback

    import azul_training

    asked, answers = threading.Semaphore(0), queue.SimpleQueue()

    class Pause(BaseCallback):
        def _on_step(self) -> bool:
            return True

        def _on_rollout_start(self) -> None:
            answers.put((self.model.num_timesteps, process_time()))
            asked.acquire()

    def run(out: Path) -> None:
        endless = {"steps": 10**9, "checkpoints.every": 10**9}
        try:
            azul_training.train(preset, out, overrides=endless, progress=False, callback=Pause())
        finally:
            answers.put(None)  # so that after an error the worker fails, and does not wait

    with tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=run, args=[Path(folder, "run")], daemon=True).start()
        before, _ = answers.get()
        while True:
            start = process_time()
            asked.release()
            steps, end = answers.get()
            yield steps - before, end - start
            before = steps


def limit(players: int, wall: str) -> Workload:
    """Fills the memory of the observations and masks, of which a learner holds the last."""
    import azul_env

    games = azul_env.Games(GAMES, players, wall)
    pairs = [(games.observe().view(np.int8), games.action_masks()) for _ in range(2)]
    while True:
        for observations, masks in pairs:
            start = process_time()
            observations.fill(1)
            masks.fill(1)
            yield GAMES, process_time() - start


def search(players: int, wall: str) -> Workload:
    """What a search asks of `Games` for each new node."""
    import azul_env

    games = azul_env.Games(GAMES, players, wall, seed=0)
    fresh, masks, rng = games.copy(), games.action_masks(), np.random.default_rng(0)
    while True:
        actions = _random_actions(masks, rng)
        start = process_time()
        games = games.copy()
        games.play(actions)
        _observations, masks = games.observe(), games.action_masks()
        yield GAMES, process_time() - start
        ended = games.is_over
        games[ended] = fresh[ended]
        masks[ended] = games[ended].action_masks()


def pgx(name: str) -> Workload:
    """A step, with observations and masks. Unlike ours, its restarts are not timed."""
    import jax
    import pgx

    env, rng = pgx.make(name), np.random.default_rng(0)
    step, split = jax.jit(jax.vmap(env.step)), jax.jit(jax.vmap(lambda key: jax.random.split(key)))

    @jax.jit
    @jax.vmap
    def restart(state: Any, key: Any) -> Any:
        return jax.lax.cond(state.terminated, env.init, lambda _: state, key)

    keys = jax.random.split(jax.random.key(0), GAMES)
    state = jax.jit(jax.vmap(env.init))(keys)
    while True:
        keys, used = split(keys).T
        actions = jax.numpy.asarray(_random_actions(np.asarray(state.legal_action_mask), rng))
        jax.block_until_ready((state, actions, used))
        start = process_time()
        state = jax.block_until_ready(step(state, actions, used))
        yield GAMES, process_time() - start
        state = restart(state, used)


def _random_actions(masks: Any, rng: np.random.Generator) -> Any:
    priorities = _noise(2 * masks.size)[rng.integers(masks.size) :][: masks.size]
    return (masks * priorities.reshape(masks.shape)).argmax(axis=1)


@functools.cache
def _noise(size: int) -> Any:
    return np.random.default_rng(0).integers(1, 2**15, size, np.int16)


def serve() -> None:
    workloads: dict[str, Workload] = {}
    output = os.fdopen(os.dup(1), "w")  # while a run trains, standard output goes to standard error
    for line in sys.stdin:
        if line not in workloads:
            name, *arguments = json.loads(line)
            workloads[line] = globals()[name](*arguments)
            for _ in range(1 if name in ("moves", "training") else _SETTLING_STEPS):
                next(workloads[line])
        steps, deadline = [next(workloads[line])], process_time() + TURN
        while process_time() < deadline:
            steps.append(next(workloads[line]))
        print(*np.sum(steps, axis=0), file=output, flush=True)


if __name__ == "__main__":
    serve()
