"""Who meets whom in a tournament of three or four players."""

import itertools
import math
from collections import Counter

import numpy as np

Lineup = tuple[int, ...]  # agents, in their order round a table


def balanced_tables(agents: int, players: int, games: int) -> Counter[Lineup]:
    """How many deals each table plays, so that two agents meet in about `games` games.

    All agents play equally often. Each seat goes to the agent that has met those at the table
    least, and the order is that in which they have followed each other least: in Azul, a player
    gains from what the one before leaves.
    """
    deals = math.ceil(games / players * math.comb(agents, 2) / math.comb(players, 2))
    deals += -deals % (agents // math.gcd(agents, players))
    met, followed = np.zeros((2, agents, agents), int)  # the diagonal of `met` counts deals
    tables: Counter[Lineup] = Counter()
    rng = np.random.default_rng(0)  # ties that are broken in one order fall into a short cycle
    for _ in range(deals):
        table: list[int] = []
        for _ in range(players):
            order = np.lexsort((rng.random(agents), met[table].sum(axis=0), met.diagonal()))
            table.append(next(agent for agent in order.tolist() if agent not in table))
        first, *others = sorted(table)
        lineups = [(first, *rest) for rest in itertools.permutations(others)]
        lineup = min(lineups, key=lambda each: followed[_neighbours(each)].sum())
        met[np.ix_(table, table)] += 1
        followed[_neighbours(lineup)] += 1
        tables[lineup] += 1
    return tables


def _neighbours(lineup: Lineup) -> tuple[Lineup, Lineup]:
    """Each agent, and the one after it."""
    return lineup, lineup[1:] + lineup[:1]
