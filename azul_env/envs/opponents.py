"""Who sits in the other seats: a pool of agents for each, from which every episode draws one."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import BatchAgent, Rows
from azul_env.agents.specs import batch_agent
from azul_env.compiled.jit import compiled
from azul_env.rules.rng import Stream, draw_below
from azul_env.rules.setting import MAX_PLAYERS, Setting
from azul_env.support.errors import AzulError, quote

Pool = dict[BatchAgent, float]  # each agent's weight
Lineup = tuple[Pool, ...]  # for each seat after the caller's; none if the caller plays them all

CALLER = 0  # in the place of an opponent's number
_TICKETS = 1 << 30  # a pool's members hold them in proportion to their weights
_MEMBER = np.dtype([("number", np.int64), ("tickets_end", np.int64)])


def checked_lineup(opponent: object, setting: Setting) -> Lineup:
    """From an agent or a pool for all the other seats, or a list with one for each."""
    others = setting.num_players - 1
    if not isinstance(opponent, list | tuple):
        return (_checked_pool(opponent, setting),) * others
    if len(opponent) != others:
        raise AzulError(
            f"With {others + 1} players, give one opponent or a list of {others}, "
            f"not of {len(opponent)}."
        )
    return tuple(_checked_pool(each, setting) for each in opponent)


def _checked_pool(given: Any, setting: Setting) -> Pool:
    is_pool = isinstance(given, Mapping) and not callable(getattr(given, "act", given))
    pool: Pool = {}
    for member, weight in given.items() if is_pool else [(given, 1)]:
        agent = batch_agent(member).in_env()
        agent.check(setting)
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise AzulError(f"The weight of {agent.name} must be 0 or more, not {quote(weight)}.")
        if weight:
            pool[agent] = float(weight)
    if not pool:
        raise AzulError("A pool needs an opponent whose weight is above 0.")
    return pool


class Roster:
    """A batch's opponents. An episode's record holds the numbers of its lineup and its agents."""

    def __init__(self, agents: Sequence[BatchAgent] = (), lineups: Sequence[Lineup] = ()) -> None:
        self.agents, self.lineups = list(agents), list(lineups)  # numbered from 1, and from 0
        self.pools = self._as_table()

    def assigning(self, lineup: Lineup, episodes: NDArray[np.void], rows: Rows) -> "Roster":
        """A roster in which these rows have this lineup. It renumbers `episodes` to match.

        It forgets the agents that are in no game and no pool, such as a learner's old snapshots.
        """
        episodes["lineup"][rows], known = len(self.lineups), [*self.lineups, lineup]
        used, episodes["lineup"] = np.unique(episodes["lineup"], return_inverse=True)
        lineups = [known[number] for number in used]
        seated = np.union1d([CALLER], episodes["opponents"])
        episodes["opponents"] = np.searchsorted(seated, episodes["opponents"])
        agents = [self.agents[number - 1] for number in seated[1:]]
        agents += [agent for pools in lineups for pool in pools for agent in pool]
        return Roster(list(dict.fromkeys(agents)), lineups)

    def as_argument(self, number: int) -> Any:
        """A lineup in the simplest form that an env takes as its `opponent`."""
        seats = [dict(pool) if len(pool) > 1 else next(iter(pool)) for pool in self.lineups[number]]
        return seats if any(each != seats[0] for each in seats) else next(iter(seats), None)

    def _as_table(self) -> NDArray[np.void]:
        """(lineups, MAX_PLAYERS, members): the pool of the seat so many after the caller's."""
        size = max((len(pool) for lineup in self.lineups for pool in lineup), default=1)
        table = np.zeros((len(self.lineups), MAX_PLAYERS, size), _MEMBER)
        table["number"], table["tickets_end"] = CALLER, _TICKETS
        numbers = {agent: number for number, agent in enumerate(self.agents, 1)}
        for pools, lineup in zip(table, self.lineups, strict=True):
            for members, pool in zip(pools[1:], lineup, strict=False):
                ends = np.cumsum(np.divide(list(pool.values()), max(pool.values())))
                members["number"][: len(pool)] = [numbers[agent] for agent in pool]
                members["tickets_end"][: len(pool)] = ends / ends[-1] * _TICKETS
        return table


@compiled
def draw_opponent(members: NDArray[np.void], stream: Stream) -> tuple[Stream, int]:
    """The number of one of a pool's members, given its row of `Roster.pools`."""
    stream, ticket = draw_below(stream, _TICKETS)
    holder = 0
    while members[holder]["tickets_end"] <= ticket:
        holder += 1
    return stream, members[holder]["number"]
