"""Playing the matches of `eval` and `tournament`: progress, Ctrl-C, and an agent's failure."""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rich import progress
from rich.console import Console
from rich.table import Column

from azul_env.arena.chunks import Failure
from azul_env.arena.matches import Match, Series
from azul_env.arena.tally import Tally
from azul_env.parallel.workers import open_workers
from azul_env.replay.replay import Replay
from azul_env.replay.writing import ReplayLog
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable


def play_with_progress(series: Series, jobs: int, ray: str | None) -> None:
    """Show a bar in a terminal, and elsewhere a line for each match. Ctrl-C ends the series."""
    console = Console(stderr=True)
    console.width -= 3  # room for the ^C that a terminal echoes, which would strand the bar
    bar = progress.Progress(
        progress.BarColumn(bar_width=16),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn(
            "{task.description}",
            markup=False,
            table_column=Column(ratio=1, no_wrap=True, overflow="crop"),
        ),
        console=console,
        expand=True,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_interactive,
    )
    task = bar.add_task("", total=series.planned_games)

    def report(match: Match, tally: Tally) -> None:
        news = printable(f"{tally.score:.3f} for {match.agent.name} against {match.opponent.name}")
        bar.update(task, completed=series.games, description=news)
        if bar.disable and tally.deals == match.deals:
            print(f"{news} in {tally.games} games", file=sys.stderr)

    with (
        contextlib.suppress(KeyboardInterrupt),
        contextlib.redirect_stdout(sys.stderr),
        open_workers(jobs=jobs, ray=ray) as workers,
        bar,
    ):
        try:
            series.play(workers, report)
        except AzulError as error:  # such as a lost cluster; the finished games still count
            series.failure = Failure(str(error), None)


@contextlib.contextmanager
def conclude(series: Series, log: ReplayLog | None = None) -> Iterator[None]:
    """After the block has given the results, save the games and raise what cut them short."""
    try:
        yield
        sys.stdout.flush()
    finally:
        if log:
            _save(series, log)
    if failure := series.failure:
        if failure.replay is None:
            raise AzulError(failure.message)
        raise AzulError(f"{failure.message}\n{_save_failed_game(failure.replay, log)}")
    if not series.is_complete:
        print(f"Stopped after {series.games} of {series.planned_games} games.", file=sys.stderr)
        raise KeyboardInterrupt


def _save(series: Series, log: ReplayLog) -> None:
    for replay in series.replays():
        log.add(replay)
    if series.games:
        print(f"Added {series.games} games to {printable(log.path)}.", file=sys.stderr)


def _save_failed_game(replay: Replay, log: ReplayLog | None) -> str:
    if log:
        log.add(replay)
        return f"That game is the last in {log.path}."
    paths = (Path(f"failed-game-{number}.jsonl") for number in itertools.count(1))
    path = next(each for each in paths if not each.exists())
    try:
        ReplayLog(path).add(replay)
    except (AzulError, OSError):
        path = Path(tempfile.mkdtemp(prefix="azul-"), path)
        ReplayLog(path).add(replay)
    return f"That game is saved. To see it: azul replay {path}"
