"""Judging a run's policy by matches, and keeping its checkpoints."""

import statistics
from collections.abc import Mapping
from pathlib import Path

from azul_env.agents.checkpoint import read_checkpoint, write_checkpoint
from azul_env.agents.policy_agent import CheckpointAgent
from azul_env.agents.run_files import BEST, LATEST, periodic_path
from azul_env.arena.entrants import Entrant
from azul_env.arena.matches import play_match
from azul_env.replay.writing import write_replays
from azul_env.support.errors import AzulError
from azul_training.ppo.config import TrainConfig
from azul_training.ppo.learner import Learner
from azul_training.ppo.resume import save_state
from azul_training.runs.run_folder import STATE


class Checkpointer:
    def __init__(self, config: TrainConfig, folder: Path, opponents: Mapping[str, Entrant]) -> None:
        self._config, self._folder, self._opponents = config, folder, opponents
        try:
            self._record = read_checkpoint(folder / BEST).notes.get("score")
        except FileNotFoundError:
            self._record = None
        except AzulError as error:
            raise AzulError(
                f"{error} Remove it, or put one of checkpoints/ in its place."
            ) from None

    def judge(self, learner: Learner) -> dict[str, float]:
        """The score against each opponent. Every checkpoint of a run meets the same deals."""
        config, plan = self._config, self._config.checkpoints
        agent = CheckpointAgent(learner.checkpoint(), 0, allow_code=True)
        agent.name = f"step {learner.steps}"
        scores, replays = {}, []
        for spec in plan.all_opponents:
            tally, played = play_match(
                agent, self._opponents[spec], config.setting, games=plan.games, seed=config.seed,
                domain="best", replays=plan.replays,
            )  # fmt: skip
            scores[spec] = tally.score
            replays += played
        if replays:
            name = periodic_path(self._folder, learner.steps).with_suffix(".jsonl").name
            write_replays(self._folder / "replays" / name, replays)
        return scores

    def save(self, learner: Learner, seconds: float, scores: dict[str, float] | None) -> None:
        """The training state goes last: a kill before it only repeats some work."""
        mean = None
        if scores:
            mean = statistics.fmean(scores[spec] for spec in self._config.checkpoints.opponents)
        checkpoint = learner.checkpoint(score=mean)
        if scores:
            write_checkpoint(periodic_path(self._folder, learner.steps), checkpoint)
        if self._record is None or (mean is not None and mean >= self._record):
            write_checkpoint(self._folder / BEST, checkpoint)
            self._record = mean
        write_checkpoint(self._folder / LATEST, checkpoint)
        save_state(self._folder / STATE, learner, seconds)
