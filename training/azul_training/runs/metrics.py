"""A run's measurements: a CSV file, and the same rows for TensorBoard."""

import csv
import io
import itertools
import math
import re
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from azul_env.support.atomic import append_whole, write_atomically
from azul_env.support.errors import AzulError, quote
from azul_env.support.printing import csv_line
from azul_env.support.streams import read_text

METRICS, TENSORBOARD = "metrics.csv", "tensorboard"
WAITING = "metrics-waiting.csv"  # has the new rows while METRICS cannot be written
SCORE = "score_vs_"  # and an opponent's spec
Row = Mapping[str, float]

_MOST_CHARACTERS = 1 << 30
_DECIMAL_COMMA = re.compile(r"\A(-?\d+),(\d+(?:[eE][+-]?\d+)?)\Z")


def game_measures(games: float, points: float) -> dict[str, float]:
    """Of the games that a rollout has ended. `points` sums each game's mean over its seats."""
    return {"games": int(games), "mean_points": float(points / games) if games else math.nan}


def read_metrics(run: Path) -> list[Row]:
    """Empty cells and a user's notes are left out, and so is a last row that was cut off."""
    rows = _read_rows(run / METRICS) + _read_rows(run / WAITING)
    return list({row["steps"]: row for row in rows}.values())


def _read_rows(path: Path) -> list[Row]:
    names, lines = _read_table(path)
    return [
        {name: float(cell) for name, cell in zip(names, cells, strict=True) if _is_number(cell)}
        for cells in lines
    ]


def _read_table(path: Path) -> tuple[list[str], list[list[str]]]:
    """The columns' names and each row's cells. A row may stop short of the columns of notes."""
    text = read_text(path, _MOST_CHARACTERS) if path.exists() else "steps"
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # as a spreadsheet chose
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    lines, number = {}, 0
    try:
        for line in reader:
            if any(cells := [cell.strip() for cell in line]):
                pointed = [_DECIMAL_COMMA.sub(r"\1.\2", cell) for cell in cells]
                lines[reader.line_num] = cells if separator == "," else pointed
        number = min(lines, default=1)
        if "steps" not in (names := lines.pop(number, [])):
            raise AzulError("It should name the columns, with `steps` among them.")
        needed = max(map(_last_number, lines.values()), default=0)
        if lines and len(lines[max(lines)]) < (needed if text.endswith("\n") else len(names)):
            lines.popitem()
        for number in lines:
            lines[number] = _checked(names, lines[number], min(needed, len(names)))
    except (csv.Error, AzulError) as error:
        raise AzulError(f"{quote(str(path))}, line {number or reader.line_num}: {error}") from None
    return names, list(lines.values())


def _checked(names: list[str], cells: list[str], needed: int) -> list[str]:
    if not needed <= len(cells) <= len(names):
        raise AzulError(f"It has {len(cells)} cells, for {len(names)} columns.")
    cells = cells + [""] * (len(names) - len(cells))
    for name, cell in zip(names, cells, strict=True):
        if (name == "steps" or (cell and name.startswith(SCORE))) and not _is_number(cell):
            raise AzulError(f"Under {quote(name)}, {quote(cell)} is not a number.")
        if name == "steps" and float(cell) % 1:
            raise AzulError(f"{quote(cell)} steps is not whole. Leave out thousands' separators.")
    return cells


def _last_number(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if _is_number(cell)), default=0)


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


class Metrics:
    """Keeps the rows up to `steps`, since a resumed run measures the later ones again.

    Meanwhile a user may hold the file open, add columns to it, or save an older copy over it.
    """

    def __init__(self, run: Path, steps: int) -> None:
        from torch.utils.tensorboard import SummaryWriter  # `azul plot` starts without torch

        kept = [row for row in read_metrics(run) if row["steps"] <= steps]
        self._path, self._waiting = run / METRICS, run / WAITING
        self._rows = [row for row in _read_rows(self._waiting) if row["steps"] <= steps]
        self._measures = list(dict.fromkeys(itertools.chain(["steps"], *self._rows)))
        self._columns, self._steps = self._measures, float(steps)
        self._as_left: tuple[int, int] | None = None  # the file's size and time
        self._has_warned = False
        self._write()

        folder = run / TENSORBOARD
        is_lost = not any(folder.glob("events.*"))
        if any(folder.glob(f"events.*.{int(time.time())}.*")):  # the names order the files
            time.sleep(1 - time.time() % 1)
        self._writer = SummaryWriter(folder, purge_step=steps + 1)
        # TensorBoard purges only from a folder's second START on, and older runs wrote none.
        start = Event(session_log=SessionLog(status=SessionLog.START))
        cast(Any, self._writer.file_writer).add_event(start, steps + 1)
        for row in kept if is_lost else ():
            self._add_scalars(row)

    def add(self, row: Row) -> None:
        """A new name gets a column. NaN leaves a cell empty."""
        if added := [name for name in row if name not in self._measures]:
            self._measures, self._as_left = self._measures + added, None
        self._rows.append(row)
        self._steps = row["steps"]
        self._write()
        self._add_scalars(row)

    def close(self) -> None:
        self._writer.close()

    def _write(self) -> None:
        try:
            if self._path.exists() and self._stamp() == self._as_left:
                append_whole(self._path, _lines(self._columns, self._rows[-1:]).encode(), sync=True)
            else:
                self._rewrite()
            self._as_left = self._stamp()
            self._waiting.unlink(missing_ok=True)
        except (OSError, AzulError) as error:
            self._as_left, names = None, self._measures
            write_atomically(self._waiting, csv_line(names) + _lines(names, self._rows))
            if not self._has_warned:
                reason = getattr(error, "strerror", None) or str(error).rstrip(".")
                message = f"Cannot add to {self._path}: {reason}. New rows wait in {WAITING}."
                warnings.warn(message, stacklevel=2)
                self._has_warned = True

    def _rewrite(self) -> None:
        """Lay our rows over those in the file, and leave its other columns as they are."""
        names, lines = _read_table(self._path)
        added = [name for name in self._measures if name not in names]
        table = {float(cells[names.index("steps")]): cells + [""] * len(added) for cells in lines}
        self._columns = names + added
        places = {name: self._columns.index(name) for name in self._measures}
        for row in self._rows:
            cells = table.setdefault(row["steps"], [""] * len(self._columns))
            for name, place in places.items():
                cells[place] = _cell(row, name)
        kept = [cells for steps, cells in sorted(table.items()) if steps <= self._steps]
        write_atomically(self._path, "".join(map(csv_line, [self._columns, *kept])))

    def _stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns

    def _add_scalars(self, row: Row) -> None:
        for name, value in row.items():
            if name != "steps" and not math.isnan(value):
                self._writer.add_scalar(name, value, int(row["steps"]))
        self._writer.flush()


def _lines(names: Sequence[str], rows: Sequence[Row]) -> str:
    return "".join(csv_line(_cell(row, name) for name in names) for row in rows)


def _cell(row: Row, name: str) -> str:
    value = row.get(name, math.nan)
    return "" if math.isnan(value) else f"{value:.0f}" if name == "steps" else f"{value:.6g}"
