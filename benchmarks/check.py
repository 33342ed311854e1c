"""A measurement beside its target."""

import math
from typing import NamedTuple

from azul_env.bench.suite import rounded


class Check(NamedTuple):
    name: str
    measured: float
    unit: str
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def is_met(self) -> bool:
        return self.at_least <= self.measured <= self.at_most

    def __str__(self) -> str:
        target = f">= {self.at_least:g}" if self.at_most == math.inf else f"<= {self.at_most:g}"
        measured = f"{rounded(self.measured)} {self.unit}"
        if (self.at_least, self.at_most) == (-math.inf, math.inf):
            return f"| {self.name} | {measured} | | |"
        return f"| {self.name} | {measured} | {target} | {'met' if self.is_met else 'MISSED'} |"
