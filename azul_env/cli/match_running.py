"""Playing the matches of `eval` and `tournament`: progress, Ctrl-C, and an agent's failure."""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from azul_env.arena.chunks import Failure
from azul_env.arena.matches import Match, Series
from azul_env.arena.tally import Tally
from azul_env.parallel.workers import open_workers
from azul_env.replay.replay import Replay
from azul_env.replay.writing import ReplayLog
from azul_env.support.errors import AzulError
from azul_env.support.printing import counted, pasteable, printable
from azul_env.support.progress import Progress
from azul_env.support.signals import uninterrupted


class MatchRunner:
    """Plays a series, and adds its games to `log` as they finish."""

    def __init__(self, series: Series, log: ReplayLog | None = None) -> None:
        self._series, self._log, self._added = series, log, 0
        self._problem = ""  # why the log takes no more

    def play(self, jobs: int, ray: str | None) -> None:
        """Show a bar in a terminal, and elsewhere a line for each match. Ctrl-C ends the series."""
        series = self._series
        bar = Progress(series.planned_games, 0, shown=True, counting=True)

        def report(match: Match, tally: Tally) -> None:
            self._save(series.take_replays(in_turn=True))
            news = f"{tally.score:.3f} for {match.agent.name} against {match.opponent.name}"
            bar.advance_to(series.games, news)
            if not bar.has_bar and tally.deals == match.deals:
                bar.say(f"{news} in {tally.games} games")
            if self._problem:
                raise AzulError(self._problem)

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
            finally:
                self._save(series.take_replays())

    def conclude(self) -> None:
        """Once the results are given, say what was saved, and raise what cut them short."""
        series, log = self._series, self._log
        sys.stdout.flush()
        if log and (series.games or self._problem):
            share = "" if self._added == series.games else f"only {self._added:,} of the "
            games = counted(series.games, "game")
            print(f"Added {share}{games} to {printable(log.path)}.", file=sys.stderr)
        if (failure := series.failure) and failure.replay:
            self._save([failure.replay])
            if log and not self._problem:
                raise AzulError(f"{failure.message}\nThat game is the last in {log.path}.")
            raise AzulError(f"{failure.message}\n{_save_failed_game(failure.replay)}")
        if failure or self._problem:
            raise AzulError(failure.message if failure else self._problem)
        if not series.is_complete:
            print(f"Stopped after {series.games} of {series.planned_games} games.", file=sys.stderr)
            raise KeyboardInterrupt

    def _save(self, replays: Iterable[Replay]) -> None:
        if self._log is None or self._problem:
            return
        with uninterrupted():
            try:
                for replay in replays:
                    self._log.add(replay)
                    self._added += 1
            except (AzulError, OSError) as error:
                reason = getattr(error, "strerror", None) or str(error).rstrip(".")
                self._problem = f"Cannot add more games to {self._log.path}: {reason}."


def _save_failed_game(replay: Replay) -> str:
    paths = (Path(f"failed-game-{number}.jsonl") for number in itertools.count(1))
    path = next(each for each in paths if not each.exists())
    try:
        ReplayLog(path).add(replay)
    except (AzulError, OSError):
        path = Path(tempfile.mkdtemp(prefix="azul-"), path)
        ReplayLog(path).add(replay)
    return f"That game is saved. To see it: azul replay {pasteable(path)}"
