"""What a judge thinks of one position."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from azul_env.agents.expert import Expert
from azul_env.agents.protocol import BatchAgent
from azul_env.agents.specs import batch_agent
from azul_env.review.chances import Chances, with_chance
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable

CHANCE = "chance"  # of winning. The other units are those of `BatchAgent.analysis`.
SHORTLIST = 3  # moves


def load_judge(judge: Any, setting: Setting, *, allow_code: bool) -> BatchAgent:
    """A spec or an agent. None means `expert`."""
    loaded = batch_agent("expert" if judge is None else judge, seed=0, allow_code=allow_code)
    loaded.check(setting)
    return loaded


def unit_of(judge: BatchAgent) -> str | None:
    return CHANCE if isinstance(judge, Expert) else judge.analysis


@dataclass(frozen=True)
class Opinion:
    """A judge's moves, best first. One without `analyse` gives only its own choice."""

    values: dict[Move, float]
    # Only an expert knows these, each for the position after a move.
    chances: dict[Move, Chances] = field(default_factory=dict)  # in whole percents
    leads: dict[Move, float] = field(default_factory=dict)  # the mover's at the end, in points
    lines: dict[Move, tuple[Move, ...]] = field(default_factory=dict)  # the play that is expected

    @classmethod
    def of(cls, judge: Any, game: Game) -> "Opinion":
        if isinstance(judge, Expert):
            return cls.comparing(judge, game, shortlist(judge, game))
        if judge.analysis is None:
            return cls({judge.act(game): 0.0})
        legal = set(game.legal_moves())
        values = [pair for pair in judge.analyse(game).items() if not math.isnan(pair[1])]
        values = sorted((pair for pair in values if pair[0] in legal), key=lambda pair: -pair[1])
        if not values:
            raise AzulError(f"{printable(judge.name)}'s analyse gave no legal move a value.")
        return cls(dict(values))

    @classmethod
    def comparing(cls, judge: Expert, game: Game, moves: Iterable[Move] | None) -> "Opinion":
        """These moves, or all, searched alike. Points order those whose chances are the same."""
        found, mover = judge.assess(game, moves), game.current_player
        order = sorted(
            found, key=lambda move: (-round(found[move].chances[mover], 2), -found[move].points)
        )
        values = {move: round(found[move].chances[mover], 2) for move in order}
        return cls(
            values,
            chances={move: with_chance(found[move].chances, mover, values[move]) for move in order},
            leads={move: round(found[move].lead, 1) for move in order},
            lines={move: found[move].line for move in order},
        )

    @property
    def best(self) -> Move:
        return next(iter(self.values))

    @property
    def line(self) -> tuple[Move, ...]:
        """The play that is expected after the best move."""
        return self.lines.get(self.best, ())

    def loss(self, move: Move) -> float:
        """How far below the best it is; 0 if the judge does not say."""
        top = self.values[self.best]
        loss = 0.0 if self.values.get(move, top) >= top else top - self.values[move]
        return round(loss, 2) if self.chances else loss


def shortlist(judge: Expert, game: Game) -> list[Move]:
    """A search of every move is shallow, so the judge's own choice joins the best that it finds."""
    return [judge.act(game), *list(Opinion.comparing(judge, game, None).values)[:SHORTLIST]]
