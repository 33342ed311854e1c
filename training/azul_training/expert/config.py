"""The settings of the pipeline that trains `expert`'s value network."""

import math
from types import MappingProxyType
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from azul_env.agents.specs import is_import
from azul_training.runs.config_files import Count, Real, RunConfig, Section, Share, Whole

Nodes = Annotated[Count, Field(le=10**9)]


class Stage(Section):
    renamed_keys = MappingProxyType({"reach": "td_lambda"})

    generations: Annotated[Count, Field(le=10_000)] = Field(1, description="rounds of the pipeline")
    games: Count = Field(5000, description="new games in each")
    nodes: Nodes = Field(500, description="the search's budget for a move in them")
    explorers: dict[str, Share] = Field(
        {"random": 0.05}, description="specs, and the chance that each makes a move instead"
    )
    td_lambda: Share = Field(0.93, description="λ: how much of a target comes from the next move's")
    window: Count = Field(4, description="the latest generations whose games are fitted")
    epochs: Count = Field(4, description="passes over them")
    learning_rate: Annotated[Real, Field(gt=0)] = Field(2e-3, description="falls linearly to 0")
    match_games: Count = Field(400, description="games against the champion")
    match_nodes: Nodes = Field(500, description="each side's budget in them")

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

    def code(self) -> set[str]:
        return {spec for stage in self.stages for spec in stage.explorers if is_import(spec)}

    def schedule(self) -> list[Stage]:
        """The stage of each generation."""
        return [stage for stage in self.stages for _ in range(stage.generations)]

    def first(self, generations: int) -> list[dict[str, Any]]:
        """What the first generations do, however they are grouped into stages."""
        return [each.model_dump(exclude={"generations"}) for each in self.schedule()[:generations]]
