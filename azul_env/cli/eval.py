"""`azul eval`."""

from typing import Annotated

import typer

from azul_env.cli import flags


def command(
    agent: Annotated[
        str,
        flags.argument("AGENT", "A bot, a run, model.zip, file.py:name or cmd:PROGRAM."),
    ],
    vs: Annotated[
        list[str] | None,
        flags.option("SPEC", "An opponent; may be repeated. Default: the whole ladder."),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(
            help="Games in each match; with --sprt, the most. "
            "Default: 1000; with search or expert, 100."
        ),
    ] = None,
    sprt: Annotated[
        str | None,
        flags.option("ELO0,ELO1", "Play until a sequential test decides between these Elo leads."),
    ] = None,
    move_time: flags.MoveTime = None,
    on_fault: flags.OnFault = "stop",
    seed: flags.Seed = 0,
    players: flags.Players = None,
    wall: flags.Wall = None,
    as_json: flags.AsJson = False,
    save: flags.SaveGames = None,
    jobs: flags.Jobs = 1,
    ray: flags.Ray = None,
    allow_code: flags.AllowCode = False,
) -> None:
    """Measure an agent in matches against others."""
    from azul_env.arena.evaluation import evaluate
    from azul_env.cli.match_running import print_result

    print_result(
        lambda: evaluate(
            agent, vs or None, games, seed=seed or 0, num_players=players, wall=wall, jobs=jobs,
            save=save, sprt=sprt, ray=ray, allow_code=allow_code, move_time=move_time,
            on_fault=on_fault,
        ),
        as_json,
    )  # fmt: skip
