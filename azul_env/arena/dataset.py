"""An agent's games against itself, as arrays with a row for each move."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import BatchAgent
from azul_env.arena.entrants import Entrant, isolating_user_code
from azul_env.encoding.games import Games, states_in
from azul_env.parallel.workers import Results, Workers, in_order
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import MAX_PLAYERS, Setting
from azul_env.support.npz import Piece

Arrays = dict[str, NDArray[Any]]

_GAMES_PER_TASK = 64  # for fast agents; slow ones get one, to spread well and to stop soon


class Dataset(NamedTuple):
    setting: Setting
    seed: int
    explore: float  # the probability that a move is drawn from all legal ones

    def play(self, entrant: Entrant, games: int, workers: Workers) -> Results[dict[str, Piece]]:
        """Yield the number of games so far and the latest ones' rows, the same on any workers."""
        size, sent = 1 if entrant.agent.slow else _GAMES_PER_TASK, entrant.send_to(workers)
        edges = itertools.pairwise(itertools.chain(range(0, games, size), [games]))
        tasks = (_Task(self, sent, range(*each)) for each in edges)
        for number, pieces in in_order(workers.map(_play_task, tasks)):
            yield min((number + 1) * size, games), pieces

    def metadata(self, entrant: Entrant, games: int) -> dict[str, Any]:
        return {
            "format": "azul-dataset",
            "version": 1,
            "env_id": "Azul-v0",
            **self.setting._asdict(),
            "agent": entrant.name,
            "weights": entrant.agent.weights_hash(self.setting),
            "values": entrant.agent.analysis,
            "games": games,
            "seed": self.seed,
            "explore": self.explore,
        }


class _Task(NamedTuple):
    dataset: Dataset
    entrant: Callable[[], Entrant]
    numbers: range


def _play_task(task: _Task) -> dict[str, Piece]:
    (setting, seed, explore), entrant, numbers = task.dataset, task.entrant(), task.numbers
    games = Games(len(numbers), *setting, seed=derive_seed(seed, "dataset") + numbers.start)
    task_seed = derive_seed(seed, "dataset", numbers.start)
    with isolating_user_code([entrant], task_seed):
        turns = list(_turns(entrant.agent, games, explore, np.random.default_rng(task_seed)))

    arrays = {name: np.concatenate([turn[name] for turn in turns]) for name in turns[0]}
    rows, movers, players = arrays["games"], arrays["players"], np.arange(setting.num_players)
    shares = games.winners / games.winners.sum(1, keepdims=True)
    arrays["results"] = shares[rows, movers].astype(np.float32)
    arrays["scores"] = games.scores[rows[:, None], (movers[:, None] + players) % len(players)]
    arrays["games"] = rows + numbers.start
    by_game = np.argsort(rows, kind="stable")
    return {name: Piece.of(array[by_game]) for name, array in arrays.items()}


def _turns(
    agent: BatchAgent, games: Games, explore: float, rng: np.random.Generator
) -> Iterator[Arrays]:
    """Play the games to their end. Yields the rows of each step."""
    streams = rng.integers(2**64, size=(len(games), MAX_PLAYERS), dtype=np.uint64)
    while len(rows := np.flatnonzero(~games.is_over)):
        playing, actions = games[rows], np.zeros(len(games), np.int64)
        agent.choose(states_in(games), rows, streams, actions)
        masks, choices = playing.action_masks(), actions[rows]
        drawn = (masks.cumsum(1) > rng.integers(masks.sum(1))[:, None]).argmax(1)
        actions[rows] = np.where(rng.random(len(rows)) < explore, drawn, choices)
        yield {
            "observations": playing.observe(),
            "masks": masks,
            "actions": actions[rows],
            "choices": choices,
            **({"values": agent.analyse_each(states_in(playing))} if agent.analysis else {}),
            "players": playing.current_player,
            "games": rows,
        }
        games.play(actions)
