"""How fast the `afterstate` policy learns and plays, beside `moves`, in processor time."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import process_time

from azul_env.arena.matches import play_match
from azul_env.networks.checkpoint import LATEST, read_checkpoint
from azul_env.rules.setting import SETTINGS, Setting
from benchmarks.check import Check

GAMES, SEED = 2000, 2026


def learning() -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as folder:
        for preset in ("moves", "quick"):  # to compile
            _train(preset, Path(folder, f"first-{preset}"), steps=1)
        old_seconds, old_steps = _train("moves", Path(folder, "moves"))
        for seed in range(3):
            run, name = Path(folder, str(seed)), f"quick, seed {seed}"
            seconds, steps = _train("quick", run, seed=seed)
            speed = steps / seconds / (old_steps / old_seconds)
            tally, _ = play_match(run, "moves", Setting(), games=GAMES, seed=SEED, domain="eval")
            yield Check(f"{name}: time, against moves", seconds / old_seconds, "×", at_most=1)
            yield Check(f"{name}: steps a second, against moves", speed, "×", at_least=3)
            yield Check(f"{name}: score against the shipped moves", tally.score, "", at_least=0.42)

    for setting in SETTINGS:
        tally, _ = play_match("ppo", "moves", setting, games=GAMES // 5, seed=SEED, domain="eval")
        ours, theirs = tally.seconds / tally.moves
        yield Check(f"ppo, {setting}: a move, against moves", ours / theirs, "×", at_most=0.4)


def _train(preset: str, run: Path, **overrides: int) -> tuple[float, int]:
    """The whole run's time, with its matches, and its steps."""
    from azul_training import train

    start = process_time()
    train(preset, run, overrides=overrides, progress=False)
    return process_time() - start, read_checkpoint(run / LATEST).notes["steps"]
