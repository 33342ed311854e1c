"""Examples for the value network: made by the search's self-play, and kept on disk."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from azul_env.agents.checkpoint import Checkpoint
from azul_env.agents.protocol import Actions, Rows, Streams, open_streams
from azul_env.agents.search_bot import EXPERT_SETTING, ExpertBot, SearchBot
from azul_env.arena.entrants import Entrant, isolating_user_code
from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import wide
from azul_env.encoding.value_facts import MOST_FACTS, NOTHING, NUM_FACTS, list_facts
from azul_env.rules.dealing import deal, start_game
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS, MAX_PLAYERS
from azul_env.rules.state import PLAYING, States, empty_table, is_over
from azul_env.rules.turn import play_until_deal
from azul_env.search.values import POINT, final_lead, split_value
from azul_env.support.atomic import write_atomically
from azul_env.support.errors import AzulError, quote
from azul_training.expert.config import Stage


class Examples(NamedTuple):
    facts: NDArray[np.int16]  # (positions, 2, MOST_FACTS): the mover's board, then the other
    targets: NDArray[np.float32]  # (positions,): the points to add to the mover's projected lead


class Shard(NamedTuple):
    """Some games to play. `champion` gives None before there is a network."""

    seed: int
    games: int
    stage: Stage
    champion: Callable[[], Checkpoint | None]
    explorers: Mapping[str, Callable[[], Entrant]]  # by spec


class _Ply(NamedTuple):
    """One turn of all unfinished games. A deal is a turn too, as the search judges its eve."""

    rows: Rows
    facts: NDArray[np.int32]
    leads: NDArray[np.float64]  # the mover's projected lead
    signs: NDArray[np.int64]  # 1 if the mover is in seat 0, else -1
    values: NDArray[np.float64]  # the search's, for seat 0
    lambdas: NDArray[np.float64]  # the share of the target that comes from the next turn's


def searcher(network: Checkpoint | None, nodes: int) -> SearchBot:
    return ExpertBot(checkpoint=network, nodes=nodes) if network else SearchBot(nodes=nodes)


def play_games(shard: Shard) -> Examples:
    chance, stage = np.random.default_rng(shard.seed), shard.stage
    bot = searcher(shard.champion(), stage.nodes)
    explorers = [(shard.explorers[spec](), share) for spec, share in stage.explorers.items()]
    states = empty_table(EXPERT_SETTING, DEFAULT_MAX_ROUNDS).repeat(shard.games)
    streams = np.empty((shard.games, MAX_PLAYERS), np.uint64)
    _start(states, streams, chance.integers(2**63, size=shard.games, dtype=np.uint64))
    plies, results = [], np.zeros(shard.games)
    actions = np.zeros(shard.games, np.int64)
    with isolating_user_code([entrant for entrant, _ in explorers], shard.seed):
        while len(rows := np.flatnonzero(states["end_reason"] == PLAYING)):
            ply = _study(states, rows, bot, stage.td_lambda, actions)
            drawn = np.where(states["on_table"][rows] > 0, chance.random(len(rows)), np.inf)
            for entrant, share in explorers:
                chosen, best = np.flatnonzero((drawn >= 0) & (drawn < share)), actions[rows]
                entrant.agent.choose(states, rows[chosen], streams, actions)
                ply.lambdas[actions[rows] != best] = 0  # what follows says nothing of best play
                drawn -= share
            plies.append(ply)
            _advance(states, rows, actions, results)
    return _examples(plies, results)


def _study(states: States, rows: Rows, bot: SearchBot, td_lambda: float, actions: Actions) -> _Ply:
    facts, leads = np.full((len(rows), 2, MOST_FACTS), NOTHING, np.int32), np.empty(len(rows))
    _describe(states, rows, facts, leads)
    signs, values = 1 - 2 * states["to_move"][rows].astype(np.int64), np.zeros(len(rows))
    drafting = states["on_table"][rows] > 0
    for index, row in zip(np.flatnonzero(drafting), rows[drafting].tolist(), strict=True):
        found = bot.search(states[row : row + 1])
        actions[row], values[index] = found["actions"][0], split_value(found["values"][0])[1]
    return _Ply(rows, facts, leads, signs, signs * values, np.where(drafting, td_lambda, 1.0))


def _examples(plies: list[_Ply], results: NDArray[np.float64]) -> Examples:
    """Work back from the results, blending in the search's value at each move."""
    ahead, targets = results.copy(), []
    for ply in reversed(plies):
        ahead[ply.rows] = ply.lambdas * ahead[ply.rows] + (1 - ply.lambdas) * ply.values
        targets.append(ply.signs * ahead[ply.rows] - ply.leads)
    facts = np.concatenate([ply.facts for ply in reversed(plies)])
    return Examples(facts.astype(np.int16), np.concatenate(targets).astype(np.float32))


@kernel
def _start(states: States, streams: Streams, seeds: NDArray[np.uint64]) -> None:
    for row in range(len(states)):
        start_game(states[row], seeds[row])
        open_streams(seeds[row], streams[row])


@kernel
def _describe(
    states: States, rows: Rows, facts: NDArray[np.int32], leads: NDArray[np.float64]
) -> None:
    for index, row in enumerate(rows):
        leads[index] = list_facts(states[row], facts[index, 0], facts[index, 1])[2]


@kernel
def _advance(states: States, rows: Rows, actions: Actions, results: NDArray[np.float64]) -> None:
    for row in rows:
        if states[row]["on_table"]:
            play_until_deal(states[row], actions[row])
        else:
            deal(states[row])
        if is_over(states[row]):
            results[row] = final_lead(states[row], wide(0)) / POINT


class Archive:
    """The examples of a run on disk, in shards, so that a stop loses few games."""

    def __init__(self, run: Path) -> None:
        self._folder = run / "examples"

    def has(self, generation: int, shard: int) -> bool:
        return self._path(generation, shard).exists()

    def add(self, generation: int, shard: int, examples: Examples) -> None:
        write_atomically(self._path(generation, shard), safetensors.numpy.save(examples._asdict()))

    def read(self, generations: Iterable[int]) -> Examples:
        folders = (self._path(generation, 0).parent for generation in generations)
        shards = [_read(path) for each in folders for path in sorted(each.glob("*.safetensors"))]
        return Examples(*map(np.concatenate, zip(*shards, strict=True)))

    def drop_before(self, generation: int) -> None:
        for old in range(1, generation):
            shutil.rmtree(self._path(old, 0).parent, ignore_errors=True)

    def _path(self, generation: int, shard: int) -> Path:
        return self._folder / f"{generation:04d}" / f"{shard:06d}.safetensors"


def _read(path: Path) -> Examples:
    try:
        facts, targets = examples = Examples(**safetensors.numpy.load(path.read_bytes()))
        is_whole = facts.dtype == np.int16 and facts.shape == (len(targets), 2, MOST_FACTS)
        if is_whole and 0 <= facts.min() <= facts.max() < NUM_FACTS:
            return examples
    except (safetensors.SafetensorError, TypeError, ValueError):
        pass
    raise AzulError(f"{quote(str(path))} is damaged. Remove it to go on.")
