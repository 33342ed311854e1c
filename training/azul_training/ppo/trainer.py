"""A training run, from its config to its last checkpoint."""

import time
from collections.abc import Callable
from pathlib import Path

from azul_env.agents.protocol import AgentError
from azul_env.agents.run_files import periodic_path
from azul_env.arena.entrants import seeded_globals
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError
from azul_env.support.progress import Progress
from azul_env.support.signals import stop_requests
from azul_training.ppo.checkpointer import Checkpointer
from azul_training.ppo.config import YARDSTICK, TrainConfig
from azul_training.ppo.inputs import Inputs, load_inputs, with_starting_policy
from azul_training.ppo.learner import MEASURES, Learner
from azul_training.ppo.resume import load_state, save_state
from azul_training.runs.config_files import Overrides, Source
from azul_training.runs.launch import Launch, plan_launch
from azul_training.runs.metrics import SCORE, Metrics
from azul_training.runs.run_folder import (
    STATE,
    check_resumable,
    claimed,
    from_where_it_started,
    record_launch,
)
from azul_training.runs.torch_threads import using_threads

_START_ANEW = "To go on from its weights, begin a new run with --set start_from=FOLDER."


def train(
    config: Source | None = None,
    out: StrPath | None = None,
    *,
    overrides: Overrides = (),
    resume: bool = False,
    allow_code: bool = False,
    progress: bool = True,
) -> Path:
    """Train by a preset's name, a YAML file or a mapping, and return the run folder.

    `overrides` maps keys such as `"ppo.envs"` to values. Ctrl-C saves, and is then raised.
    """
    launch = plan_launch(
        TrainConfig, config, out, overrides, resume=resume, allow_code=allow_code,
        complete=with_starting_policy,
    )  # fmt: skip
    run(launch, inputs_of(launch, allow_code), progress=progress)
    return launch.folder


def inputs_of(launch: Launch[TrainConfig], allow_code: bool) -> Inputs:
    check_resumable(launch.folder, STATE, _START_ANEW)
    is_begun = (launch.folder / STATE).exists()
    return from_where_it_started(
        launch.folder, lambda: load_inputs(launch.config, allow_code, is_begun=is_begun)
    )


def run(launch: Launch[TrainConfig], inputs: Inputs, *, progress: bool) -> None:
    config, folder = launch.config, launch.folder
    with stop_requests() as carry_on, using_threads(config.threads), seeded_globals(0):
        learner = Learner(config, inputs)
        with claimed(folder, new=launch.is_new):
            checkpointer, seconds = (
                Checkpointer(config, folder, inputs.opponents),
                _pick_up(folder, learner),
            )
            if learner.steps >= config.steps:
                if not periodic_path(folder, learner.steps).exists():  # its matches were cut short
                    checkpointer.save(learner, seconds, checkpointer.judge(learner))
                Progress(0, 0, progress).say(
                    f"{folder} is finished, at step {learner.steps:,}. For more, add --set steps=N."
                )
                return
            record_launch(folder, config, launch.overrides)
            scores = [SCORE + spec for spec in config.checkpoints.all_opponents]
            names = ["steps", "seconds", "steps_per_second", *MEASURES, *scores]
            metrics = Metrics(folder, names, learner.steps)
            if not learner.steps:  # so that there is never a checkpoint without a state
                save_state(folder / STATE, learner, seconds)
            with Progress(config.steps, learner.steps, progress) as bar:
                bar.say(f"Training {config.setting} in {folder}, from step {learner.steps:,}.")
                _learn(learner, checkpointer, metrics, bar, seconds, carry_on)
                if learner.steps < config.steps:
                    bar.say(f"Saved at step {learner.steps:,}. {launch.how_to_go_on('train')}")


def _pick_up(folder: Path, learner: Learner) -> float:
    try:
        return load_state(folder / STATE, learner) if (folder / STATE).exists() else 0.0
    except AzulError as error:
        raise AzulError(f"{error} {_START_ANEW}") from None


def _learn(
    learner: Learner,
    checkpointer: Checkpointer,
    metrics: Metrics,
    bar: Progress,
    seconds: float,
    carry_on: Callable[[], bool],
) -> None:
    config, stride = learner.config, learner.config.ppo.steps_per_update
    start, saved, standing = time.monotonic() - seconds, learner.steps, ""
    while learner.steps < config.steps:
        before = time.monotonic()
        measures = learner.update(carry_on)
        if measures is None:
            if learner.steps > saved:
                checkpointer.save(learner, time.monotonic() - start, None)
            return
        speed, scores = stride / (time.monotonic() - before), {}
        seconds = time.monotonic() - start
        row = {"steps": learner.steps, "seconds": seconds, "steps_per_second": speed, **measures}
        if learner.steps % config.checkpoints.every < stride or learner.steps >= config.steps:
            try:
                scores = checkpointer.judge(learner)
            except (AgentError, KeyboardInterrupt):  # an opponent's fault, or a second Ctrl-C
                metrics.add(row)
                checkpointer.save(learner, seconds, None)
                raise
        metrics.add(row | {SCORE + spec: score for spec, score in scores.items()})
        if scores:
            checkpointer.save(learner, seconds, scores)
            saved, standing = learner.steps, f", {scores[YARDSTICK]:.2f} against {YARDSTICK}"
            results = ", ".join(f"{score:.3f} against {spec}" for spec, score in scores.items())
            bar.say(f"step {learner.steps:,}, {seconds:.0f} s: {results}")
        bar.advance_to(learner.steps, f"{speed:,.0f} steps/s{standing}")
