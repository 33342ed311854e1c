"""A comparison: two configs' seeds against the same opponents, on the same deals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from azul_env.arena.entrants import Sweep, enter, enter_all, enter_sweep, listed, setting_for
from azul_env.arena.evaluation import default_games, evaluation_series
from azul_env.arena.matches import Series
from azul_env.arena.results import Report, Result, conditions
from azul_env.arena.running import run_series
from azul_env.arena.seeds import Scores, difference_interval, mean_interval
from azul_env.arena.tables import comparison_tables
from azul_env.support.errors import whole_number

_OPPONENTS = ("greedy", "heuristic", "ppo")  # quick, and far apart in strength


def compare(
    specs: tuple[str, str],
    vs: Any,
    games: int | None,
    *,
    seed: int,
    num_players: int | None,
    wall: str | None,
    jobs: int,
    ray: str | None,
    allow_code: bool,
) -> Result:
    """Each spec is a sweep's folder, or any one agent."""
    seed = whole_number("The seed", seed, 0)
    sides = [
        enter_sweep(spec, allow_code) or Sweep(spec, [enter(spec, allow_code=allow_code)])
        for spec in specs
    ]
    runs, opponents = sides[0].runs + sides[1].runs, enter_all(listed(vs or _OPPONENTS), allow_code)
    setting = setting_for([*runs, *opponents], num_players, wall)
    games = default_games(*runs, *opponents) if games is None else games
    series = evaluation_series(runs, opponents, setting, games, seed, keeps_deals=True)

    def summarise() -> Result:
        report = conditions(setting, seed, series.is_complete) | _report(sides, series)
        return Result(report, comparison_tables)

    return run_series(series, summarise, jobs=jobs, ray=ray, progress=True)


def _report(sides: Sequence[Sweep], series: Series) -> Report:
    """The verdict is on the mean over the opponents."""
    split, setting = [len(sides[0].runs)], series.matches[0].setting
    finished = series.scores_by_opponent()
    results = [
        {
            "opponent": opponent.name,
            "opponent_weights": opponent.agent.weights_hash(setting),
            "games": scores.shape[1] * setting.num_players,
            **_difference(*np.split(scores, split)),
        }
        for opponent, scores in finished.items()
    ]
    if not results:
        return {"results": []}
    means = np.split(np.mean(list(finished.values()), axis=0), split)
    overall = _difference(*means)
    low, high = overall["difference_ci"]
    return {
        "sides": [
            {
                "agent": spec,
                "runs": [
                    {"agent": run.name, "weights": run.agent.weights_hash(setting), "score": score}
                    for run, score in zip(runs, scores.mean(axis=1).tolist(), strict=True)
                ],
                "score": float(scores.mean()),
                "score_ci": mean_interval(scores),
            }
            for (spec, runs), scores in zip(sides, means, strict=True)
        ],
        "results": results,
        **overall,
        "better": sides[0].name if low > 0 else sides[1].name if high < 0 else None,
    }


def _difference(first: Scores, second: Scores) -> Report:
    return {
        "scores": [float(first.mean()), float(second.mean())],
        "difference": float(first.mean() - second.mean()),
        "difference_ci": difference_interval(first, second),
    }
