"""How reports are laid out for people. One without a finished game has nothing to show."""

from collections.abc import Sequence

from azul_env.agents.protocol import FAULTS
from azul_env.arena.results import Blocks, Report, Table
from azul_env.rules.setting import Setting
from azul_env.support.printing import counted


def evaluation_tables(report: Report) -> Blocks:
    if not (results := report["results"]):
        return []
    return [
        _title(report["agent"], report),
        Table([_outcome_row(result) for result in results]),
        _verdicts([result for result in results if "sprt" in result]),
        _repeats([result | {"agent": report["agent"]} for result in results]),
        *_faults(report),
        Table([_detail_row(*pair) for pair in zip(results, report["timing"], strict=True)]),
        Table([row for result in results for row in _points_rows(result)], names=2),
        _weights([report], results),
    ]


def sweep_tables(report: Report) -> Blocks:
    runs, results = report["runs"], report["results"]
    rows = [{"run": run["agent"]} | _outcome_row(each) for run in runs for each in run["results"]]
    if not rows:
        return []
    means = [
        {"against": each["opponent"], "seeds": str(len(runs))} | _score_and_elo(each)
        for each in results
    ]
    counts = "counts the variation between seeds" if len(runs) > 1 else "is for that one seed"
    return [
        _title(report["agent"], report),
        Table(rows, names=2),
        Table(means, caption=f"The mean over the seeds. Its interval {counts}:"),
        _repeats([each | {"agent": run["agent"]} for run in runs for each in run["results"]]),
        *_faults(report),
        _weights(runs, results),
    ]


def comparison_tables(report: Report) -> Blocks:
    if not (results := report["results"]):
        return []
    sides = dict(zip("AB", report["sides"], strict=True))
    summaries = [
        {
            "": letter,
            "agent": side["agent"],
            "each run": " ".join(f"{run['score']:.3f}" for run in side["runs"]),
            "score (95%)": _estimate(side["score"], side["score_ci"], ".3f"),
        }
        for letter, side in sides.items()
    ]
    overall = [report | {"opponent": "their mean"}] if len(results) > 1 else []
    differences = [
        {"against": each["opponent"], "A": f"{each['scores'][0]:.3f}"}
        | {"B": f"{each['scores'][1]:.3f}", "A - B (95%)": _difference(each)}
        for each in results + overall
    ]
    better, games = report["better"], counted(results[0]["games"], "game")
    verdict = f"{better} is better" if better else "Neither is shown to be better"
    cautions = [
        f"{side['agent']} is one agent, so the interval leaves out how its training varies."
        for side in sides.values()
        if len(side["runs"]) == 1
    ]
    return [
        _title(f"{sides['A']['agent']} and {sides['B']['agent']}", report),
        Table(summaries, names=3),
        Table(differences, caption=f"Each run played {games} against each opponent:"),
        [f"{verdict}: A - B is {_difference(report)}.", *cautions],
    ]


def tournament_tables(report: Report) -> Blocks:
    if not report["matches"]:
        return []
    standings = report["ratings"]
    labels = [{"#": str(place), "agent": each["agent"]} for place, each in enumerate(standings, 1)]
    ratings = [label | _rating_row(each) for label, each in zip(labels, standings, strict=True)]
    scores = [
        label | {str(place): _number(score, ".3f") for place, score in enumerate(row, 1)}
        for label, row in zip(labels, report["cross_table"], strict=True)
    ]
    is_pairs = report["players"] == 2
    caption = "The row's score against" if is_pairs else "How often the row finished ahead of"
    times = [
        {"agent": each["agent"], "a move": _duration(each["ms_per_move"])}
        | {"CPU": _duration(each["cpu_ms_per_move"])}
        for each in report.get("timing", ())
    ]
    return [
        _title("Round robin", report),
        Table(ratings, names=2),
        *map(_group, report["groups"]),
        Table(scores, names=2, caption=f"{caption} the column:"),
        _repeats(report["matches"] if is_pairs else []),
        *_faults(report),
        Table(times),
        _weights(standings, []),
    ]


def _group(standings: Sequence[Report]) -> Table:
    rows = [{"agent": each["agent"]} | _rating_row(each) for each in standings]
    return Table(rows, caption="Sweeps part these from the anchor, so they are rated on their own:")


def _faults(report: Report) -> Blocks:
    faults = report.get("faults", ())
    counts: dict[str, dict[str, str]] = {}
    for each in faults:
        row = counts.setdefault(
            each["agent"], {"agent": each["agent"]} | dict.fromkeys(FAULTS, "0")
        )
        row[each["kind"]] = str(each["games"])
    firsts = [f"{number}. {each['message']}" for number, each in enumerate(faults, 1)]
    return [
        Table(list(counts.values()), caption="Games lost by a fault:"),
        ["The first of each:", *firsts] if firsts else [],
    ]


def _title(subject: str, report: Report) -> list[str]:
    return [f"{subject}: {Setting(report['players'], report['wall'])}, seed {report['seed']}"]


def _outcome_row(result: Report) -> dict[str, str]:
    return {
        "against": result["opponent"],
        "games": str(result["games"]),
        "won-drawn-lost": "{wins}-{draws}-{losses}".format(**result),
    } | _score_and_elo(result)


def _score_and_elo(result: Report) -> dict[str, str]:
    cells = {"score (95%)": _estimate(result["score"], result["score_ci"], ".3f")}
    if result["elo_ci"] is not None:
        cells["Elo (95%)"] = _estimate(result["elo"], result["elo_ci"], "+z.0f")
    return cells


def _difference(result: Report) -> str:
    return _estimate(result["difference"], result["difference_ci"], "+z.3f")


def _verdicts(results: Sequence[Report]) -> list[str]:
    lines = []
    for result in results:
        test = result["sprt"]
        low, high = (f"{test[key]:zg}" for key in ("elo0", "elo1"))
        verdict = {
            "H1": f"H1 accepted, a lead of {high} Elo rather than {low}",
            "H0": f"H0 accepted, a lead of {low} Elo rather than {high}",
            None: f"undecided between leads of {low} and {high} Elo",
        }[test["accepted"]]
        llr = "LLR {:+.2f} ({:+.2f}, {:+.2f})".format(test["llr"], *test["bounds"])
        lines.append(f"SPRT against {result['opponent']}: {verdict}. {llr}")
    caution = "The intervals take no account of when the test stopped."
    return [*lines, caution] if lines else []


def _repeats(matches: Sequence[Report]) -> list[str]:
    lines = [
        f"{each['agent']} against {each['opponent']}: "
        f"only {each['games'] - each['repeated_games']:,} of the {each['games']:,} games differ."
        for each in matches
        if each["repeated_games"]
    ]
    why = "Agents that choose alike play each game twice or more, once from every seat."
    return [*lines, why, "The intervals count each deal once."] if lines else []


def _detail_row(result: Report, timing: Report) -> dict[str, str]:
    return {
        "against": result["opponent"],
        "points": f"{result['mean_points']:.1f}",
        "margin": f"{result['mean_margin']:+z.1f}",
        "score by seat": " ".join(f"{score:.3f}" for score in result["score_by_seat"]),
        "own move": _duration(timing["ms_per_move"]),
        "own CPU": _duration(timing["cpu_ms_per_move"]),
        "their move": _duration(timing["opponent_ms_per_move"]),
        "their CPU": _duration(timing["opponent_cpu_ms_per_move"]),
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


def _weights(agents: Sequence[Report], results: Sequence[Report]) -> Table:
    pairs = [(each["agent"], each["weights"]) for each in agents]
    pairs += [(each["opponent"], each["opponent_weights"]) for each in results]
    rows = [{"agent": name, "weights": digest} for name, digest in dict.fromkeys(pairs) if digest]
    return Table(rows, names=2)
