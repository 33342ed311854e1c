"""`azul tournament`."""

from typing import Annotated

import typer

from azul_env.cli import flags


def command(
    specs: Annotated[
        list[str], flags.argument("SPEC ...", "Agents, or one run folder for all its checkpoints.")
    ],
    games: Annotated[int, typer.Option(help="Games for each pair.")] = 200,
    seed: flags.Seed = 0,
    wall: flags.Wall = None,
    as_json: flags.AsJson = False,
    csv: Annotated[
        str | None, flags.path_option("FILE", "Write the ratings and the cross table.")
    ] = None,
    jobs: flags.Jobs = 1,
    ray: flags.Ray = None,
    allow_code: flags.AllowCode = False,
) -> None:
    """Rate agents in a two-player round robin, with greedy at 1000."""
    from azul_env.arena.results import Result
    from azul_env.arena.round_robin import report_as_csv, tournament
    from azul_env.cli.match_running import print_result
    from azul_env.support.atomic import write_atomically

    def write_csv(result: Result) -> None:
        if csv is not None and (report := result.to_dict())["matches"]:
            write_atomically(csv, report_as_csv(report))

    if csv is not None:
        flags.check_output(csv, "csv")
    print_result(
        lambda: tournament(
            specs, games, seed=seed or 0, wall=wall, jobs=jobs, ray=ray, allow_code=allow_code
        ),
        as_json,
        write_csv,
    )
