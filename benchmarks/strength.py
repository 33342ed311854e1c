"""The shipped agents against those of earlier releases, which fill all other seats."""

import json
from collections.abc import Iterator
from subprocess import Popen
from typing import Any

from azul_env import Game, Move, evaluate
from azul_env.rules.setting import SETTINGS, Setting
from benchmarks.check import Check
from benchmarks.installs import TODAY, Install, first_release, last_release, last_weights

SEED = 2026
PPO_GAMES, PPO_TARGETS = 4000, {2: 0.62, 3: 0.41, 4: 0.33}  # by the number of players
EXPERT_GAMES, EXPERT_TARGETS = 1000, {2: 0.56, 3: 0.37, 4: 0.28}
_SERVING = """
import json, sys, azul_env
expert = azul_env.load_agent(sys.argv[1])
for line in sys.stdin:
    game = azul_env.Game.from_dict(json.loads(line))
    print(game.to_action(expert.act(game)), flush=True)
"""


def last_ppo() -> Iterator[Check]:
    """The old weights play on today's code, which gives the same moves."""
    for setting in SETTINGS:
        report = _play("ppo", last_weights("ppo", setting), setting, PPO_GAMES)
        name, (timing,) = f"ppo, {setting}, against the last release's", report["timing"]
        yield _score(name, report, PPO_TARGETS[setting.num_players])
        times = timing["cpu_ms_per_move"] / timing["opponent_cpu_ms_per_move"]
        yield Check(f"{name}: a move", times, "×", at_most=2)


def last_expert() -> Iterator[Check]:
    for setting in SETTINGS:
        yield _experts("expert:ms=5", last_release(), setting, EXPERT_TARGETS[setting.num_players])


def first_expert() -> Iterator[Check]:
    yield _experts("expert:ms=20", first_release(), Setting(), 0.62)


def _experts(spec: str, release: Install, setting: Setting, target: float) -> Check:
    """Each plays on its own code, in a process of its own. The budget is wall time."""
    with TODAY.start("-c", _SERVING, spec) as new, release.start("-c", _SERVING, spec) as old:
        report = _play(_Remote(new), _Remote(old), setting, EXPERT_GAMES)
    commit = release.packages.name.removeprefix(".venv-")
    return _score(f"{spec}, {setting}, against that of {commit}", report, target)


def _play(new: object, old: object, setting: Setting, games: int) -> dict[str, Any]:
    return evaluate(new, old, games, seed=SEED, progress=False, **setting._asdict()).to_dict()


def _score(name: str, report: dict[str, Any], target: float) -> Check:
    (match,) = report["results"]
    low, high = match["score_ci"]
    interval = f"({low:.3f} to {high:.3f}) in {match['games']:,} games"
    return Check(name, match["score"], interval, at_least=target)


class _Remote:
    def __init__(self, process: Popen[str]) -> None:
        self._process = process

    def act(self, game: Game) -> Move:
        print(json.dumps(game.to_dict()), file=self._process.stdin, flush=True)
        return game.to_move(int(self._process.stdout.readline()))
