"""A run's measurements: a CSV file, and the same rows for TensorBoard."""

import csv
import io
import itertools
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from azul_env.support.atomic import append_whole, write_atomically
from azul_env.support.errors import AzulError, quote
from azul_env.support.streams import read_text

METRICS, TENSORBOARD = "metrics.csv", "tensorboard"
SCORE = "score_vs_"  # and an opponent's spec
Row = Mapping[str, float]

_MOST_CHARACTERS = 1 << 30


def read_metrics(run: Path) -> list[Row]:
    """Empty cells are left out, and so is a last row that was cut off."""
    text = read_text(run / METRICS, _MOST_CHARACTERS)
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # as a spreadsheet chose
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    lines = (cells for line in reader if any(cells := [cell.strip() for cell in line]))
    try:
        names = next(lines, [])
        if "steps" not in names:
            raise AzulError("It should name the columns, with `steps` among them.")
        last = len(text.rstrip().splitlines())
        return [
            _row(names, cells)
            for cells in lines
            if len(cells) >= len(names) or reader.line_num < last
        ]
    except (csv.Error, AzulError) as error:
        place = f"{quote(str(run / METRICS))}, line {max(reader.line_num, 1)}"
        raise AzulError(f"{place}: {error}") from None


def _row(names: Sequence[str], cells: Sequence[str]) -> Row:
    if len(cells) != len(names):
        raise AzulError(f"It has {len(cells)} cells, for {len(names)} columns.")
    row = {}
    for name, cell in zip(names, cells, strict=True):
        try:
            if cell or name == "steps":
                row[name] = float(cell)
        except ValueError:
            raise AzulError(f"Under {quote(name)}, {quote(cell)} is not a number.") from None
    return row


class Metrics:
    """Keeps the rows up to `steps`, since a resumed run measures the later ones again."""

    def __init__(self, run: Path, names: Sequence[str], steps: int) -> None:
        self._path = run / METRICS
        earlier = read_metrics(run) if self._path.exists() else []
        kept = [row for row in earlier if row["steps"] <= steps]
        self._names = list(dict.fromkeys(itertools.chain(names, *kept)))  # with any a user added
        write_atomically(self._path, _line(self._names) + "".join(map(self._format, kept)))

        folder = run / TENSORBOARD
        folder.mkdir(exist_ok=True)
        for old in folder.glob("events.out.tfevents.*"):
            old.unlink()
        self._events = folder / f"events.out.tfevents.{int(time.time())}.azul"
        self._write_events([Event(file_version="brain.Event:2"), *map(_event, kept)])

    def add(self, row: Row) -> None:
        append_whole(self._path, self._format(row).encode(), sync=True)
        self._write_events([_event(row)])

    def _format(self, row: Row) -> str:
        cells = ((name, row.get(name, math.nan)) for name in self._names)
        return _line([_number(name, value) for name, value in cells])

    def _write_events(self, events: Sequence[Event]) -> None:
        with self._events.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())


def _number(name: str, value: float) -> str:
    return "" if math.isnan(value) else f"{value:.0f}" if name == "steps" else f"{value:.6g}"


def _line(cells: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


def _event(row: Row) -> Event:
    values = [
        Summary.Value(tag=name, simple_value=value)
        for name, value in row.items()
        if name != "steps" and not math.isnan(value)
    ]
    return Event(wall_time=time.time(), step=int(row["steps"]), summary=Summary(value=values))
