"""The shipped agents against those of earlier releases, which fill all other seats."""

import json
from collections.abc import Iterator
from subprocess import Popen

from azul_env import Game, Move, evaluate
from azul_env.networks.checkpoint import shipped_path
from azul_env.rules.setting import SETTINGS, Setting
from benchmarks.check import Check
from benchmarks.installs import TODAY, Install, first_release, last_release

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
        (old,) = last_release().packages.rglob(shipped_path("ppo", setting).name)
        name, target = f"ppo, {setting}, against the last release's", PPO_TARGETS[setting[0]]
        yield _match(name, "ppo", str(old), setting, PPO_GAMES, target)


def last_expert() -> Iterator[Check]:
    for setting in SETTINGS:
        yield _experts("expert:ms=5", last_release(), setting, EXPERT_TARGETS[setting.num_players])


def first_expert() -> Iterator[Check]:
    yield _experts("expert:ms=20", first_release(), Setting(), 0.62)


def _experts(spec: str, release: Install, setting: Setting, target: float) -> Check:
    """Each plays on its own code, in a process of its own. The budget is wall time."""
    with TODAY.start("-c", _SERVING, spec) as new, release.start("-c", _SERVING, spec) as old:
        name = f"{spec}, {setting}, against that of {release.packages.name.partition('-')[2]}"
        return _match(name, _Remote(new), _Remote(old), setting, EXPERT_GAMES, target)


def _match(
    name: str, new: object, old: object, setting: Setting, games: int, target: float
) -> Check:
    result = evaluate(new, old, games, seed=SEED, progress=False, **setting._asdict())
    (match,) = result.to_dict()["results"]
    low, high = match["score_ci"]
    interval = f"({low:.3f} to {high:.3f}) in {match['games']:,} games"
    return Check(name, result.score, interval, at_least=target)


class _Remote:
    def __init__(self, process: Popen[str]) -> None:
        self._process = process

    def act(self, game: Game) -> Move:
        print(json.dumps(game.to_dict()), file=self._process.stdin, flush=True)
        return game.to_move(int(self._process.stdout.readline()))
