"""A training run, from its config to its last checkpoint."""

import contextlib
import math
import statistics
import time
from collections.abc import Mapping
from pathlib import Path

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback

from azul_env.agents.isolation import seeded_globals
from azul_env.agents.policy_agent import CheckpointAgent
from azul_env.arena.entrants import Entrant
from azul_env.arena.matches import play_match
from azul_env.networks.checkpoint import (
    BEST,
    LATEST,
    STATE_ARCHITECTURE,
    periodic_path,
    read_checkpoint,
    write_checkpoint,
)
from azul_env.parallel.workers import WorkerDiedError
from azul_env.replay.writing import write_replays
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, quote
from azul_env.support.progress import Progress
from azul_env.support.signals import Abandoned, expendable, stop_requests
from azul_training.ppo.config import YARDSTICK, TrainConfig
from azul_training.ppo.learner import Dependencies, Learner, load_dependencies
from azul_training.ppo.workers import helping, open_group
from azul_training.runs.config_files import Overrides, Source
from azul_training.runs.launch import STATE, Launch, plan_launch
from azul_training.runs.metrics import SCORE, Metrics, Row
from azul_training.runs.torch_glue import DivergenceError, using_threads
from azul_training.sb3.callbacks import RunCallback, as_callback

_START_ANEW = "To go on from its weights, begin a new run with --set start_from=FOLDER."
_LEAST_USEFUL_PART = 256  # of a minibatch, in steps. With fewer, fixed costs eat much of the gain


def train(
    config: Source | None = None,
    out: StrPath | None = None,
    *,
    overrides: Overrides = (),
    resume: bool = False,
    allow_code: bool = False,
    progress: bool = True,
    callback: MaybeCallback = None,
    jobs: int = 1,
    ray: str | None = None,
) -> Path:
    """Train by a preset's name, a YAML file or a mapping, and return the run folder.

    `overrides` maps keys such as `"ppo.envs"` to values. Ctrl-C saves, and is then raised.
    `callback` is as in stable-baselines3's `learn`. If it stops the run or raises, that saves too.
    `jobs` workers train the one run, on this machine or on the Ray cluster at the address `ray`.
    """
    callback = as_callback(callback)
    launch = plan_launch(TrainConfig, config, out, overrides, resume=resume, allow_code=allow_code)
    run(launch, dependencies_of(launch), progress=progress, callback=callback, jobs=jobs, ray=ray)
    return launch.folder


def dependencies_of(launch: Launch[TrainConfig]) -> Dependencies:
    launch.check_resumable(STATE, _START_ANEW)
    is_begun = (launch.folder / STATE).exists()
    return launch.from_where_it_started(
        lambda: load_dependencies(launch.config, launch.allow_code, is_begun)
    )


def run(
    launch: Launch[TrainConfig],
    dependencies: Dependencies,
    *,
    progress: bool,
    callback: BaseCallback | None = None,
    jobs: int = 1,
    ray: str | None = None,
) -> None:
    config, folder = launch.config, launch.folder
    with (
        open_group(config, dependencies, jobs, ray) as (group, workers),
        stop_requests() as carry_on,
        using_threads(config.threads),
        seeded_globals(0),
    ):
        learner = Learner(config, dependencies, group)
        with launch.claimed():
            trainer = Trainer(learner, folder, dependencies.opponents)
            if learner.steps >= config.steps:
                if not periodic_path(folder, learner.steps).exists():  # its matches were cut short
                    trainer.save(trainer.play_matches())
                Progress(0, 0, progress).say(
                    f"{folder} is finished, at step {learner.steps:,}. For more, add --set steps=N."
                )
                return
            launch.record()
            events = RunCallback(callback, carry_on)
            with (
                contextlib.closing(Metrics(folder, learner.steps)) as metrics,
                Progress(config.steps, learner.steps, progress) as bar,
                events.around(learner.model, config.steps, folder),
            ):
                where = f"in {folder}" + (f" on {group.size} workers" if group.size > 1 else "")
                bar.say(f"Training {config.setting} {where}, from step {learner.steps:,}.")
                if group.size > 1 and config.ppo.minibatch < group.size * _LEAST_USEFUL_PART:
                    bar.say(_how_to_feed(config, group.size))
                try:
                    with helping(learner, dependencies, workers, carry_on):
                        trainer.learn(metrics, bar, events)
                except WorkerDiedError as error:
                    raise WorkerDiedError(f"{error} {_how_far(learner, launch)}") from error
                if learner.steps < config.steps or not carry_on():
                    bar.say(_how_far(learner, launch))


def _how_to_feed(config: TrainConfig, workers: int) -> str:
    times = math.ceil(workers * _LEAST_USEFUL_PART / config.ppo.minibatch)
    return (
        f"Each worker has only a small part of a minibatch. A run with ppo.minibatch="
        f"{times * config.ppo.minibatch} and ppo.envs={times * config.ppo.envs} would go faster."
    )


def _how_far(learner: Learner, launch: Launch[TrainConfig]) -> str:
    return f"Saved at step {learner.steps:,}. {launch.how_to_go_on('train')}"


class Trainer:
    """Updates a learner from where its folder left off, plays its matches and keeps checkpoints."""

    def __init__(self, learner: Learner, folder: Path, opponents: Mapping[str, Entrant]) -> None:
        self._learner, self._folder, self._opponents = learner, folder, opponents
        self._best_score, self._seconds, self._standing = None, 0.0, ""
        try:
            advice = "Remove it, or put one of checkpoints/ in its place."
            if (folder / BEST).exists():
                self._best_score = read_checkpoint(folder / BEST).notes.get("score")
            advice = _START_ANEW
            if (folder / STATE).exists():
                state = read_checkpoint(folder / STATE)
                if state.architecture != {"name": STATE_ARCHITECTURE}:
                    name = quote(str(folder / STATE))
                    raise AzulError(f"{name} is a checkpoint, but not a run's training state.")
                learner.restore(state)
                self._seconds = state.notes["seconds"]
        except AzulError as error:
            raise AzulError(f"{error} {advice}") from None

    def learn(self, metrics: Metrics, bar: Progress, callback: RunCallback) -> None:
        """However this ends, the updates so far are saved, unless the weights have gone wrong."""
        learner, start = self._learner, time.monotonic() - self._seconds
        if not learner.steps:  # so that there is never a checkpoint without a state
            write_checkpoint(self._folder / STATE, learner.state(self._seconds))
        self._saved = learner.steps
        try:
            while learner.steps < learner.config.steps:
                before, steps = time.monotonic(), learner.steps
                if (measures := learner.update(callback)) is None:
                    break
                self._seconds = time.monotonic() - start
                speed = (learner.steps - steps) / (time.monotonic() - before)
                row = {"steps": learner.steps, "seconds": self._seconds, "steps_per_second": speed}
                self._after_update(row | measures, metrics, bar, callback)
        except Abandoned:
            pass
        except DivergenceError:
            self._saved = learner.steps
            raise
        finally:
            if learner.steps > self._saved:
                self.save({})

    def _after_update(
        self, row: Row, metrics: Metrics, bar: Progress, callback: RunCallback
    ) -> None:
        """Record its measures and, if a checkpoint is due, play its matches and save it."""
        steps, config, scores = self._learner.steps, self._learner.config, {}
        try:
            if steps % config.checkpoints.every < self._learner.stride or steps >= config.steps:
                scores = self.play_matches()
        finally:
            opponents = config.checkpoints.all_opponents
            metrics.add({**row, **{SCORE + spec: scores.get(spec, math.nan) for spec in opponents}})
        if scores:
            self.save(scores)
            callback.record_scores({SCORE + spec: score for spec, score in scores.items()})
            self._standing = f", {scores[YARDSTICK]:.2f} against {YARDSTICK}"
            results = ", ".join(f"{score:.3f} against {spec}" for spec, score in scores.items())
            bar.say(f"step {steps:,}, {self._seconds:.0f} s: {results}")
        bar.advance_to(steps, f"{row['steps_per_second']:,.0f} steps/s{self._standing}")

    @expendable()
    def play_matches(self) -> dict[str, float]:
        """The score against each opponent. Every checkpoint of a run meets the same deals."""
        learner = self._learner
        config, plan = learner.config, learner.config.checkpoints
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

    def save(self, scores: Mapping[str, float]) -> None:
        """The training state goes last: a kill before it only repeats some work."""
        learner, rivals = self._learner, self._learner.config.checkpoints.opponents
        mean = statistics.fmean(scores[spec] for spec in rivals) if scores else None
        checkpoint, self._saved = learner.checkpoint(score=mean), learner.steps
        if scores:
            write_checkpoint(periodic_path(self._folder, learner.steps), checkpoint)
        if self._best_score is None or (mean is not None and mean >= self._best_score):
            write_checkpoint(self._folder / BEST, checkpoint)
            self._best_score = mean
        write_checkpoint(self._folder / LATEST, checkpoint)
        write_checkpoint(self._folder / STATE, learner.state(self._seconds))
