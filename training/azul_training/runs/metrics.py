"""A run's measurements: a CSV file, and the same rows for TensorBoard."""

import csv
import io
import itertools
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from azul_env.support.atomic import append_whole, write_atomically
from azul_env.support.errors import AzulError, quote
from azul_env.support.printing import csv_line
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
        from torch.utils.tensorboard import SummaryWriter  # `azul plot` starts without torch

        self._path = run / METRICS
        earlier = read_metrics(run) if self._path.exists() else []
        kept = [row for row in earlier if row["steps"] <= steps]
        self._names = list(dict.fromkeys(itertools.chain(names, *kept)))  # with any a user added
        write_atomically(self._path, csv_line(self._names) + "".join(map(self._format, kept)))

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
        append_whole(self._path, self._format(row).encode(), sync=True)
        self._add_scalars(row)

    def close(self) -> None:
        self._writer.close()

    def _format(self, row: Row) -> str:
        return csv_line([_number(name, row.get(name, math.nan)) for name in self._names])

    def _add_scalars(self, row: Row) -> None:
        for name, value in row.items():
            if name != "steps" and not math.isnan(value):
                self._writer.add_scalar(name, value, int(row["steps"]))
        self._writer.flush()


def _number(name: str, value: float) -> str:
    return "" if math.isnan(value) else f"{value:.0f}" if name == "steps" else f"{value:.6g}"
