"""`azul tournament`."""

import json
from typing import Annotated

import typer

from azul_env.cli.flags import (
    AllowCode,
    AsJson,
    Jobs,
    Ray,
    Seed,
    Wall,
    argument,
    check_output,
    path_option,
)


def command(
    specs: Annotated[
        list[str], argument("SPEC ...", "Agents, or one run folder for all its checkpoints.")
    ],
    games: Annotated[int, typer.Option(help="Games for each pair.")] = 200,
    seed: Seed = 0,
    wall: Wall = None,
    as_json: AsJson = False,
    csv: Annotated[
        str | None, path_option("FILE", "Write the ratings and the cross table.")
    ] = None,
    jobs: Jobs = 1,
    ray: Ray = None,
    allow_code: AllowCode = False,
) -> None:
    """Rate agents in a two-player round robin, with greedy at 1000."""
    from azul_env.arena import round_robin
    from azul_env.arena.evaluation import setting_for
    from azul_env.arena.matches import Series
    from azul_env.cli.match_running import MatchRunner
    from azul_env.cli.match_tables import tournament_tables
    from azul_env.support.atomic import write_atomically
    from azul_env.support.errors import whole_number

    seed = whole_number("The seed", seed, 0)
    if csv is not None:
        check_output(csv, "csv")
    field = round_robin.enter_field(specs, allow_code=allow_code)
    series = Series(round_robin.round_robin(field, setting_for(field, 2, wall), games, seed))

    runner = MatchRunner(series)
    runner.play(jobs, ray)
    report = round_robin.tournament_report(field, series, seed)
    try:
        if as_json:
            print(json.dumps(report, indent=2))
        elif series.played():
            print(tournament_tables(report))
    finally:  # the terminal may have gone
        if csv is not None and series.played():
            write_atomically(csv, round_robin.report_as_csv(report))
    runner.conclude()
