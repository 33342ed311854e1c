"""The rows of `azul bench`, measured in one run beside the baseline."""

import platform
from importlib import metadata
from typing import Any

from azul_env.bench import workloads
from azul_env.bench.workloads import Workload, median_rates
from azul_env.rules.setting import Setting

GAMES = 1024
_LIBRARIES = ("numba", "numpy", "gymnasium", "pettingzoo")
LABELS = {
    "baseline": "PettingZoo's Connect Four",
    "playouts": "random playouts",
    "vector": f"vector env, {GAMES:,} games, opponent=None",
    "vector_greedy": "the same against greedy (learner's moves)",
    "aec": "AEC env",
}


def move_workloads(setting: Setting) -> dict[str, Workload]:
    return {
        "playouts": workloads.playout_moves(setting),
        "vector": workloads.vector_steps(setting, GAMES, opponent=None),
        "vector_greedy": workloads.vector_steps(setting, GAMES, opponent="greedy"),
        "aec": workloads.aec_moves(setting),
    }


def measure(setting: Setting) -> dict[str, Any]:
    """The results as JSON. Without the baseline, its rate and the ratios are None."""
    moves = move_workloads(setting)
    calls = {name: workloads.calls(setting, call) for name, call in workloads.CALLS.items()}
    yardstick = workloads.baseline_moves()
    rates = median_rates(({"baseline": yardstick} if yardstick else {}) | moves | calls)
    baseline = rates.get("baseline")
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {
        "players": setting.num_players,
        "wall": setting.wall,
        "baseline": {"env": workloads.BASELINE, "moves_per_second": baseline},
        "results": [
            {
                "name": name,
                "moves_per_second": rates[name],
                "ratio": baseline and rates[name] / baseline,
            }
            for name in moves
        ],
        "calls": [{"name": name, "microseconds": 1e6 / rates[name]} for name in calls],
        "versions": {"python": platform.python_version(), **libraries},
    }


def as_text(report: dict[str, Any]) -> str:
    baseline = report["baseline"]["moves_per_second"]
    rows = [{"name": "baseline", "moves_per_second": baseline, "ratio": 1}] if baseline else []
    title = f"{Setting(report['players'], report['wall'])}, one thread"
    lines = [f"{title:<46}{'moves/s':>12}{'x baseline' if baseline else '':>13}"]
    for row in rows + report["results"]:
        rate, ratio = rounded(row["moves_per_second"]), rounded(row["ratio"]) if baseline else ""
        lines.append(f"{LABELS[row['name']]:<46}{rate:>12}{ratio:>13}")
    lines += ["", f"{'one call from Python':<46}{'microseconds':>12}"]
    lines += [f"{call['name']:<46}{rounded(call['microseconds']):>12}" for call in report["calls"]]
    lines += ["", ", ".join(f"{name} {version}" for name, version in report["versions"].items())]
    return "\n".join(line.rstrip() for line in lines)


def rounded(number: float) -> str:
    """To three significant digits, with no exponent."""
    return f"{float(f'{number:.3g}'):,.12g}"
