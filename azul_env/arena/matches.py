"""Matches: one agent against another that fills all the other seats."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from azul_env.agents.protocol import AgentError
from azul_env.arena.chunks import Chunk, Failure, Log, play_chunk
from azul_env.arena.entrants import Entrant, enter
from azul_env.arena.tally import Tally
from azul_env.parallel.workers import Workers
from azul_env.replay.replay import Replay
from azul_env.rules.chance import derive_seed
from azul_env.rules.setting import Setting
from azul_env.support.errors import whole_number
from azul_env.support.signals import uninterrupted

_DEALS_PER_CHUNK = 128  # for fast agents; slow ones get one, to spread well and to stop soon
_MOST_GAMES = 10**12


class Match(NamedTuple):
    agent: Entrant
    opponent: Entrant
    setting: Setting
    deals: int
    seed: int

    @classmethod
    def checked(
        cls, agent: Entrant, opponent: Entrant, setting: Setting, games: int, seed: int
    ) -> "Match":
        """`games` is rounded up to whole deals."""
        agent.agent.check(setting)
        opponent.agent.check(setting)
        games = whole_number("The number of games", games, 1, _MOST_GAMES)
        return cls(agent, opponent, setting, -(-games // setting.num_players), seed)

    @property
    def games(self) -> int:
        return self.deals * self.setting.num_players


class Series:
    """Some matches and their results so far, which are whole whenever `play` stops."""

    def __init__(self, matches: Sequence[Match], *, replays: int = 0) -> None:
        """`replays` is how many of each match's first games to keep."""
        self.matches = matches
        self.tallies = [Tally.empty(match.setting.num_players) for match in matches]
        self.games, self.planned_games = 0, sum(match.games for match in matches)
        self.failure: Failure | None = None
        self._kept = replays
        self._running: dict[int, Chunk] = {}
        self._logs: dict[int, tuple[Chunk, Log]] = {}

    @property
    def is_complete(self) -> bool:
        return self.games == self.planned_games

    def play(self, workers: Workers, report: Callable[[Match, Tally], None] | None = None) -> None:
        """Play until the end or the first `failure`. `report` hears of each advance."""
        chunks = (self._running.setdefault(*each) for each in enumerate(self._chunks(workers)))
        with contextlib.closing(workers.map(play_chunk, chunks)) as results:
            for number, result in results:
                chunk = self._running.pop(number)
                if isinstance(result, Failure):
                    self.failure = result
                    return
                with uninterrupted():
                    self.tallies[chunk.match] = self.tallies[chunk.match].plus(result.tally)
                    self.games += result.tally.games
                    if result.log is not None:
                        self._logs[number] = chunk, result.log
                if report:
                    report(self.matches[chunk.match], self.tallies[chunk.match])

    def played(self) -> list[tuple[Match, Tally]]:
        """The matches of which some games are finished."""
        return [each for each in zip(self.matches, self.tallies, strict=True) if each[1].deals]

    def take_replays(self, *, in_turn: bool = False) -> Iterator[Replay]:
        """The kept games, match by match and deal by deal, each given once.

        `in_turn` holds back those that are ahead of a game that is still being played.
        """
        for number in sorted(self._logs):
            if in_turn and number > min(self._running, default=number):
                return
            chunk, log = self._logs.pop(number)
            earlier = chunk.deals.start * chunk.setting.num_players
            yield from itertools.starmap(chunk.replay, enumerate(log[: self._kept - earlier]))

    def _chunks(self, workers: Workers) -> Iterator[Chunk]:
        entrants = {each for match in self.matches for each in (match.agent, match.opponent)}
        sent = {entrant: entrant.send_to(workers) for entrant in entrants}
        for index, (agent, opponent, setting, deals, seed) in enumerate(self.matches):
            size = 1 if agent.agent.slow or opponent.agent.slow else _DEALS_PER_CHUNK
            for start in range(0, deals, size):
                yield Chunk(
                    match=index,
                    sides=(sent[agent], sent[opponent]),
                    names=(agent.name, opponent.name),
                    setting=setting,
                    seed=seed,
                    deals=range(start, min(start + size, deals)),
                    logged=start * setting.num_players < self._kept,
                )


def play_match(
    agent: Any,
    opponent: Any,
    setting: Setting,
    *,
    games: int,
    seed: int,
    domain: str,
    replays: int = 0,
    workers: Workers | None = None,
    allow_code: bool = False,
) -> tuple[Tally, list[Replay]]:
    """Play one match of specs or agents. Returns its totals and its first `replays` games.

    Each `domain`, such as "eval", "best" or "tuning", has deals of its own for a seed.
    """
    sides = [enter(each, allow_code=allow_code) for each in (agent, opponent)]
    match = Match.checked(sides[0], sides[1], setting, games, derive_seed(seed, domain))
    series = Series([match], replays=replays)
    series.play(workers or Workers())
    if series.failure:
        raise AgentError(series.failure.message)
    return series.tallies[0], list(series.take_replays())
