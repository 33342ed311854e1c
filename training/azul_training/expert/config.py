"""The settings of the pipeline that trains `expert`'s value network."""

import math
from types import MappingProxyType
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from azul_env.agents.specs import runs_code
from azul_env.arena.sprt import Sprt
from azul_env.rules.setting import Setting
from azul_training.runs.config_files import ConfigSection, Count, Fraction, Real, RunConfig, Whole

_MOST_NODES = 10**9
_LEADS = BeforeValidator(lambda leads: None if leads is None else Sprt.checked(leads))


class Stage(ConfigSection):
    renamed_keys = MappingProxyType({"reach": "td_lambda"})

    generations: Annotated[Count, Field(le=10_000)] = Field(1, description="rounds of the pipeline")
    games: Count = Field(5000, description="new games in each")
    nodes: Annotated[Whole, Field(le=_MOST_NODES)] = Field(
        500, description="the search's budget for a move in them; with 0, `ppo` plays"
    )
    teacher: bool = Field(False, description="the shipped `value` network plays and forecasts")
    explorers: dict[str, Fraction] = Field(
        {"random": 0.05}, description="specs, and the chance that each makes a move instead"
    )
    td_lambda: Fraction = Field(
        0.93, description="λ: how much of a target comes from the next move's"
    )
    window: Count = Field(4, description="the latest generations whose games are fitted")
    epochs: Count = Field(4, description="passes over them")
    learning_rate: Annotated[Real, Field(gt=0)] = Field(2e-3, description="falls linearly to 0")
    match_games: Whole = Field(400, description="games against the champion; 0 always promotes")
    match_nodes: Annotated[Count, Field(le=_MOST_NODES)] = Field(
        500, description="each side's budget in them"
    )
    sprt: Annotated[Sprt | None, _LEADS] = Field(
        None,
        description="two Elo leads, such as `[0, 20]`: a sequential test must accept the second",
    )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (total := math.fsum(self.explorers.values())) > 1:
            raise ValueError(f"The explorers' chances sum to {total:g}, which is more than 1.")
        return self


class ExpertConfig(RunConfig):
    may_change_on_resume = ("stages",)
    foreign_keys = MappingProxyType({"steps": "train"})

    seed: Whole = Field(0, description="fixes the games and the weights, for a machine")
    stages: list[Stage] = Field([Stage()], min_length=1, max_length=100, description="in order")

    @model_validator(mode="after")
    def _fits_the_setting(self) -> Self:
        for stage in self.stages:
            if stage.sprt and (self.num_players > 2 or not stage.match_games):
                raise ValueError("sprt needs two players, and match_games above 0 as its limit.")
            if stage.teacher and (self.setting != Setting() or not stage.nodes):
                raise ValueError("teacher needs two players, the coloured wall and nodes above 0.")
        return self

    def code(self) -> set[str]:
        return {spec for stage in self.stages for spec in stage.explorers if runs_code(spec)}

    def schedule(self) -> list[Stage]:
        """The stage of each generation."""
        return [stage for stage in self.stages for _ in range(stage.generations)]

    def first(self, generations: int) -> list[dict[str, Any]]:
        """What the first generations do, however they are grouped into stages."""
        return [each.model_dump(exclude={"generations"}) for each in self.schedule()[:generations]]
