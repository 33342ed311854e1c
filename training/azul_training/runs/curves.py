"""Learning curves: the score against each opponent, with a band across seeds."""

import io
import json
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from azul_env.support.atomic import StrPath, write_atomically
from azul_env.support.documents import read_yaml
from azul_env.support.errors import AzulError, one_of, quote
from azul_env.support.printing import printable
from azul_training.runs.launch import CONFIG
from azul_training.runs.metrics import METRICS, SCORE, Row, read_metrics

_PANELS_ACROSS = 3
_BAND = "Line: the mean of the seeds. Band: their minimum to their maximum."
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}  # metadata
_Seeds = dict[Path, list[Row]]  # runs that differ only in their seed


class Curves(Figure):
    """A figure that a notebook displays without pyplot."""

    def _repr_png_(self) -> bytes:
        return _picture(self, "png")


def plot(
    runs: StrPath | Iterable[StrPath],
    out: StrPath | None = None,
    *,
    measures: str | Sequence[str] = (),
    x: str = "steps",
) -> Figure:
    """The curves of runs, sweeps or folders of them, as `azul plot` draws them.

    `out` is a .png, .svg or .pdf file to write. `measures` are columns of metrics.csv.
    """
    kind = None if out is None else format_of(out)
    paths = [runs] if isinstance(runs, str | os.PathLike) else runs
    found = [run for path in paths for run in _runs_in(Path(path).expanduser())]
    figure = _figure(
        _group_by_config(found), [measures] if isinstance(measures, str) else measures, x
    )
    if out is not None and kind:
        write_atomically(Path(out).expanduser(), _picture(figure, kind))
    return figure


def format_of(out: StrPath) -> str:
    if (kind := Path(out).suffix[1:].lower()) not in _UNDATED:
        raise AzulError(f"{quote(os.fspath(out))} must end in .png, .svg or .pdf.")
    return kind


def _picture(figure: Figure, kind: str) -> bytes:
    """Its text stays text. Journals refuse the Type 3 fonts of matplotlib's own PDFs."""
    file = io.BytesIO()
    style = rc_context({"svg.fonttype": "none", "svg.hashsalt": "azul", "pdf.fonttype": 42})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name's letter that the font lacks
        figure.savefig(file, format=kind, metadata=_UNDATED[kind])
    return file.getvalue()


def _figure(groups: list[_Seeds], measures: Sequence[str], across: str) -> Figure:
    rows = [row for seeds in groups for run in seeds.values() for row in run]
    known = list(dict.fromkeys(name for row in rows for name in row))
    shown = [one_of("measure", name if name in known else name.lower(), known) for name in measures]
    shown = shown or [name for name in known if name.startswith(SCORE)]
    if not shown:
        raise AzulError("No checkpoint has played its matches yet. Choose a --measure, or wait.")
    across = one_of("value of --x:", across, ("steps", "seconds"))

    wide, high = min(len(shown), _PANELS_ACROSS), -(-len(shown) // _PANELS_ACROSS)
    figure = Curves((max(6, 4.2 * wide), 3.3 * high + 0.5), dpi=110, layout="constrained")
    lines = {}
    for number, name in enumerate(shown, 1):
        axes = figure.add_subplot(high, wide, number)
        for index, seeds in enumerate(groups):
            if line := _draw(axes, seeds, across, name, f"C{index}"):
                lines[index] = line
        axes.set_title(_literal(name.replace(SCORE, "score against ", 1)), fontsize=11)
        axes.set_xlabel(across)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    labels = [_literal(_label(groups[index])) for index in lines]
    has_band = any(axes.collections for axes in figure.axes)
    figure.legend(
        lines.values(), labels, loc="outside lower center", ncols=2 * wide, frameon=False,
        title=_BAND if has_band else None,
    )  # fmt: skip
    return figure


def _runs_in(path: Path) -> list[Path]:
    """A run folder, or a folder of runs and sweeps."""
    if path.name == METRICS and path.is_file():
        return [path.parent]
    inner = [*path.glob(f"*/{METRICS}"), *path.glob(f"*/seed-*/{METRICS}")]
    found = [path / METRICS] if (path / METRICS).is_file() else sorted(inner)
    if not found:
        raise AzulError(f"{quote(str(path))} is not a run folder, nor a folder of them.")
    return [each.parent for each in found]


def _group_by_config(runs: Sequence[Path]) -> list[_Seeds]:
    groups: dict[str, _Seeds] = {}
    for run in runs:
        config = read_yaml(run / CONFIG) if (run / CONFIG).is_file() else None
        key = json.dumps({**config, "seed": 0}, default=str) if isinstance(config, dict) else run
        groups.setdefault(str(key), {})[run.resolve()] = read_metrics(run)
    return list(groups.values())


def _draw(axes: Axes, seeds: _Seeds, across: str, name: str, colour: str) -> Line2D | None:
    """The mean of the seeds that got that far, and a band from their lowest to their highest."""
    runs = [[row for row in run if name in row and across in row] for run in seeds.values()]
    curves = [np.array([(row[across], row[name]) for row in run]).T for run in runs if run]
    if not curves:
        return None
    grid = max((x for x, _ in curves), key=lambda x: x[-1])
    values = np.array([np.interp(grid, x, y, right=np.nan) for x, y in curves])
    if len(curves) > 1:
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        axes.fill_between(grid, low, high, color=colour, alpha=0.2, linewidth=0)
    marker = "." if len(grid) < 30 else ""
    return axes.plot(grid, np.nanmean(values, axis=0), color=colour, marker=marker)[0]


def _label(seeds: _Seeds) -> str:
    first = next(iter(seeds))
    if len(seeds) == 1:
        return f"{first.parent.name}/{first.name}" if first.name.startswith("seed-") else first.name
    stem = re.sub(r"(seed)?[-_ ]?\d+$", "", first.name)
    return f"{stem.rstrip('-_ ') or first.parent.name} ({len(seeds)} seeds)"


def _literal(text: str) -> str:
    """matplotlib reads dollar signs as mathematics, and hides a label that starts with `_`."""
    shown = printable(text).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown
