"""`azul compare`."""

from typing import Annotated

import typer

from azul_env.cli import flags


def command(
    first: Annotated[str, flags.argument("A", "A sweep's folder, or any one agent.")],
    second: Annotated[str, flags.argument("B", "The same.")],
    vs: Annotated[
        list[str] | None,
        flags.option(
            "SPEC", "An opponent of both; may be repeated. Default: greedy, heuristic, ppo."
        ),
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(
            help="Games of each run against each opponent. "
            "Default: 1000; with search or expert, 100."
        ),
    ] = None,
    seed: flags.Seed = 0,
    players: flags.Players = None,
    wall: flags.Wall = None,
    as_json: flags.AsJson = False,
    jobs: flags.Jobs = 1,
    ray: flags.Ray = None,
    allow_code: flags.AllowCode = False,
) -> None:
    """Say whether one config beats another, over their seeds."""
    from azul_env.arena.comparison import compare
    from azul_env.cli.match_running import print_result

    print_result(
        lambda: compare(
            (first, second), vs, games, seed=seed or 0, num_players=players, wall=wall, jobs=jobs,
            ray=ray, allow_code=allow_code,
        ),
        as_json,
    )  # fmt: skip
