"""A two-player round robin, rated with `greedy` at 1000."""

import dataclasses
import itertools
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from azul_env.agents.specs import plain_spec
from azul_env.arena.entrants import Entrant, enter, enter_all, folder_in, listed
from azul_env.arena.evaluation import outcome, setting_for
from azul_env.arena.matches import Match, Series
from azul_env.arena.ratings import rate
from azul_env.arena.results import Report, Result, conditions
from azul_env.arena.running import run_series
from azul_env.arena.statistics import dispersion
from azul_env.arena.tables import tournament_tables
from azul_env.networks.checkpoint import BEST, LATEST, checkpoints_in, runs_of_sweep
from azul_env.replay.writing import ReplayLog
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import Setting
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.printing import csv_line, printable

ANCHOR = "greedy"


def tournament(
    agents: Any,
    games: int = 200,
    *,
    seed: int = 0,
    wall: str | None = None,
    jobs: int = 1,
    save: StrPath | None = None,
    progress: bool = True,
    ray: str | None = None,
    allow_code: bool = False,
) -> Result:
    """Play `games` for each pair of agents and rate them, as `azul tournament` does.

    `agents` is a list of what `evaluate` takes, or a dict by name. `greedy` always plays.
    """
    seed = whole_number("The seed", seed, 0)
    log = None if save is None else ReplayLog(save)
    field = _enter_field(listed(agents), allow_code)
    matches = _round_robin(field, setting_for(field, 2, wall), games, seed)
    series = Series(matches, replays=sys.maxsize if log else 0)

    def summarise() -> Result:
        return Result(_report(field, series, seed), tournament_tables)

    return run_series(series, summarise, jobs=jobs, ray=ray, progress=progress, log=log)


def _enter_field(agents: list[tuple[str | None, Any]], allow_code: bool) -> list[Entrant]:
    """The anchor, and then each agent once. A lone run folder stands for all its checkpoints."""
    if len(agents) == 1 and (checkpoints := _enter_run(agents[0][1], allow_code)):
        return [enter(ANCHOR), *checkpoints]
    distinct: dict[object, tuple[str | None, Any]] = {}
    for name, given in [(None, ANCHOR), *agents]:
        agent = plain_spec(given) if isinstance(given, str) else given
        key = agent if isinstance(agent, str | Path) else id(agent)
        distinct.setdefault((name or key, key), (name, agent))
    if len(distinct) < 2:
        raise AzulError(f"A tournament needs an agent besides {ANCHOR}, which always plays.")
    return enter_all(distinct.values(), allow_code)


def _enter_run(agent: Any, allow_code: bool) -> list[Entrant]:
    """If this is a run folder, its checkpoints. Those with the same weights play as one."""
    run, options = folder_in(agent)
    if run is None or runs_of_sweep(run):
        return []
    paths = checkpoints_in(run) + [run / name for name in (BEST, LATEST) if (run / name).is_file()]
    by_weights: dict[str | None, Entrant] = {}
    for path in paths:
        entrant = enter(f"{path}{options}", allow_code=allow_code)
        weights = entrant.agent.weights_hash(setting_for([entrant], None, None))
        name = f"{by_weights[weights].name}={path.stem}" if weights in by_weights else path.stem
        by_weights[weights] = dataclasses.replace(entrant, name=name)
    return list(by_weights.values())


def _round_robin(field: Sequence[Entrant], setting: Setting, games: int, seed: int) -> list[Match]:
    """Each pair has deals of its own, since the ratings take matches to be independent."""
    return [
        Match.checked(field[j], field[i], setting, games, derive_seed(seed, "tournament", i, j))
        for i, j in itertools.combinations(range(len(field)), 2)
    ]


def _report(field: Sequence[Entrant], series: Series, seed: int) -> Report:
    """The best agent comes first. `cross_table` has the row's score, in that order."""
    setting = series.matches[0].setting
    tallies = {
        (field.index(match.agent), field.index(match.opponent)): tally
        for match, tally in series.played()
    }
    # Twins split every deal, which must not pass for steady results in the other matches.
    scale = dispersion(*(tally.sample for tally in tallies.values() if not tally.repeats))
    ratings = rate({pair: tally.sample for pair, tally in tallies.items()}, len(field), 0, scale)
    games, won = np.zeros((2, len(field), len(field)))  # of the row's agent against the column's
    for (agent, opponent), tally in tallies.items():
        games[agent, opponent] = games[opponent, agent] = tally.games
        won[agent, opponent] = tally.wins + tally.draws / 2
        won[opponent, agent] = tally.losses + tally.draws / 2
    standings: list[dict[str, Any]] = [
        {
            "agent": entrant.name,
            "weights": entrant.agent.weights_hash(setting),
            "rating": rating.value,
            "rating_ci": [rating.low, rating.high],
            "games": int(games[index].sum()),
            "score": _score(won[index].sum(), games[index].sum()),
        }
        for index, (entrant, rating) in enumerate(zip(field, ratings, strict=True))
    ]
    order = sorted(range(len(field)), key=lambda index: _sort_key(standings[index]), reverse=True)
    return {
        **conditions(setting, seed, series.is_complete),
        "ratings": [standings[index] for index in order],
        "cross_table": [list(map(_score, won[row, order], games[row, order])) for row in order],
        "matches": [
            {"agent": match.agent.name, "opponent": match.opponent.name, **outcome(tally)}
            for match, tally in series.played()
        ],
    }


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
    text = csv_line(columns + [f"vs {name}" for name in names])
    for name, each, scores in zip(names, report["ratings"], report["cross_table"], strict=True):
        rating = [each["rating"], *each["rating_ci"]]
        text += csv_line([name, each["weights"], *rating, each["games"], each["score"], *scores])
    return text


def _spreadsheet_safe(name: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
