"""`azul dataset`."""

import contextlib
import json
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from azul_env.cli import flags
from azul_env.support.atomic import check_writable, unused_path
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.locks import locked
from azul_env.support.printing import counted, printable
from azul_env.support.signals import uninterrupted


def command(
    agent: Annotated[
        str, flags.argument("AGENT", "A bot, a checkpoint, a run folder or file.py:name.")
    ],
    out: Annotated[str, flags.path_option("FILE.npz", "The file to write, which must be new.")],
    games: Annotated[int, typer.Option(help="Games to play, each on deals of its own.")] = 1000,
    explore: Annotated[
        float, typer.Option(help="The probability that a random move replaces the agent's.")
    ] = 0.05,
    seed: flags.Seed = 0,
    players: flags.Players = None,
    wall: flags.Wall = None,
    jobs: flags.Jobs = 1,
    ray: flags.Ray = None,
    allow_code: flags.AllowCode = False,
) -> None:
    """Write an agent's games against itself as arrays to learn from."""
    from azul_env.arena.dataset import Dataset
    from azul_env.arena.entrants import enter, setting_for
    from azul_env.parallel.workers import open_workers
    from azul_env.support.npz import GrowingArrays
    from azul_env.support.progress import Progress

    games, seed = whole_number("The number of games", games, 1), whole_number("The seed", seed, 0)
    if not 0 <= explore <= 1:
        raise AzulError(f"--explore is a probability from 0 to 1, such as 0.05, not {explore:g}.")
    _check_new(out)
    entrant = enter(agent, allow_code=allow_code)
    dataset = Dataset(setting_for([entrant], players, wall), seed, explore)
    entrant.agent.check(dataset.setting)
    if entrant.agent.analysis is None:
        warnings.warn(f"{entrant.name} has no analyse, so there will be no values.", stacklevel=1)

    Path(out).parent.mkdir(parents=True, exist_ok=True)
    with locked(Path(out)), GrowingArrays(out) as arrays:
        added = 0
        try:
            with (
                open_workers(jobs=jobs, ray=ray) as workers,
                contextlib.closing(dataset.play(entrant, games, workers)) as results,
                Progress(games, 0, shown=True, counting=True) as bar,
            ):
                for played, pieces in results:
                    with uninterrupted():
                        arrays.add(pieces)
                        added = played
                    bar.advance_to(added, counted(arrays.rows, "move"))
        finally:  # the finished games outlast Ctrl-C, an agent's fault and a lost cluster
            if added:
                with uninterrupted():
                    if _is_taken(out):  # meanwhile, by a program that the lock did not keep out
                        arrays.path = out = str(unused_path(Path(out)))
                    arrays.save(metadata=json.dumps(dataset.metadata(entrant, added)))
                    part = "" if added == games else f"only {added:,} of the "
                    amount = f"{part}{counted(games, 'game')}, {counted(arrays.rows, 'move')}"
                    print(f"Wrote {amount}, to {printable(out)}.", file=sys.stderr)


def _is_taken(out: str) -> bool:
    return Path(out).exists() and (Path(out).stat().st_size > 0 or not Path(out).is_file())


def _check_new(out: str) -> None:
    check_writable(out)
    if _is_taken(out):
        raise AzulError(f"{out} is there already. Give another name, or remove it.")
    if Path(out).suffix.lower() != ".npz":
        warnings.warn(f"{out} will be in NumPy's .npz format, whatever its name.", stacklevel=2)
