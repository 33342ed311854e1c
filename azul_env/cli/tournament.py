"""`azul tournament`."""

from typing import Annotated

import typer

from azul_env.cli import flags


def command(
    specs: Annotated[
        list[str],
        flags.argument("SPEC ...", "Agents, NAME=SPEC, a folder of .py files, or one run."),
    ],
    games: Annotated[int, typer.Option(help="Games for each pair.")] = 200,
    anchor: Annotated[
        str | None, flags.option("NAME|SPEC", "The agent that is rated 1000. Default: greedy.")
    ] = None,
    move_time: flags.MoveTime = None,
    on_fault: flags.OnFault = "stop",
    seed: flags.Seed = 0,
    players: flags.Players = None,
    wall: flags.Wall = None,
    as_json: flags.AsJson = False,
    csv: Annotated[
        str | None, flags.path_option("FILE", "Write the ratings and the cross table.")
    ] = None,
    save: flags.SaveGames = None,
    jobs: flags.Jobs = 1,
    ray: flags.Ray = None,
    allow_code: flags.AllowCode = False,
) -> None:
    """Rate agents in a round robin, at tables of two to four."""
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
            specs, games, seed=seed or 0, num_players=players, wall=wall, jobs=jobs, save=save,
            ray=ray, allow_code=allow_code, anchor=anchor, move_time=move_time, on_fault=on_fault,
        ),
        as_json,
        write_csv,
    )  # fmt: skip
