"""Printing the result of matches, or what is left of it when they stop early."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from azul_env.arena.results import Result
from azul_env.arena.running import Interrupted, PlayFailedError
from azul_env.replay.replay import Replay
from azul_env.replay.writing import ReplayLog
from azul_env.support.atomic import unused_path, writing_to
from azul_env.support.errors import AzulError
from azul_env.support.printing import pasteable


def print_result(
    play: Callable[[], Result], as_json: bool, keep: Callable[[Result], None] = lambda _: None
) -> None:
    stop = None
    try:
        result = play()
    except (Interrupted, PlayFailedError) as error:
        result, stop = error.result, error
    try:
        if text := json.dumps(result.to_dict(), indent=2) if as_json else str(result):
            with writing_to("standard output"):
                print(text, flush=True)
    finally:  # the terminal may have gone
        keep(result)
    if isinstance(stop, Interrupted):
        print(stop, file=sys.stderr)
    elif stop and stop.replay:
        raise AzulError(f"{stop}\n{_save_failed_game(stop.replay)}")
    if stop:
        raise stop


def _save_failed_game(replay: Replay) -> str:
    path = unused_path(Path("failed-game.jsonl"))
    try:
        ReplayLog(path).add(replay)
    except (AzulError, OSError):
        path = Path(tempfile.mkdtemp(prefix="azul-"), path)
        ReplayLog(path).add(replay)
    return f"That game is saved. To see it: azul replay {pasteable(path)}"
