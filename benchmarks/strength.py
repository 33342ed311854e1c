"""The shipped agents against those of earlier releases, which fill all other seats."""

import json
from collections.abc import Iterator
from subprocess import Popen

from azul_env import Game, Move, evaluate
from azul_env.arena.results import Report
from azul_env.rules.setting import SETTINGS, Setting
from benchmarks.check import Check
from benchmarks.installs import TODAY, Install, first_release, last_release, last_weights

PPO_SEED, EXPERT_SEED = 2026, 2029  # no shipped network was tuned on these
PPO_GAMES, PPO_TARGETS = 4000, {2: 0.62, 3: 0.41, 4: 0.33}  # by the number of players
EXPERT_GAMES, EXPERT_TARGETS = 1000, {2: 0.56, 3: 0.37, 4: 0.28}
NODES, TRIAL_GAMES = 10_000, 96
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
        report = _play("ppo", last_weights("ppo", setting), setting, PPO_GAMES, PPO_SEED)
        name = f"ppo, {setting}, against the last release's"
        yield _score(name, report, PPO_TARGETS[setting.num_players])
        yield Check(f"{name}: a move", _time_ratio(report), "×", at_most=2)


def last_expert() -> Iterator[Check]:
    """At equal time: a short trial finds how many of our nodes take as long as the old one's.

    An equal `ms` would not do, since the two releases overrun a short one by different amounts.
    """
    old = f"expert:nodes={NODES}"
    for setting in SETTINGS:
        trial = _play_experts(old, old, last_release(), setting, TRIAL_GAMES)
        new = f"expert:nodes={round(NODES / _time_ratio(trial))}"
        report = _play_experts(new, old, last_release(), setting, EXPERT_GAMES)
        name = f"{new}, {setting}, against the last release's"
        yield _score(name, report, EXPERT_TARGETS[setting.num_players])
        yield Check(f"{name}: a move", _time_ratio(report), "×", at_most=1.05)


def first_expert() -> Iterator[Check]:
    spec = "expert:ms=20"
    report = _play_experts(spec, spec, first_release(), Setting(), EXPERT_GAMES)
    yield _score(f"{spec} against the first release's", report, 0.62)


def _play_experts(new: str, old: str, release: Install, setting: Setting, games: int) -> Report:
    """Each plays on its own code, in a process of its own."""
    with TODAY.start("-c", _SERVING, new) as ours, release.start("-c", _SERVING, old) as theirs:
        experts = _Remote(ours), _Remote(theirs)
        # A few whole games first, so that starting and compiling are not timed.
        _play(*experts, setting, setting.num_players, EXPERT_SEED)
        return _play(*experts, setting, games, EXPERT_SEED)


def _play(new: object, old: object, setting: Setting, games: int, seed: int) -> Report:
    return evaluate(new, old, games, seed=seed, progress=False, **setting._asdict()).to_dict()


def _score(name: str, report: Report, target: float) -> Check:
    (match,) = report["results"]
    low, high = match["score_ci"]
    interval = f"({low:.3f} to {high:.3f}) in {match['games']:,} games"
    return Check(name, match["score"], interval, at_least=target)


def _time_ratio(report: Report) -> float:
    (timing,) = report["timing"]
    return timing["ms_per_move"] / timing["opponent_ms_per_move"]


class _Remote:
    def __init__(self, process: Popen[str]) -> None:
        self._process = process

    def act(self, game: Game) -> Move:
        print(json.dumps(game.to_dict()), file=self._process.stdin, flush=True)
        return game.to_move(int(self._process.stdout.readline()))
