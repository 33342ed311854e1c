"""The settings of a training run, and their limits."""

from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from azul_env.agents.checkpoint import BEST, STATE_ARCHITECTURE, Checkpoint, read_best, shipped_path
from azul_env.agents.networks import POLICIES
from azul_env.agents.specs import is_import
from azul_env.encoding.observation import observation_size
from azul_env.rules.setting import Setting
from azul_env.search.value_network import VALUE_ARCHITECTURE
from azul_env.support.errors import AzulError, quote, suggest
from azul_training.runs.config_files import Count, Real, RunConfig, Section, Share, Whole

SELF, SNAPSHOTS = "self", "snapshots"  # in `opponents`, beside agents' specs
YARDSTICK = "greedy"  # every checkpoint plays it, for the progress bar
_MOST_BUFFER_BYTES = 64 << 30

Width = Annotated[Count, Field(le=8192)]


class Policy(Section):
    name: str = Field("moves", description="`moves`, `mlp`, or your own class as `file.py:Name`")
    trunk: Width = Field(128, description="`moves`: width of the layers that read the observation")
    head: Width = Field(64, description="`moves`: width of the layers that score each move")
    lookahead: Literal["none", "reply", "playout", "endgame"] = Field(
        "endgame", description="`moves`: how far the move features look"
    )
    layers: list[Width] = Field([256, 256], max_length=32, description="`mlp`: hidden widths")
    options: dict[str, JsonValue] = Field({}, description="your own class: its keyword arguments")

    def architecture(self) -> dict[str, Any]:
        """What a checkpoint must say for its policy to be rebuilt."""
        if self.name in POLICIES:
            return self.model_dump(include={"name", *POLICIES[self.name].keys})
        place, colon, name = self.name.rpartition(":")
        if not colon:
            raise AzulError(
                f"policy.name is {quote(self.name)}, which is not built in, nor a class such as "
                f"file.py:Name. {suggest(name, POLICIES)}"
            )
        if place.endswith(".py"):
            if not Path(place).expanduser().is_file():
                raise AzulError(f"policy.name needs the file {quote(place)}, which is not there.")
            place = str(Path(place).expanduser().resolve())
        return {"name": f"{place}:{name}", "options": self.options}

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if self.options and ":" not in self.name:
            raise ValueError(f"options are for your own class, and {self.name!r} takes none.")
        if self.name != "mlp" and self.layers != Policy.model_fields["layers"].default:
            raise ValueError(f"layers are for the policy 'mlp', not for {self.name!r}.")
        return self


class Snapshots(Section):
    every: Count = Field(200_000, description="steps between snapshots")
    keep: Annotated[Count, Field(le=256)] = Field(4, description="how many of the latest play")


class Reward(Section):
    margin: Real = Field(0.1, description="paid for each point of projected margin gained")
    win: Real = Field(0.5, description="paid for a sole win")


class Ppo(Section):
    envs: Count = Field(256, description="games played at once")
    rollout: Count = Field(32, description="steps of each game between updates")
    minibatch: Annotated[Whole, Field(ge=2)] = Field(512, description="steps in a gradient step")
    epochs: Count = Field(1, description="passes over each rollout")
    learning_rate: Annotated[Real, Field(gt=0)] = Field(2e-3, description="at the start")
    final_learning_rate: Real = Field(0.0, description="at the end, reached linearly")
    entropy: Real = Field(0.045, description="weight of the entropy bonus at the start")
    final_entropy: Real = Field(0.005, description="at the end, reached linearly")
    clip: Annotated[Real, Field(gt=0)] = Field(0.2, description="PPO's clip range")
    gamma: Share = Field(1.0, description="discount")
    gae_lambda: Share = Field(0.8, description="how far advantages reach")
    value_weight: Real = Field(0.5, description="weight of the value loss")
    max_grad_norm: Annotated[Real, Field(gt=0)] = Field(0.5, description="gradient clipping")

    @property
    def steps_per_update(self) -> int:
        return self.envs * self.rollout


class Checkpoints(Section):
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

    num_players: Annotated[Whole, Field(ge=2, le=4)] = Field(2, description="2, 3 or 4")
    wall: str = Field("coloured", description="`coloured` or `grey`")
    seed: Whole = Field(0, description="fixes the weights, for a thread count and a machine")
    steps: Count = Field(500_000, description="the learner's moves, rounded up to whole rollouts")
    start_from: str | None = Field(None, description="a checkpoint or run folder, or `ppo`")
    device: str = Field("cpu", description="a torch device, or `auto`")
    threads: Annotated[Count, Field(le=1024)] = Field(1, description="torch's CPU threads")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="of the `moves` head in training; `auto` is bfloat16 where it is fast"
    )
    opponents: dict[str, Real] = Field(
        {SELF: 1.0}, description="shares of the games: `self`, `snapshots` or any agent's spec"
    )
    policy: Policy = Policy()
    snapshots: Snapshots = Snapshots()
    reward: Reward = Reward()
    ppo: Ppo = Ppo()
    checkpoints: Checkpoints = Checkpoints()

    @property
    def setting(self) -> Setting:
        return Setting(self.num_players, self.wall)

    def code(self) -> set[str]:
        specs = {*self.opponents, *self.checkpoints.opponents}
        return {*filter(is_import, specs), *([self.policy.name] if ":" in self.policy.name else [])}

    def starting_checkpoint(self) -> Checkpoint | None:
        if (spec := self.start_from) is None:
            return None
        path = shipped_path("ppo", self.setting) if spec == "ppo" else Path(spec).expanduser()
        start, name = read_best(path), quote(spec)
        start.check(self.setting, name)
        if start.architecture["name"] in (STATE_ARCHITECTURE, VALUE_ARCHITECTURE):
            raise AzulError(f"start_from needs a policy, such as a run's {BEST}, not {name}.")
        return start

    def completed(self) -> Self:
        """With a built-in starting checkpoint's architecture, where it does not name its own."""
        start = self.starting_checkpoint()
        if start is None or start.architecture["name"] not in POLICIES:
            return self
        for key, value in start.architecture.items():
            if key in self.policy.model_fields_set and getattr(self.policy, key) != value:
                raise AzulError(
                    f"The config has policy.{key} = {quote(getattr(self.policy, key))}, "
                    f"but {quote(self.start_from)} has {quote(value)}."
                )
        return self.changed({"policy": start.architecture})

    def games_by_opponent(self) -> dict[str, int]:
        """Divide the envs by the shares."""
        total, passed, edge, games = sum(self.opponents.values()), 0.0, 0, {}
        for name, share in self.opponents.items():
            if share:
                passed += share
                games[name] = round(self.ppo.envs * passed / total) - edge
                edge += games[name]
        return games

    @field_validator("wall")
    @classmethod
    def _known_wall(cls, wall: str) -> str:
        return Setting.checked(2, wall).wall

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
        if ppo.rollout <= self.num_players > 2 and self.opponents.get(SELF):
            raise ValueError(
                f"ppo.rollout is {ppo.rollout}, but in self-play with {self.num_players} players "
                f"it takes {self.num_players + 1} steps for a seat to move twice."
            )
        if not any(self.opponents.values()):
            raise ValueError("opponents must give a share above 0 to at least one opponent.")
        for name, games in self.games_by_opponent().items():
            if not games:
                raise ValueError(f"The share of the opponent {name!r} is none of {ppo.envs} envs.")
        if not self.reward.margin and not self.reward.win:
            raise ValueError("reward.margin and reward.win are both 0, so nothing can be learnt.")
        return self
