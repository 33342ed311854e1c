"""Playing a series while someone waits, and what they keep when it stops early."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

from azul_env.arena.chunks import Failure
from azul_env.arena.matches import Match, Series
from azul_env.arena.results import Result
from azul_env.arena.sprt import BOUND
from azul_env.arena.tally import Tally
from azul_env.parallel.workers import open_workers
from azul_env.replay.replay import Replay
from azul_env.replay.writing import ReplayLog
from azul_env.support.errors import AzulError
from azul_env.support.printing import counted
from azul_env.support.progress import Progress
from azul_env.support.signals import uninterrupted

Kind = TypeVar("Kind", bound=Result)


class Interrupted(KeyboardInterrupt):
    result: Result  # of the finished games


class PlayFailedError(AzulError):
    result: Result  # of the finished games
    replay: Replay | None = None  # the game in which an agent failed, unless it has been saved


def run_series(
    series: Series,
    summarise: Callable[[], Kind],
    *,
    jobs: int,
    ray: str | None,
    progress: bool,
    log: ReplayLog | None = None,
) -> Kind:
    """Show a bar in a terminal, and elsewhere a line for each match. Games go to `log` at once."""
    saver = _Saver(log)
    bar = Progress(series.planned_games, 0, progress, counting=True)

    def report(match: Match, tally: Tally) -> None:
        saver.add(series.take_replays(in_turn=True))
        others = ", ".join(side.name for side in match.sides[1:])
        news = f"{tally.score:.3f} for {match.agent.name} against {others}"
        test = f"LLR {match.sprt.llr(tally.pairs):+.2f} of {BOUND:.2f}, " if match.sprt else ""
        bar.advance_to(series.games, test + news)
        if not bar.has_bar and match.is_over(tally):
            bar.say(f"{news} in {tally.games} games")
        if saver.problem:
            raise AzulError(saver.problem)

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
            saver.add(series.take_replays())
            for entrant in series.entrants:
                entrant.stop_processes()
    if log and (series.games or saver.problem):
        part = "" if saver.added == series.games else f"only {saver.added:,} of the "
        bar.say(f"Added {part}{counted(series.games, 'game')} to {log.path}.")
    result = summarise()
    if stop := _why_it_stopped(series, saver):
        stop.result = result
        if str(result):
            stop.add_note(f"\nThe finished games, which this exception has as .result:\n\n{result}")
        raise stop
    return result


class _Saver:
    def __init__(self, log: ReplayLog | None) -> None:
        self.log, self.added = log, 0
        self.problem = ""  # why the log takes no more

    def add(self, replays: Iterable[Replay]) -> None:
        if self.log is None or self.problem:
            return
        with uninterrupted():
            try:
                for replay in replays:
                    self.log.add(replay)
                    self.added += 1
            except (AzulError, OSError) as error:
                reason = getattr(error, "strerror", None) or str(error).rstrip(".")
                self.problem = f"Cannot add more games to {self.log.path}: {reason}."


def _why_it_stopped(series: Series, saver: _Saver) -> Interrupted | PlayFailedError | None:
    if (failure := series.failure) and failure.replay:
        saver.add([failure.replay])
        if saver.log and not saver.problem:
            error = PlayFailedError(
                f"{failure.message}\nThat game is the last in {saver.log.path}."
            )
        else:
            error = PlayFailedError(failure.message)
            error.replay = failure.replay
        if failure.trace:
            error.add_note(f"\nIn the agent:\n{failure.trace}")
        return error
    if failure or saver.problem:
        return PlayFailedError(failure.message if failure else saver.problem)
    planned = f" of {series.planned_games}" if series.planned_games else ""
    return (
        None if series.is_complete else Interrupted(f"Stopped after {series.games}{planned} games.")
    )
