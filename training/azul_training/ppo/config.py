"""The settings of a training run, and their limits."""

import math
import warnings
from collections.abc import Iterator, Mapping
from operator import attrgetter
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from azul_env.agents.expert import EXPERTS
from azul_env.agents.specs import runs_code
from azul_env.compiled.vectors import LANES
from azul_env.encoding.observation import observation_size
from azul_env.networks.checkpoint import (
    BEST,
    STATE_ARCHITECTURE,
    Checkpoint,
    read_best,
    shipped_path,
)
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS, MOST_ROUNDS
from azul_env.support.errors import AzulError, quote, suggest
from azul_training.runs.config_files import (
    ConfigSection,
    Count,
    Fraction,
    Meaning,
    Real,
    RunConfig,
    Source,
    Whole,
)

SELF, SNAPSHOTS = "self", "snapshots"  # in `opponents`, beside agents' specs
YARDSTICK = "greedy"  # every checkpoint plays it, for the progress bar
AFTERSTATE, BOARD, MOVES = "afterstate", "board", "moves"
POLICY_KEYS = {  # of the config's `policy`: what a checkpoint stores to rebuild a built-in one
    AFTERSTATE: ("width", "hidden", "depth"),
    BOARD: ("width",),
    "mlp": ("layers",),
    MOVES: ("trunk", "head", "lookahead"),
}
_MOST_BUFFER_BYTES = 64 << 30
_HARMFUL_TO_PPO = 5e-4  # a learning rate that undoes much of what the shipped network has learnt

Width = Annotated[Count, Field(le=8192)]
Lanes = Annotated[Width, Field(multiple_of=LANES)]


class Policy(ConfigSection):
    name: str = Field(
        AFTERSTATE, description="`afterstate`, `board`, `mlp`, `moves`, or `file.py:Name`"
    )
    width: Width = Field(64, description="`afterstate`: of the table of facts. `board`: of a cell")
    hidden: Lanes = Field(64, description="`afterstate`: width of the hidden layers")
    depth: Annotated[Count, Field(le=16)] = Field(1, description="`afterstate`: hidden layers")
    trunk: Width = Field(128, description="`moves`: width of the layers that read the observation")
    head: Width = Field(64, description="`moves`: width of the layers that score each move")
    lookahead: Literal["none", "reply", "playout", "endgame"] = Field(
        "endgame", description="`moves`: how far the move features look"
    )
    layers: list[Width] = Field([256, 256], max_length=32, description="`mlp`: hidden widths")
    options: dict[str, JsonValue] = Field({}, description="your own class: its keyword arguments")

    def architecture(self) -> dict[str, Any]:
        """What a checkpoint must say for its policy to be rebuilt."""
        if self.name in POLICY_KEYS:
            return self.model_dump(include={"name", *POLICY_KEYS[self.name]})
        place, colon, name = self.name.rpartition(":")
        if not colon:
            raise AzulError(
                f"policy.name is {quote(self.name)}, which is not built in, nor a class such as "
                f"file.py:Name. {suggest(name, POLICY_KEYS)}"
            )
        if place.endswith(".py"):
            if not Path(place).expanduser().is_file():
                raise AzulError(f"policy.name needs the file {quote(place)}, which is not there.")
            place = str(Path(place).expanduser().resolve())
        return {"name": f"{place}:{name}", "options": self.options}

    @field_validator("name", "lookahead", mode="before")
    @classmethod
    def _in_any_case(cls, word: Any) -> Any:
        return word.lower() if isinstance(word, str) and ":" not in word else word

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if self.name == AFTERSTATE and self.width % LANES:
            raise ValueError(f"width must be a multiple of {LANES} for {self.name!r}.")
        if self.options and ":" not in self.name:
            raise ValueError(f"options are for your own class, and {self.name!r} takes none.")
        if self.name != "mlp" and self.layers != Policy.model_fields["layers"].default:
            raise ValueError(f"layers are for the policy 'mlp', not for {self.name!r}.")
        return self


class Snapshots(ConfigSection):
    every: Count = Field(200_000, description="steps between snapshots")
    keep: Annotated[Count, Field(le=256)] = Field(4, description="how many of the latest play")


class RewardConfig(ConfigSection):
    margin: Real = Field(0.1, description="paid for each point of projected margin gained")
    win: Real = Field(1.5, description="paid for a sole win")
    function: str | None = Field(None, description="your own reward besides, as `file.py:name`")


Reward = RewardConfig  # its name in the models that callbacks saved with version 0.1


class Ppo(ConfigSection):
    envs: Count = Field(256, description="games played at once")
    rollout: Count = Field(32, description="steps of each game between updates")
    stagger: Whole = Field(
        0, description="steps of each env over which the games' starts are spread"
    )
    minibatch: Annotated[Whole, Field(ge=2)] = Field(512, description="steps in a gradient step")
    epochs: Count = Field(1, description="passes over each rollout")
    learning_rate: Annotated[Real, Field(gt=0)] = Field(2e-3, description="at the start")
    final_learning_rate: Real = Field(0.0, description="at the end, reached linearly")
    entropy: Real = Field(0.04, description="weight of the entropy bonus at the start")
    final_entropy: Real = Field(0.004, description="at the end, reached linearly")
    clip: Annotated[Real, Field(gt=0)] = Field(0.2, description="PPO's clip range")
    gamma: Fraction = Field(1.0, description="discount")
    gae_lambda: Fraction = Field(0.8, description="how far advantages reach")
    value_weight: Real = Field(20.0, description="weight of the value loss")
    max_grad_norm: Annotated[Real, Field(gt=0)] = Field(1.0, description="gradient clipping")
    rare_move: Fraction = Field(0.05, description="for facts: less likely moves are only sampled")

    @property
    def steps_per_update(self) -> int:
        return self.envs * self.rollout

    def at(self, done: float) -> Self:
        """With the learning rate and the entropy weight that are due at a fraction of the run."""
        rate = self.learning_rate + done * (self.final_learning_rate - self.learning_rate)
        entropy = self.entropy + done * (self.final_entropy - self.entropy)
        return self.model_copy(update={"learning_rate": rate, "entropy": entropy})


class Checkpoints(ConfigSection):
    every: Count = Field(100_000, description="steps between checkpoints and their matches")
    opponents: list[str] = Field(
        ["greedy", "heuristic"], min_length=1, description="`best` has the top mean score here"
    )
    games: Count = Field(200, description="games against each")
    replays: Whole = Field(2, description="games of each match to save")

    @property
    def all_opponents(self) -> list[str]:
        return list(dict.fromkeys([YARDSTICK, *self.opponents]))


class TrainConfig(RunConfig):
    may_change_on_resume = ("steps", "device", "threads", "precision")
    foreign_keys = MappingProxyType({"stages": "expert"})

    seed: Whole = Field(0, description="fixes the weights, for a thread count and a machine")
    steps: Count = Field(500_000, description="the learner's moves, rounded up to whole rollouts")
    start_from: str | None = Field(None, description="a checkpoint or run folder, or `ppo`")
    device: str = Field("cpu", description="a torch device, or `auto`")
    threads: Annotated[Count, Field(le=1024)] = Field(1, description="torch's CPU threads")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="of the `moves` head in training; `auto` is bfloat16 where it is fast"
    )
    opponents: dict[str, Real] = Field(
        {SELF: 1.0}, description="weights of the games: `self`, `snapshots` or any agent's spec"
    )
    max_rounds: Annotated[Count, Field(le=MOST_ROUNDS)] = Field(
        DEFAULT_MAX_ROUNDS, description="a training game ends after this round"
    )
    positions: list[JsonValue] = Field(
        [], description="to start training games from, or files of them"
    )
    positions_fraction: Fraction = Field(1.0, description="of the games that start from those")
    policy: Policy = Policy()
    snapshots: Snapshots = Snapshots()
    reward: RewardConfig = RewardConfig()
    ppo: Ppo = Ppo()
    checkpoints: Checkpoints = Checkpoints()

    @field_validator("positions", mode="before")
    @classmethod
    def _one_as_a_list(cls, given: Any) -> Any:
        if given is None:  # all its items are commented out
            return []
        return given if isinstance(given, list) else [given]

    def code(self) -> set[str]:
        specs = {*self.opponents, *self.checkpoints.opponents}
        own = (name for name in (self.policy.name, self.reward.function or "") if ":" in name)
        return {*filter(runs_code, specs), *own}

    @classmethod
    def meaning_of(cls, source: Source, *changes: Mapping[str, Any]) -> Meaning:
        from azul_training.legacy.config import meaning_of  # which imports this module

        return meaning_of(source, *changes)

    def identity(self) -> dict[str, Any]:
        return {"policy.name": self.policy.name}

    def starting_checkpoint(self) -> Checkpoint | None:
        if (spec := self.start_from) is None:
            return None
        path = Path(spec).expanduser()
        if is_shipped(spec):
            path = shipped_path(MOVES if self.policy.name == MOVES else "ppo", self.setting)
        start, name = read_best(path), quote(spec)
        start.check(self.setting, name)
        if start.architecture["name"] in (STATE_ARCHITECTURE, *EXPERTS):
            raise AzulError(f"start_from needs a policy, such as a run's {BEST}, not {name}.")
        return start

    def completed(self) -> Self:
        """With a built-in starting checkpoint's architecture. It warns of likely slips."""
        config, start = self, self.starting_checkpoint()
        is_from_ppo = self.start_from is not None and is_shipped(self.start_from)
        if start is not None and start.architecture["name"] in POLICY_KEYS:
            for key, value in start.architecture.items():
                if key in self.policy.model_fields_set and getattr(self.policy, key) != value:
                    message = (
                        f"The config has policy.{key} = {quote(getattr(self.policy, key))}, "
                        f"but {quote(self.start_from)} has {quote(value)}."
                    )
                    # A release may ship a deeper `ppo` than the config was written for.
                    if key != "depth" or not is_from_ppo:
                        raise AzulError(message)
                    warnings.warn(f"{message} The run takes its depth.", stacklevel=2)
            config = self.changed({"policy": dict(start.architecture)})
        top_rate = max(config.ppo.learning_rate, config.ppo.final_learning_rate)
        if is_from_ppo and config.policy.name == AFTERSTATE and top_rate >= _HARMFUL_TO_PPO:
            warnings.warn(
                f"At a learning rate of {top_rate:g}, the shipped `ppo` first gets much weaker. "
                "To fine-tune it, try a ppo.learning_rate of 1e-4 with `optimiser: soap`.",
                stacklevel=2,
            )
        for key in ("learning_rate", "final_learning_rate"):
            if (rate := getattr(config.ppo, key)) >= 1:
                message = f"ppo.{key} is {rate:g}. Is a minus sign missing, as in 3e-4?"
                warnings.warn(message, stacklevel=2)
        for key, needed in config._idle_keys():
            warnings.warn(f"{key} has no effect: it is for {needed}.", stacklevel=2)
        return config

    def _idle_keys(self) -> Iterator[tuple[str, str]]:
        """The keys that were given a value which this run will not use, and what they are for."""
        name = self.policy.name
        others = [each for each in reversed(POLICY_KEYS) if each != name]
        owners = {f"policy.{key}": each for each in others for key in POLICY_KEYS[each]}
        owners |= {f"policy.{key}": name for key in POLICY_KEYS.get(name, ())}
        owners |= {"precision": MOVES} | ({} if ":" in name else {"ppo.rare_move": AFTERSTATE})
        for key, owner in owners.items():
            value, default = map(attrgetter(key), (self, TrainConfig()))
            if owner != name and value != default:
                yield key, f"the policy {owner!r}, and this run's is {quote(name)}"
        if 0 < self.ppo.stagger <= self.ppo.rollout:
            yield "ppo.stagger", "more steps than `ppo.rollout`"
        if self.positions_fraction < 1 and not self.positions:
            yield "positions_fraction", "runs that have `positions`"
        if self.snapshots != Snapshots() and not self.opponents.get(SNAPSHOTS):
            yield SNAPSHOTS, f"runs that have `{SNAPSHOTS}` among their opponents"

    def games_by_opponent(self, worker: int = 0, workers: int = 1) -> dict[str, int]:
        """Divide the envs by the opponents' weights. Workers take them in turn, each as many."""
        envs = workers * math.ceil(self.ppo.envs / workers)
        total, passed, edge, games = sum(self.opponents.values()), 0.0, 0, {}
        for name, weight in self.opponents.items():
            if weight:
                passed += weight
                games[name] = len(range(worker, round(envs * passed / total), workers)) - edge
                edge += games[name]
        return games

    @model_validator(mode="after")
    def _possible(self) -> Self:
        ppo, steps = self.ppo, self.ppo.steps_per_update
        rollout = f"a rollout of {ppo.envs:,} envs × {ppo.rollout:,} = {steps:,} steps"
        if steps % ppo.minibatch:
            raise ValueError(
                f"ppo.minibatch is {ppo.minibatch:,}, which does not divide {rollout}."
            )
        size = 4 * steps * (observation_size(self.setting) + self.setting.num_actions)
        if size > _MOST_BUFFER_BYTES:
            raise ValueError(
                f"The buffer for {rollout} would take {size >> 30:,} GB; the limit is 64."
            )
        if not any(self.opponents.values()):
            raise ValueError("opponents must give a weight above 0 to at least one opponent.")
        for name, games in self.games_by_opponent().items():
            if not games:
                raise ValueError(f"The part of the opponent {name!r} is none of {ppo.envs} envs.")
        if not (self.reward.margin or self.reward.win or self.reward.function):
            raise ValueError("reward.margin and reward.win are both 0, so nothing can be learnt.")
        return self


def is_shipped(spec: str) -> bool:
    return spec == "ppo" or (spec.lower() == "ppo" and not Path(spec).exists())
