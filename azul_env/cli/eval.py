"""`azul eval`."""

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
    agent: Annotated[
        str, argument("AGENT", "A bot, a checkpoint, a run or sweep, model.zip or file.py:name.")
    ],
    vs: Annotated[
        list[str] | None,
        option("SPEC", "An opponent; repeat it for more matches. [default: every built-in agent]"),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(
            help="Games in each match; with --sprt, the most. Default: 1000; with search, 100."
        ),
    ] = None,
    sprt: Annotated[
        str | None,
        option("ELO0,ELO1", "Play until a sequential test decides between these Elo leads."),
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
    from azul_env.arena.evaluation import evaluate
    from azul_env.cli.match_running import print_result

    print_result(
        lambda: evaluate(
            agent, vs or None, games, seed=seed or 0, num_players=players, wall=wall, jobs=jobs,
            save=save, sprt=sprt, ray=ray, allow_code=allow_code,
        ),
        as_json,
    )  # fmt: skip
