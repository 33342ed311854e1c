"""What `evaluate` and its like return: JSON that shows itself as tables, in text or in HTML."""

import html
import json
import operator
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len

from azul_env.arena.matches import Series
from azul_env.rules.setting import Setting
from azul_env.support.printing import printable
from azul_env.support.versions import ENV_ID, package_version

Report = dict[str, Any]  # plain JSON


class Table(NamedTuple):
    """Columns under their keys. The first `names` are set left, and the rest right."""

    rows: Sequence[Mapping[str, str]]
    names: int = 1
    caption: str = ""

    def text(self) -> str:
        lines = self._cells()
        for column in range(len(lines[0])):
            width = max(cell_len(line[column]) for line in lines)
            for line in lines:
                cell, padding = line[column], " " * (width - cell_len(line[column]))
                line[column] = cell + padding if column < self.names else padding + cell
        rows = ["  ".join(line).rstrip() for line in lines]
        return "\n".join([self.caption, *rows] if self.caption else rows)

    def html(self) -> str:
        heads, *rows = self._cells()
        body = "".join(self._html_row("td", row) for row in rows)
        table = f"<table><thead>{self._html_row('th', heads)}</thead><tbody>{body}</tbody></table>"
        return _paragraph([self.caption]) + table if self.caption else table

    def _cells(self) -> list[list[str]]:
        return [
            list(map(printable, row)) for row in (self.rows[0], *(r.values() for r in self.rows))
        ]

    def _html_row(self, tag: str, cells: list[str]) -> str:
        sides = ["left"] * self.names + ["right"] * len(cells)
        each = (
            f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=False)
        )
        return f"<tr>{''.join(each)}</tr>"


Blocks = list[Table | list[str]]  # tables, and paragraphs of lines


class Result:
    """It prints as the command's tables, and a notebook displays those."""

    def __init__(self, report: Report, layout: Callable[[Report], Blocks]) -> None:
        self._json, self._layout = json.dumps(report), layout

    def to_dict(self) -> Report:
        """What the command prints with `--json`."""
        return json.loads(self._json)

    def __repr__(self) -> str:
        return "\n\n".join(
            block.text() if isinstance(block, Table) else "\n".join(map(printable, block))
            for block in self._blocks()
        )

    def _repr_html_(self) -> str:
        parts = (b.html() if isinstance(b, Table) else _paragraph(b) for b in self._blocks())
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'  # `$` is text

    def _blocks(self) -> Blocks:
        blocks = self._layout(self.to_dict())
        return [each for each in blocks if (each.rows if isinstance(each, Table) else each)]


class Evaluation(Result):
    @property
    def score(self) -> float:
        """The agent's mean share of the win. With several opponents, each counts alike."""
        return statistics.fmean(result["score"] for result in self.to_dict()["results"])


def conditions(setting: Setting, seed: int, complete: bool) -> Report:
    """The part that every report has."""
    return {
        "env_id": ENV_ID,
        "version": package_version(),
        "players": setting.num_players,
        "wall": setting.wall,
        "seed": seed,
        "complete": complete,
    }


def faults_in(series: Series) -> Report:
    """The part that is there if faults lose games: each agent's of each kind, and the first."""
    faults = [
        {
            "agent": entrant.name,
            "kind": kind,
            "games": games,
            "message": first.message,
            "replay": first.replay and first.replay.to_dict(),
        }
        for (entrant, kind), (games, _, first) in series.faults.items()
    ]
    faults.sort(key=operator.itemgetter("agent", "kind"))
    return {"faults": faults} if series.referee.forfeits else {}


def _paragraph(lines: list[str]) -> str:
    return f"<p>{'<br>'.join(html.escape(printable(line)) for line in lines)}</p>"
