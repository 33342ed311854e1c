"""A run's `max_rounds`, and the positions that its games start from."""

import json
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3.common.callbacks import BaseCallback

from azul_env import Game, observation_sections
from azul_env.support.errors import AzulError
from azul_training.runs.metrics import read_metrics
from tests.training.tiny_runs import STRIDE, latest, train_tiny

LATE = "BBYR/KKWW/RRRR | 30 | 40 | round=7 lid=-"
ROUND = observation_sections()["round"].slice.start


def rounds_seen(out="run", **overrides):
    """The round of each game after each step, and whether the game is new."""
    steps = []

    def note(step, _):
        steps.append((8 * step["new_obs"][:, ROUND], step["dones"]))
        return True

    train_tiny(out, overrides, callback=note)
    return map(np.array, zip(*steps, strict=True))


def test_training_games_end_at_max_rounds_and_matches_do_not():
    rounds, _ = rounds_seen(max_rounds=2)
    assert set(rounds.flat) == {1, 2}
    assert max(len(each["rounds"]) for each in replays()) > 2


def test_staggered_games_start_one_rollout_apart():
    (plain, _), (staggered, _) = rounds_seen(), rounds_seen(out="other", **{"ppo.stagger": 48})
    restarts = [np.argwhere(np.diff(each[:40], axis=0) < 0).tolist() for each in (plain, staggered)]
    assert restarts == [[], [[15, 1], [15, 4], [15, 7], [31, 2], [31, 5]]]


def test_a_callback_sees_the_games_that_staggering_has_started():
    class Comparing(BaseCallback):
        def _on_rollout_start(self):
            rounds = self.training_env.states()["round"]
            agree.append(np.array_equal(8 * self.model._last_obs[:, ROUND], rounds))

        def _on_step(self):
            return True

    agree = []
    train_tiny(overrides={"ppo.stagger": 48}, callback=Comparing())
    assert agree == [True] * 4


def replays():
    files = Path("run/replays").iterdir()
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def test_a_fraction_of_the_games_start_from_the_positions():
    changes = {"max_rounds": 1, "positions": LATE, "positions_fraction": 0.25, "steps": 4096}
    rounds, is_new = rounds_seen(**changes, **{"checkpoints.every": 4096})
    assert set(rounds[is_new]) == {1, 7}
    assert np.mean(rounds[is_new] == 7) == pytest.approx(0.25, abs=0.08)


def test_positions_give_the_same_run_however_they_are_given():
    games = [Game.from_text(LATE), Game(seed=1)]
    Path("a.txt").write_text("\n".join(game.to_text() for game in games))
    Path("b.txt").write_text(f"# mine\r\n\r\n{LATE}  # late\r\n{games[1].to_text()}\r\n", "utf-16")
    Path("c.jsonl").write_text("\n".join(json.dumps(game.to_dict()) for game in games))
    Path("d.json").write_text(json.dumps([game.to_dict() for game in games], indent=1))
    given = ["a.txt", "b.txt", "c.jsonl", "d.json", games]
    given += [[game.to_text() for game in games], [game.to_dict() for game in games]]
    runs = [train_tiny(f"run{n}", {"positions": each}) for n, each in enumerate(given)]
    assert len({latest(run).weights_hash for run in runs}) == 1
    assert latest(train_tiny()).weights_hash != latest(runs[0]).weights_hash
    train_tiny(runs[-1], {"positions": given[-1], "steps": 5 * STRIDE}, resume=True)
    assert latest(runs[-1]).notes["steps"] == 5 * STRIDE


def test_a_game_that_a_bot_ends_before_the_learners_turn_is_dealt_anew():
    position = "- B | 30 - .xxxx | 40 | round=7 lid=-"
    train_tiny(overrides={"positions": position, "opponents": {"heuristic": 1}, "max_rounds": 7})
    assert len(read_metrics(Path("run"))) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "holds no position"),
        (f"{LATE}\nBBYR | 0 | 0 | 0\n", "line 2: The position is for 3 players"),
        (f"{LATE}\n\nBBYR\n", "line 3"),
    ],
)
def test_a_bad_file_is_refused_before_a_folder_is_made(text, message):
    Path("p.txt").write_text(text)
    with pytest.raises(AzulError, match=message):
        train_tiny(overrides={"positions": "p.txt"})
    assert not Path("run").exists()
