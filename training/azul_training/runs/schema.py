"""What configs are made of: numbers within limits, and sections with no unknown keys."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"It should be a number, not {value}.")
    return value


Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_not_a_flag)]
Count = Annotated[int, Field(ge=1, lt=2**63), BeforeValidator(_not_a_flag)]
Real = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
Share = Annotated[Real, Field(le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class RunConfig(Section):
    """The top of a config."""

    may_change_on_resume: ClassVar[tuple[str, ...]] = ()
    foreign_keys: ClassVar[Mapping[str, str]] = {}  # keys that give away another command's config

    def code(self) -> set[str]:
        """The users' code that the config names."""
        return set()


Config = TypeVar("Config", bound=RunConfig)
