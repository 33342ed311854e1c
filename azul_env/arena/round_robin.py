"""A two-player round robin, rated with `greedy` at 1000."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from azul_env.agents.checkpoint import BEST, LATEST, checkpoints_in
from azul_env.agents.specs import BUILT_IN, plain_spec, split_path
from azul_env.arena.entrants import Entrant, enter
from azul_env.arena.evaluation import outcome, setting_for
from azul_env.arena.matches import Match, Series
from azul_env.arena.ratings import rate
from azul_env.arena.statistics import dispersion
from azul_env.rules.chance import derive_seed
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_env.support.printing import csv_line, printable

ANCHOR = "greedy"


def enter_field(specs: Sequence[str], *, allow_code: bool = False) -> list[Entrant]:
    """The anchor, and then each spec once. A lone run folder stands for all its checkpoints."""
    if len(specs) == 1 and (checkpoints := _enter_run(specs[0], allow_code)):
        return [enter(ANCHOR), *checkpoints]
    distinct = dict.fromkeys([ANCHOR, *map(plain_spec, specs)])
    if len(distinct) < 2:
        raise AzulError(f"A tournament needs an agent besides {ANCHOR}, which always plays.")
    return [enter(spec, allow_code=allow_code) for spec in distinct]


def _enter_run(spec: str, allow_code: bool) -> list[Entrant]:
    """If this is a run folder, its checkpoints. Those with the same weights play as one."""
    run, options = split_path(spec)
    if spec.partition(":")[0] in BUILT_IN or run is None or not run.is_dir():
        return []
    paths = checkpoints_in(run) + [run / name for name in (BEST, LATEST) if (run / name).is_file()]
    by_weights: dict[str | None, Entrant] = {}
    for path in paths:
        entrant = enter(f"{path}:{options}" if options else path, allow_code=allow_code)
        weights = entrant.agent.weights_hash(setting_for([entrant], None, None))
        name = f"{by_weights[weights].name}={path.stem}" if weights in by_weights else path.stem
        by_weights[weights] = dataclasses.replace(entrant, name=name)
    return list(by_weights.values())


def round_robin(field: Sequence[Entrant], setting: Setting, games: int, seed: int) -> list[Match]:
    """Each pair has deals of its own, since the ratings take matches to be independent."""
    return [
        Match.checked(field[j], field[i], setting, games, derive_seed(seed, "tournament", i, j))
        for i, j in itertools.combinations(range(len(field)), 2)
    ]


def tournament_report(field: Sequence[Entrant], series: Series, seed: int) -> dict[str, Any]:
    """Plain JSON, with the best agent first. `cross_table` has the row's score, in that order."""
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
        "wall": setting.wall,
        "seed": seed,
        "complete": series.is_complete,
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


def report_as_csv(report: dict[str, Any]) -> str:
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
