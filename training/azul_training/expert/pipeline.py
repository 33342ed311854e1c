"""Generation after generation: play games, fit the value, and keep it if it wins a match."""

import math
import time
from collections.abc import Callable
from contextlib import closing, suppress

import torch

from azul_env.arena.entrants import enter
from azul_env.arena.matches import play_match
from azul_env.networks.checkpoint import BEST, LATEST, Checkpoint, read_checkpoint, write_checkpoint
from azul_env.networks.packing import VALUE_ARCHITECTURE
from azul_env.parallel.workers import Workers, open_workers
from azul_env.rules.rng import derive_seed
from azul_env.support.errors import AzulError
from azul_env.support.progress import Progress
from azul_env.support.signals import Abandoned, expendable, stop_requests, uninterrupted
from azul_training.expert.config import ExpertConfig, Stage
from azul_training.expert.examples import VALUE_NETWORKS, Archive
from azul_training.expert.fitting import fit
from azul_training.expert.self_play import Shard, play_games, searcher
from azul_training.runs.config_files import load_config
from azul_training.runs.launch import CONFIG, Launch
from azul_training.runs.metrics import SCORE, Metrics
from azul_training.runs.torch_glue import load_tensors, using_threads

_GAMES_PER_SHARD = 200
_MEASURES = ("steps", "seconds", "positions", "error", SCORE + "champion", "accepted")


def run_pipeline(launch: Launch[ExpertConfig], *, jobs: int = 1, ray: str | None = None) -> None:
    schedule = launch.config.schedule()
    with (
        open_workers(jobs=jobs, ray=ray) as workers,
        stop_requests() as carry_on,
        using_threads(1),
    ):
        pipeline = _Pipeline(launch, workers, carry_on)
        with launch.claimed():
            launch.check_resumable(LATEST, f"Copy its {BEST} to that name, to go on from there.")
            pipeline.pick_up()
            launch.record()
            metrics = Metrics(launch.folder, pipeline.generation)
            with closing(metrics), Progress(len(schedule), pipeline.generation, shown=True) as bar:
                while pipeline.generation < len(schedule) and carry_on():
                    with suppress(Abandoned):
                        pipeline.advance(schedule[pipeline.generation], metrics, bar)
                if pipeline.generation < len(schedule):
                    bar.say(f"Stopped. {launch.how_to_go_on('expert')}")
                elif not (launch.folder / BEST).exists():
                    bar.say(f"No generation beat search, so there is only {LATEST} to play.")


class _Pipeline:
    """`latest` is the newest fit, and says how far the run is. `best` is the champion."""

    def __init__(
        self, launch: Launch[ExpertConfig], workers: Workers, carry_on: Callable[[], bool]
    ) -> None:
        self._config, self._folder = launch.config, launch.folder
        self._workers, self._carry_on, self._setting = workers, carry_on, launch.config.setting
        self._archive = Archive(launch.folder, self._setting.num_players)
        specs = {spec for stage in self._config.stages for spec in stage.explorers}
        self._explorers = launch.from_where_it_started(
            lambda: {spec: enter(spec, allow_code=launch.allow_code) for spec in specs}
        )
        for explorer in self._explorers.values():
            explorer.agent.check(self._setting)
        torch.manual_seed(derive_seed(self._config.seed, "weights"))
        latest, self.generation, self._seconds = self._read(LATEST), 0, 0.0
        self._name = latest.architecture["name"] if latest else self._archive.architecture()
        self._network = VALUE_NETWORKS[self._name](self._setting)
        self._untrained = self._checkpoint() if self._name == VALUE_ARCHITECTURE else None

    def pick_up(self) -> None:
        if latest := self._read(LATEST):
            load_tensors(self._network, latest.tensors)
            self._adopt(latest)
            stored = load_config(ExpertConfig, self._folder / CONFIG)
            if stored.first(self.generation) != self._config.first(self.generation):
                raise AzulError(
                    f"This run has played {self.generation} generations, whose stages cannot "
                    "change. Keep them, and add more."
                )

    def advance(self, stage: Stage, metrics: Metrics, bar: Progress) -> None:
        generation, start = self.generation + 1, time.monotonic()
        champion = self._read(BEST)
        self._play(generation, stage, champion or self._untrained, bar)
        bar.advance_to(self.generation, f"generation {generation}: fitting")
        window = range(generation - stage.window + 1, generation + 1)
        examples = self._archive.read(window, self._name)
        load_tensors(self._network, self._network.weights())  # as a resumed run would have them
        seed = derive_seed(self._config.seed, "fit", generation)
        error = fit(self._network, examples, stage, self._config.optimiser, seed, self._carry_on)
        if error is None:
            return

        bar.advance_to(self.generation, f"generation {generation}: playing the champion")
        score, accepted = self._match(generation, stage, champion)
        seconds = self._seconds + time.monotonic() - start
        row = generation, seconds, len(examples["targets"]), error, score, accepted
        metrics.add(dict(zip(_MEASURES, row, strict=True)))
        latest = self._checkpoint(generation=generation, seconds=seconds, accepted=accepted)
        write_checkpoint(self._folder / LATEST, latest)
        self._adopt(latest)
        widest = max(each.window for each in self._config.stages)
        self._archive.drop_before(generation - widest + 2)
        verdict = f", {score:.3f} against the champion, {'' if accepted else 'not '}accepted"
        report = f"generation {generation}, {seconds:.0f} s: error {error:.2f} points"
        bar.say(report + verdict * bool(stage.match_games))

    def _adopt(self, latest: Checkpoint) -> None:
        self.generation, self._seconds = latest.notes["generation"], latest.notes["seconds"]
        if latest.notes["accepted"]:
            write_checkpoint(self._folder / BEST, latest)

    def _play(
        self, generation: int, stage: Stage, champion: Checkpoint | None, bar: Progress
    ) -> None:
        """Play the shards that are not on disk yet."""
        workers, firsts = self._workers, range(0, stage.games, _GAMES_PER_SHARD)
        missing = [first for first in firsts if not self._archive.has(generation, first)]
        shared = workers.share(champion)
        explorers = {spec: self._explorers[spec].send_to(workers) for spec in stage.explorers}
        shards = []
        for first in missing:
            seed = derive_seed(self._config.seed, "games", generation, first)
            size = min(_GAMES_PER_SHARD, stage.games - first)
            shards.append(Shard(self._setting, self._name, seed, size, stage, shared, explorers))
        with closing(workers.map(play_games, shards)) as results, expendable():
            for done, (index, examples) in enumerate(results, len(firsts) - len(missing) + 1):
                with uninterrupted():
                    self._archive.add(generation, missing[index], examples)
                games = f"{min(done * _GAMES_PER_SHARD, stage.games):,} of {stage.games:,} games"
                bar.advance_to(self.generation, f"generation {generation}: {games}")

    @expendable()
    def _match(
        self, generation: int, stage: Stage, champion: Checkpoint | None
    ) -> tuple[float, bool]:
        """The new network's score, and whether it becomes the champion."""
        if stage.match_games == 0:
            return math.nan, True
        new, old = (searcher(each, stage.match_nodes) for each in (self._checkpoint(), champion))
        games, seed = stage.match_games, derive_seed(self._config.seed, generation)
        tally, _ = play_match(
            new,
            old,
            self._setting,
            games=games,
            seed=seed,
            domain="best",
            workers=self._workers,
            sprt=stage.sprt,
        )
        if stage.sprt:
            return tally.score, stage.sprt.accepted(tally.pairs) == "H1"
        return tally.score, tally.score > 1 / self._setting.num_players

    def _checkpoint(self, **notes: object) -> Checkpoint:
        return Checkpoint(self._setting, {"name": self._name}, self._network.weights(), notes)

    def _read(self, name: str) -> Checkpoint | None:
        return read_checkpoint(self._folder / name) if (self._folder / name).exists() else None
