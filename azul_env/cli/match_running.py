"""Printing the result of matches, or what is left of it when they stop early."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from azul_env.arena.results import Result
from azul_env.arena.running import Interrupted, PlayFailedError
from azul_env.replay.writing import Record, write_records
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
    if faults := result.to_dict().get("faults"):
        path = _save_failed_games([each["replay"] for each in faults])
        advice = f"To see number 1: azul replay {path} --game 1"
        print(f"The first game with each fault is saved. {advice}", file=sys.stderr)
    if isinstance(stop, Interrupted):
        print(stop, file=sys.stderr)
    elif stop and stop.replay:
        path = _save_failed_games([stop.replay.to_dict()])
        raise AzulError(f"{stop}\nThat game is saved. To see it: azul replay {path}")
    if stop:
        raise stop


def _save_failed_games(records: list[Record]) -> str:
    """In a new file, here if possible. Returns its name, for a command."""
    path = unused_path(Path("failed-game.jsonl"))
    try:
        write_records(path, records, zipped=False)
    except (AzulError, OSError):
        path = Path(tempfile.mkdtemp(prefix="azul-"), path)
        write_records(path, records, zipped=False)
    return pasteable(path)
