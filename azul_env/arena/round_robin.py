"""A tournament: all against all, in pairs or at tables of three or four, and their ratings."""

import itertools
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from azul_env.arena.entrants import Entrant, setting_for
from azul_env.arena.evaluation import outcome
from azul_env.arena.field import enter_field
from azul_env.arena.matches import Match, Series, checked_games
from azul_env.arena.ratings import Doubles, Ratings, wins_at_tables, wins_in_pairs
from azul_env.arena.referee import Referee
from azul_env.arena.results import Report, Result, conditions, faults_in
from azul_env.arena.running import run_series
from azul_env.arena.seating import balanced_tables
from azul_env.arena.statistics import dispersion
from azul_env.arena.tables import tournament_tables
from azul_env.arena.tally import Tally
from azul_env.replay.writing import ReplayLog
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import Setting
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.printing import csv_line, printable

_ANCHOR = 0  # its index in the field


def tournament(
    agents: Any,
    games: int = 200,
    *,
    seed: int = 0,
    num_players: int | None = None,
    wall: str | None = None,
    jobs: int = 1,
    save: StrPath | None = None,
    progress: bool = True,
    ray: str | None = None,
    allow_code: bool = False,
    anchor: Any = None,
    move_time: int | None = None,
    on_fault: str = "stop",
) -> Result:
    """Play `games` for each pair of agents and rate them, as `azul tournament` does.

    `agents` is a list of what `evaluate` takes, a dict by name, or a folder of .py files.
    `anchor` is rated 1000: one of their names, or an agent that joins them, by default `greedy`.
    """
    seed, games = whole_number("The seed", seed, 0), checked_games(games)
    referee = Referee.checked(move_time, on_fault)
    log = None if save is None else ReplayLog(save)
    field = enter_field(agents, anchor, allow_code, referee)
    matches = _schedule(field, setting_for(field, num_players, wall), games, seed)
    series = Series(matches, replays=sys.maxsize if log else 0, referee=referee)

    def summarise() -> Result:
        return Result(_report(field, series, seed), tournament_tables)

    return run_series(series, summarise, jobs=jobs, ray=ray, progress=progress, log=log)


def _schedule(field: Sequence[Entrant], setting: Setting, games: int, seed: int) -> list[Match]:
    """Each match has deals of its own, since the ratings take them to be independent."""
    if (players := setting.num_players) == 2:
        return [
            Match.checked(
                (field[j], field[i]), setting, games, derive_seed(seed, "tournament", i, j)
            )
            for i, j in itertools.combinations(range(len(field)), 2)
        ]
    if len(field) < players:
        raise AzulError(
            f"A table of {players} needs as many agents, but has {len(field)} with the anchor. "
            "To enter one twice, name it again, as in twin=greedy. --players sets the table."
        )
    matches = []
    for lineup, deals in balanced_tables(len(field), players, games).items():
        sides, own_seed = [field[each] for each in lineup], derive_seed(seed, "tournament", *lineup)
        matches.append(Match.checked(sides, setting, deals * players, own_seed))
    return matches


class _Outcome(NamedTuple):
    """What either kind of tournament comes to. Agents are in the order of the field."""

    ratings: Ratings
    dispersion: float
    met: Doubles  # (agents, agents): games at one table. The diagonal has all of an agent's.
    ahead: Doubles  # (agents, agents): those in which the row's finished ahead, a tie being half
    won: Doubles  # (agents,): the sum of its shares of the win
    matches: list[Report]


def _outcome_of_pairs(field: Sequence[Entrant], series: Series) -> _Outcome:
    tallies = {
        (field.index(match.agent), field.index(match.opponent)): tally
        for match, tally in series.played()
    }
    met, ahead = np.zeros((2, len(field), len(field)))
    for (agent, opponent), tally in tallies.items():
        met[np.ix_([agent, opponent], [agent, opponent])] += tally.games
        ahead[agent, opponent] = tally.wins + tally.draws / 2
        ahead[opponent, agent] = tally.losses + tally.draws / 2
    wins = wins_in_pairs({pair: tally.sample for pair, tally in tallies.items()})
    scale = dispersion(*(tally.sample for tally in tallies.values() if _is_typical(tally)))
    matches = [
        {"agent": match.agent.name, "opponent": match.opponent.name, **outcome(tally)}
        for match, tally in series.played()
    ]
    return _Outcome(Ratings(wins, len(field)), scale, met, ahead, ahead.sum(axis=1), matches)


def _outcome_of_tables(field: Sequence[Entrant], series: Series) -> _Outcome:
    met, ahead = np.zeros((2, len(field), len(field)))
    won, tables, typical, matches = np.zeros(len(field)), {}, {}, []
    for index, by_deal in series.places().items():
        sides = series.matches[index].sides
        lineup, places = list(map(field.index, sides)), by_deal.reshape(-1, len(sides))
        tables[tuple(lineup)] = by_deal
        if _is_typical(series.tallies[index]):
            typical[tuple(lineup)] = by_deal
        shares = (places == 0) / (places == 0).sum(axis=1, keepdims=True)
        leads = np.sign(places[:, None] - places[:, :, None])  # (games, row's agent, column's)
        met[np.ix_(lineup, lineup)] += len(places)
        ahead[np.ix_(lineup, lineup)] += (leads + 1).sum(axis=0) / 2
        won[lineup] += shares.sum(axis=0)
        names, scores = [side.name for side in sides], shares.mean(axis=0).tolist()
        matches.append({"agents": names, "games": len(places), "scores": scores})
    ratings = Ratings(wins_at_tables(tables), len(field))
    return _Outcome(ratings, ratings.dispersion(typical), met, ahead, won, matches)


def _is_typical(tally: Tally) -> bool:
    """Twins and broken bots split every deal, which must not pass for steady results elsewhere."""
    return not tally.repeats and not tally.forfeits


def _report(field: Sequence[Entrant], series: Series, seed: int) -> Report:
    """The best agent comes first. `cross_table` has the row's score, in that order."""
    setting = series.matches[0].setting
    find = _outcome_of_pairs if setting.num_players == 2 else _outcome_of_tables
    ratings, scale, met, ahead, won, matches = find(field, series)

    def standing(agent: int, anchor: int) -> Report:
        value, low, high = ratings.rating(agent, anchor, scale)
        return {
            "agent": field[agent].name,
            "weights": field[agent].agent.weights_hash(setting),
            "rating": value,
            "rating_ci": [low, high],
            "games": int(met[agent, agent]),
            "score": _score(won[agent], met[agent, agent]),
        }

    standings = [standing(agent, _ANCHOR) for agent in range(len(field))]
    order = sorted(range(len(field)), key=lambda index: _sort_key(standings[index]), reverse=True)
    forfeits = [sum(n.games for (who, _), n in series.faults.items() if who is e) for e in field]
    groups = [
        sorted((standing(each, ratings.strongest(group)) for each in group), key=_sort_key)[::-1]
        for group in ratings.groups()
        if len(group) > 1 and _ANCHOR not in group
        if any(forfeits[each] < met[each, each] for each in group)
    ]
    others = met - np.diag(met.diagonal())
    return {
        **conditions(setting, seed, series.is_complete),
        "ratings": [standings[index] for index in order],
        "groups": groups,
        "cross_table": [list(map(_score, ahead[row, order], others[row, order])) for row in order],
        "matches": matches,
        **faults_in(series),
        **_timing([field[index] for index in order], series),
    }


def _timing(field: Sequence[Entrant], series: Series) -> Report:
    """Left out where all move in microseconds, so that the seed fixes all of such a report."""
    if not series.referee.move_time and not any(entrant.agent.slow for entrant in field):
        return {}
    totals = {entrant: np.zeros(3) for entrant in field}
    for match, tally in series.played():
        for side, entrant in enumerate(match.sides):
            totals[entrant] += tally.moves[side], tally.seconds[side], tally.cpu_seconds[side]
    timing = [
        {"agent": entrant.name, "ms_per_move": 1e3 * wall / n, "cpu_ms_per_move": 1e3 * cpu / n}
        for entrant, (n, wall, cpu) in totals.items()
        if n
    ]
    return {"timing": timing}


def _score(won: float, games: float) -> float | None:
    return float(won / games) if games else None


def _sort_key(standing: dict[str, Any]) -> tuple[float, float]:
    """An unbounded rating is above or below all others; the score orders those among themselves."""
    unbounded = -math.inf if standing["rating_ci"][0] is None else math.inf
    return unbounded if standing["rating"] is None else standing["rating"], standing["score"] or 0


def report_as_csv(report: Report) -> str:
    """A row for each agent: its rating, and its score against each of the others."""
    names = [_spreadsheet_safe(standing["agent"]) for standing in report["ratings"]]
    columns = ["agent", "weights", "rating", "rating_low", "rating_high", "games", "score"]
    extras = _extra_columns(report)
    text = csv_line([*columns, *(f"vs {name}" for name in names), *extras])
    for name, each, scores in zip(names, report["ratings"], report["cross_table"], strict=True):
        own = [name, each["weights"] and _spreadsheet_safe(each["weights"]), each["rating"]]
        own += [*each["rating_ci"], each["games"], each["score"], *scores]
        text += csv_line([*own, *(column.get(each["agent"]) for column in extras.values())])
    return text


def _extra_columns(report: Report) -> dict[str, dict[str, Any]]:
    """Those for groups and for faults, where there are any, each with its cells by agent."""
    columns: dict[str, dict[str, Any]] = defaultdict(dict)
    for group in report["groups"]:
        for each in group:
            columns["group_anchor"][each["agent"]] = _spreadsheet_safe(group[0]["agent"])
            columns["group_rating"][each["agent"]] = each["rating"]
    for each in report.get("faults", ()):
        columns[f"faults_{each['kind']}"][each["agent"]] = each["games"]
    return columns


def _spreadsheet_safe(name: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
