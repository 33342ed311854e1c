"""`azul bench`."""

import json
import sys

from azul_env.cli.flags import AsJson, Players, Wall
from azul_env.rules.setting import Setting


def command(players: Players = 2, wall: Wall = "coloured", as_json: AsJson = False) -> None:
    """Measure the speed, beside PettingZoo's Connect Four."""
    setting = Setting.checked(players, wall)
    print("Measuring takes about 15 seconds, and longer the first time.", file=sys.stderr)

    from azul_env.bench.suite import as_text, measure

    report = measure(setting)
    print(json.dumps(report, indent=2) if as_json else as_text(report))
    if report["baseline"]["moves_per_second"] is None:
        print("The baseline needs pygame: pip install pygame-ce", file=sys.stderr)
