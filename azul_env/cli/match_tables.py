"""The reports of `eval` and `tournament` as plain text."""

from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from azul_env.rules.setting import Setting
from azul_env.support.printing import printable

Report = dict[str, Any]


def evaluation_tables(report: Report) -> str:
    setting = Setting(report["players"], report["wall"])
    results = report["results"]
    weights = {each["opponent"]: each["opponent_weights"] for each in results}
    return _paragraphs(
        printable(f"{report['agent']}: {setting}, seed {report['seed']}"),
        _table([_outcome_row(result) for result in results]),
        _repeats([result | {"agent": report["agent"]} for result in results]),
        _table([_detail_row(*pair) for pair in zip(results, report["timing"], strict=True)]),
        _table([row for result in results for row in _points_rows(result)], names=2),
        _weights({report["agent"]: report["weights"], **weights}),
    )


def tournament_tables(report: Report) -> str:
    standings = report["ratings"]
    labels = [{"#": str(place), "agent": each["agent"]} for place, each in enumerate(standings, 1)]
    ratings = [label | _rating_row(each) for label, each in zip(labels, standings, strict=True)]
    scores = [
        label | {str(place): _number(score, ".3f") for place, score in enumerate(row, 1)}
        for label, row in zip(labels, report["cross_table"], strict=True)
    ]
    return _paragraphs(
        f"Round robin: {Setting(2, report['wall'])}, seed {report['seed']}",
        _table(ratings, names=2),
        f"The row's score against the column:\n{_table(scores, names=2)}",
        _repeats(report["matches"]),
        _weights({each["agent"]: each["weights"] for each in standings}),
    )


def _outcome_row(result: Report) -> dict[str, str]:
    row = {
        "against": result["opponent"],
        "games": str(result["games"]),
        "won-drawn-lost": "{wins}-{draws}-{losses}".format(**result),
        "score (95%)": _estimate(result["score"], result["score_ci"], ".3f"),
    }
    if result["elo_ci"] is not None:
        row["Elo (95%)"] = _estimate(result["elo"], result["elo_ci"], "+z.0f")
    return row


def _repeats(matches: Sequence[Report]) -> str:
    lines = [
        printable(f"{each['agent']} against {each['opponent']}: ")
        + f"only {each['games'] - each['repeated_games']:,} of the {each['games']:,} games differ."
        for each in matches
        if each["repeated_games"]
    ]
    why = "Agents that choose alike play each game twice or more, once from every seat."
    return "\n".join([*lines, why, "The intervals count each deal once."]) if lines else ""


def _detail_row(result: Report, timing: Report) -> dict[str, str]:
    return {
        "against": result["opponent"],
        "points": f"{result['mean_points']:.1f}",
        "margin": f"{result['mean_margin']:+z.1f}",
        "score by seat": " ".join(f"{score:.3f}" for score in result["score_by_seat"]),
        "own move": _duration(timing["ms_per_move"]),
        "their move": _duration(timing["opponent_ms_per_move"]),
    }


def _points_rows(result: Report) -> list[dict[str, str]]:
    sides = [
        (result["opponent"], "own", result["points_from"]),
        ("", "their", result["opponent_points_from"]),
    ]
    return [
        {"against": opponent, "points": whose}
        | {source: f"{points:z.1f}" for source, points in sources.items()}
        | {"total": f"{sum(sources.values()):z.1f}"}
        for opponent, whose, sources in sides
    ]


def _rating_row(standing: Report) -> dict[str, str]:
    low, high = standing["rating_ci"]
    anchored = low is not None and low == high
    return {
        "rating (95%)": f"{low:.0f} (fixed)"
        if anchored
        else _estimate(standing["rating"], (low, high), "z.0f"),
        "games": str(standing["games"]),
        "score": _number(standing["score"], ".3f"),
    }


def _estimate(value: float | None, interval: Sequence[float | None], style: str) -> str:
    low, high = (_number(end, style) for end in interval)
    if value is not None:
        return f"{value:{style}} ({low} to {high})"
    if interval[0] is not None:
        return f"above {low}"
    return "-" if interval[1] is None else f"below {high}"


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _duration(ms: float) -> str:
    return f"{ms:.1f} ms" if ms >= 1 else f"{1000 * ms:.1f} us"


def _weights(hashes: dict[str, str | None]) -> str:
    rows = [{"agent": name, "weights": digest} for name, digest in hashes.items() if digest]
    return _table(rows, names=2) if rows else ""


def _table(rows: Sequence[dict[str, str]], names: int = 1) -> str:
    """Columns under their keys. The first `names` are set left, and the rest right."""
    lines = [list(rows[0])] + [[printable(cell) for cell in row.values()] for row in rows]
    for column in range(len(lines[0])):
        width = max(cell_len(line[column]) for line in lines)
        for line in lines:
            padding = " " * (width - cell_len(line[column]))
            line[column] = line[column] + padding if column < names else padding + line[column]
    return "\n".join("  ".join(line).rstrip() for line in lines)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
