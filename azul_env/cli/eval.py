"""`azul eval`."""

import json
import sys
from typing import Annotated

import typer

from azul_env.cli.flags import (
    AllowCode,
    AsJson,
    Jobs,
    Players,
    Ray,
    Seed,
    Wall,
    argument,
    option,
    path_option,
)


def command(
    agent: Annotated[str, argument("AGENT", "A bot, a checkpoint, a run folder or file.py:name.")],
    vs: Annotated[
        list[str] | None,
        option("SPEC", "An opponent; repeat it for more matches. [default: every built-in agent]"),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(help="Games in each match. [default: 1000, or 100 with search or expert]"),
    ] = None,
    seed: Seed = 0,
    players: Players = None,
    wall: Wall = None,
    as_json: AsJson = False,
    save: Annotated[str | None, path_option("FILE", "Add the games to this replay file.")] = None,
    jobs: Jobs = 1,
    ray: Ray = None,
    allow_code: AllowCode = False,
) -> None:
    """Measure an agent in matches against others."""
    from azul_env.arena.entrants import enter
    from azul_env.arena.evaluation import evaluation_matches, evaluation_report, setting_for
    from azul_env.arena.matches import Series
    from azul_env.cli.match_running import MatchRunner
    from azul_env.cli.match_tables import evaluation_tables
    from azul_env.replay.writing import ReplayLog
    from azul_env.support.errors import whole_number

    seed = whole_number("The seed", seed, 0)
    log = None if save is None else ReplayLog(save)
    entrant, *opponents = (enter(spec, allow_code=allow_code) for spec in (agent, *(vs or ())))
    setting = setting_for([entrant, *opponents], players, wall)
    matches = evaluation_matches(entrant, opponents, setting, games, seed)
    series = Series(matches, replays=sys.maxsize if log else 0)

    runner = MatchRunner(series, log)
    runner.play(jobs, ray)
    report = evaluation_report(series, seed)
    if as_json:
        print(json.dumps(report, indent=2))
    elif series.played():
        print(evaluation_tables(report))
    runner.conclude()
