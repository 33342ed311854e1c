"""Playing the matches of `eval` and `tournament`: progress, Ctrl-C, and an agent's failure."""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from azul_env.arena.chunks import Failure
from azul_env.arena.matches import Match, Series
from azul_env.arena.tally import Tally
from azul_env.parallel.workers import open_workers
from azul_env.replay.replay import Replay
from azul_env.replay.writing import ReplayLog
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable
from azul_env.support.progress import Progress


def play_with_progress(series: Series, jobs: int, ray: str | None) -> None:
    """Show a bar in a terminal, and elsewhere a line for each match. Ctrl-C ends the series."""
    bar = Progress(series.planned_games, 0, shown=True, counting=True)

    def report(match: Match, tally: Tally) -> None:
        news = f"{tally.score:.3f} for {match.agent.name} against {match.opponent.name}"
        bar.advance_to(series.games, news)
        if not bar.has_bar and tally.deals == match.deals:
            bar.say(f"{news} in {tally.games} games")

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
            for replay in series.replays():
                log.add(replay)
            if series.games:
                print(f"Added {series.games} games to {printable(log.path)}.", file=sys.stderr)
    if failure := series.failure:
        if failure.replay is None:
            raise AzulError(failure.message)
        raise AzulError(f"{failure.message}\n{_save_failed_game(failure.replay, log)}")
    if not series.is_complete:
        print(f"Stopped after {series.games} of {series.planned_games} games.", file=sys.stderr)
        raise KeyboardInterrupt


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
