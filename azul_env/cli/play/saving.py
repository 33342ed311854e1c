"""Saved games of `azul play`: replays with a `play` key that says who sits where."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from azul_env.agents.specs import is_built_in, split_path
from azul_env.cli.viewer.live import LiveGame
from azul_env.replay.checking import checked_replay
from azul_env.replay.reading import find_record, game_name, read_records
from azul_env.replay.replay import Deals, Replay
from azul_env.replay.writing import Record, ReplayLog
from azul_env.support.atomic import is_stream
from azul_env.support.errors import AzulError, quote, whole_number
from azul_env.support.printing import pasteable

DEFAULT_FILE = Path("azul-games.jsonl")
_RESULTS = ("winners", "forfeit")


class SaveFile:
    """One game's place in a replay file. Saving again replaces that game, and no other."""

    def __init__(self, path: Path, saved: Record | None = None) -> None:
        self.path, self._log, self._saved = path, ReplayLog(path), saved

    def save(self, live: LiveGame) -> str:
        """Returns what to tell the user."""
        kept = {key: value for key, value in (self._saved or {}).items() if key not in _RESULTS}
        record = kept | saved_record(live)
        if self._saved is None:
            self._log.add_record(record)
        elif record != self._saved:
            self._log.replace_record(self._saved, record)
        self._saved = record

        place = pasteable(self.path)
        if not is_stream(self.path):
            with contextlib.suppress(AzulError):  # damage elsewhere in the file
                games = enumerate(read_records(self.path), 1)
                place += f" --game {max(number for number, each in games if each == record)}"
        if "winners" in record:
            return f"Saved. To look back: azul replay {place} --analyse"
        return f"Saved. To go on: azul play --resume {place}"


def saved_record(live: LiveGame) -> Record:
    play = {"agents": live.specs, "seed": live.seed} | ({"deals": live.deals} if live.deals else {})
    asks = {"asks_deals": True} if live.asks_deals else {}
    return live.replay().to_dict() | {"play": play | asks}


class SavedGame(NamedTuple):
    record: Record
    replay: Replay
    specs: list[str | None] | None  # None in a replay that `azul play` did not write
    seed: int | None
    deals: Deals = ()
    asks_deals: bool = False


def read_saved(path: Path, number: int | None, *, retrying: bool) -> SavedGame:
    number, record = find_record(path, number)
    name = game_name(path, number)
    replay = checked_replay(record, name)
    if replay.winners and not retrying:
        raise AzulError(f"{name} is over. Go back into it with --move, or choose with --game.")
    if (seats := record.get("play")) is None:
        return SavedGame(record, replay, None, None)
    specs = seats.get("agents") if isinstance(seats, dict) else None
    if (
        not isinstance(specs, list)
        or len(specs) != len(replay.players)
        or not all(isinstance(spec, str | None) for spec in specs)
    ):
        raise AzulError(f"{name}: play must list each seat's agent, not {quote(seats)}.")
    if not isinstance(deals := seats.get("deals", []), list):
        raise AzulError(f"{name}: play's deals must be a list, not {quote(deals)}.")
    seed = whole_number(f"{name}: seed", seats.get("seed"), 0)
    return SavedGame(record, replay, specs, seed, deals, seats.get("asks_deals") is True)


def check_harmless(spec: str) -> None:
    """A spec from a file must not run code unless the user allows it."""
    if not is_built_in(spec) and split_path(spec)[0] is None:
        raise AzulError(
            f"The saved player {quote(spec)} is not a built-in agent or a checkpoint. "
            "Pass --allow-code to run it, or choose the opponents with --vs."
        )
