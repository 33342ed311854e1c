"""Matches: one agent against another that fills all the other seats, or a table of several."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from azul_env.agents.protocol import AgentError
from azul_env.arena.chunks import Chunk, Failure, Played, play_chunk
from azul_env.arena.entrants import Entrant, enter
from azul_env.arena.ratings import Places
from azul_env.arena.referee import NO_REFEREE, Referee
from azul_env.arena.seeds import Scores
from azul_env.arena.sprt import Sprt
from azul_env.arena.tally import SOLE_WIN, Tally
from azul_env.parallel.workers import Workers, in_order
from azul_env.replay.replay import Replay
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.signals import uninterrupted

_DEALS_PER_CHUNK = 128  # for fast agents; slow ones get one, to spread well and to stop soon
_DEALS_PER_CALL = 512  # the same for a user's policy, each call of which has a cost of its own
_DEALS_PER_LOOK = 16  # the same, under a sequential test
_MOST_GAMES = 10**12


class Match(NamedTuple):
    sides: tuple[Entrant, ...]  # two, or one for each seat
    setting: Setting
    deals: int
    seed: int
    sprt: Sprt | None = None  # ends the match as soon as it decides

    @classmethod
    def checked(
        cls,
        sides: Sequence[Entrant],
        setting: Setting,
        games: int,
        seed: int,
        sprt: Sprt | None = None,
    ) -> "Match":
        """`games` is rounded up to whole deals."""
        if sprt and setting.num_players != 2:
            raise AzulError(f"The sequential test is of Elo, so it needs 2 players, not {setting}.")
        for side in sides:
            side.agent.check(setting)
        return cls(
            tuple(sides), setting, -(-checked_games(games) // setting.num_players), seed, sprt
        )

    @property
    def agent(self) -> Entrant:
        return self.sides[0]

    @property
    def opponent(self) -> Entrant:
        return self.sides[1]

    @property
    def games(self) -> int:
        return self.deals * self.setting.num_players

    @property
    def deals_per_chunk(self) -> int:
        if any(side.agent.slow for side in self.sides):
            return 1
        if self.sprt:
            return _DEALS_PER_LOOK
        is_users = any(side.is_users for side in self.sides)
        return _DEALS_PER_CALL if is_users else _DEALS_PER_CHUNK

    def is_over(self, tally: Tally) -> bool:
        return tally.deals == self.deals or bool(self.sprt and self.sprt.accepted(tally.pairs))


def checked_games(games: int) -> int:
    return whole_number("The number of games", games, 1, _MOST_GAMES)


class Faults(NamedTuple):
    """One entrant's faults of one kind."""

    games: int
    when: tuple[int, int]  # the chunk and the row of the first
    first: Failure


class Series:
    """Some matches and their results so far, which are whole whenever `play` stops."""

    def __init__(
        self,
        matches: Sequence[Match],
        *,
        replays: int = 0,
        keeps_deals: bool = False,
        referee: Referee = NO_REFEREE,
    ) -> None:
        """`replays` is how many of each match's first games to keep."""
        self.matches, self.referee = matches, referee
        self.entrants = list(dict.fromkeys(side for match in matches for side in match.sides))
        self.tallies = [
            Tally.empty(match.setting.num_players, len(match.sides)) for match in matches
        ]
        self._is_tested = any(match.sprt for match in matches)
        self.games = 0
        self.planned_games = None if self._is_tested else sum(match.games for match in matches)
        self.failure: Failure | None = None
        self.faults: dict[tuple[Entrant, str], Faults] = {}  # by entrant and kind
        self._places: dict[tuple[int, int], Places] = {}  # by match and first deal
        self._kept = replays
        self._by_deal = [np.zeros(match.deals, np.int8) for match in matches if keeps_deals]
        self._over: set[int] = set()
        self._running: dict[int, Chunk] = {}
        self._logs: dict[int, tuple[Chunk, Played]] = {}

    @property
    def is_complete(self) -> bool:
        return len(self._over) == len(self.matches)

    def play(self, workers: Workers, report: Callable[[Match, Tally], None] | None = None) -> None:
        """Play until the end or the first `failure`. `report` hears of each advance."""
        chunks = (self._running.setdefault(*each) for each in enumerate(self._chunks(workers)))
        with contextlib.closing(workers.map(play_chunk, chunks)) as results:
            # A test must not decide on whichever games happen to finish first.
            for number, result in in_order(results) if self._is_tested else results:
                chunk = self._running.pop(number)
                if chunk.match in self._over:
                    continue
                if isinstance(result, Failure):
                    self.failure = result
                    return
                with uninterrupted():
                    self._count(number, chunk, result)
                if report:
                    report(self.matches[chunk.match], self.tallies[chunk.match])

    def played(self) -> list[tuple[Match, Tally]]:
        """The matches of which some games are finished."""
        return [each for each in zip(self.matches, self.tallies, strict=True) if each[1].deals]

    def scores_by_opponent(self) -> dict[Entrant, Scores]:
        """With `keeps_deals`: each agent's score on each deal, for opponents that all have met."""
        rows: dict[Entrant, list[Scores]] = {}
        for match, shares in zip(self.matches, self._by_deal, strict=True):
            most = SOLE_WIN * match.setting.num_players
            rows.setdefault(match.opponent, []).append(shares / most)
        unmet = {
            each.opponent for index, each in enumerate(self.matches) if index not in self._over
        }
        return {
            opponent: np.array(each) for opponent, each in rows.items() if opponent not in unmet
        }

    def take_replays(self, *, in_turn: bool = False) -> Iterator[Replay]:
        """The kept games, match by match and deal by deal, each given once.

        `in_turn` holds back those that are ahead of a game that is still being played.
        """
        for number in sorted(self._logs):
            if in_turn and number > min(self._running, default=number):
                return
            chunk, played = self._logs.pop(number)
            assert played.log is not None
            earlier = chunk.deals.start * chunk.setting.num_players
            for row, actions in enumerate(played.log[: self._kept - earlier]):
                yield chunk.replay(row, actions, played.faults.get(row, ()))

    def places(self) -> dict[int, Places]:
        """For each match of more than two sides, by its index: their places in its games so far."""
        by_match = itertools.groupby(sorted(self._places), key=lambda key: key[0])
        return {match: np.vstack([self._places[key] for key in keys]) for match, keys in by_match}

    def _count(self, number: int, chunk: Chunk, played: Played) -> None:
        tally = self.tallies[chunk.match] = self.tallies[chunk.match].plus(played.tally)
        self.games += played.tally.games
        if self.matches[chunk.match].is_over(tally):
            self._over.add(chunk.match)
        if self._by_deal:
            self._by_deal[chunk.match][chunk.deals] = played.by_deal
        if played.places is not None:
            self._places[chunk.match, chunk.deals.start] = played.places
        if chunk.logged:
            self._logs[number] = chunk, played
        for row, faults in played.faults.items():
            assert played.log is not None
            for count, fault in enumerate(faults, 1):
                key = (
                    self.matches[chunk.match].sides[chunk.side_by_seat(row)[fault.seat]],
                    fault.kind,
                )
                known = self.faults.get(key)
                if known is None or (number, row) < known.when:  # workers finish in any order
                    first = chunk.failure(row, played.log, faults[:count])
                    known = Faults(known.games if known else 0, (number, row), first)
                self.faults[key] = known._replace(games=known.games + 1)

    def _chunks(self, workers: Workers) -> Iterator[Chunk]:
        sent = {entrant: entrant.send_to(workers) for entrant in self.entrants}
        for index, (sides, setting, deals, seed, _) in enumerate(self.matches):
            size = self.matches[index].deals_per_chunk
            for start in range(0, deals, size):
                if index in self._over:
                    break
                yield Chunk(
                    match=index,
                    sides=tuple(sent[side] for side in sides),
                    names=tuple(side.name for side in sides),
                    setting=setting,
                    seed=seed,
                    deals=range(start, min(start + size, deals)),
                    logged=start * setting.num_players < self._kept,
                    referee=self.referee,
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
    sprt: Sprt | None = None,
) -> tuple[Tally, list[Replay]]:
    """Play one match of specs or agents. Returns its totals and its first `replays` games.

    Each `domain`, such as "eval", "best" or "tuning", has deals of its own for a seed.
    With `sprt`, `games` is the most to play, and `sprt.accepted(tally.pairs)` is the verdict.
    """
    sides = [enter(each, allow_code=allow_code) for each in (agent, opponent)]
    match = Match.checked(sides, setting, games, derive_seed(seed, domain), sprt)
    series = Series([match], replays=replays)
    series.play(workers or Workers())
    if series.failure:
        raise AgentError(series.failure.message)
    return series.tallies[0], list(series.take_replays())
