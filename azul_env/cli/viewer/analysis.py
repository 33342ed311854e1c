"""What a judge thinks of the moves."""

import math
from dataclasses import dataclass
from typing import Any

from azul_env.agents.protocol import BatchAgent
from azul_env.agents.specs import batch_agent
from azul_env.render.ink import ACCENT, BAD, FAINT, GOOD, STRONG, Ink
from azul_env.render.words import seat_names
from azul_env.replay.replay import Replay
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable

_SHOWN = 3  # best moves, and costliest mistakes
_NOTICEABLE = {"points": 0.05, "probability": 0.005}  # less would be printed as 0
_SMALLEST_MISTAKE = {"points": 1.0, "probability": 0.5}


def load_judge(spec: str | None, setting: Setting, *, allow_code: bool) -> BatchAgent:
    """No spec means the strongest agent that plays this setting."""
    if spec is None:
        try:
            return load_judge("expert", setting, allow_code=False)
        except (AzulError, OSError):
            return load_judge("search", setting, allow_code=False)
    judge = batch_agent(spec, seed=0, allow_code=allow_code)
    judge.check(setting)
    return judge


@dataclass(frozen=True)
class Opinion:
    """A judge's moves, best first. One without `analyse` gives only its own choice."""

    judge: str
    unit: str | None
    values: dict[Move, float]

    @classmethod
    def of(cls, judge: Any, game: Game) -> "Opinion":
        name = seat_names([judge.name], 1)[0]
        if judge.analysis is None:
            return cls(name, None, {judge.act(game): 0.0})
        legal = set(game.legal_moves())
        values = [pair for pair in judge.analyse(game).items() if not math.isnan(pair[1])]
        values = sorted((pair for pair in values if pair[0] in legal), key=lambda pair: -pair[1])
        if not values:
            raise AzulError(f"{printable(judge.name)}'s analyse gave no legal move a value.")
        return cls(name, judge.analysis, dict(values))

    @property
    def best(self) -> Move:
        return next(iter(self.values))

    def cost(self, move: Move) -> float:
        """How far below the best it is; 0 if the judge does not say."""
        top = self.values[self.best]
        return 0.0 if self.values.get(move, top) == top else top - self.values[move]

    def is_mistake(self, move: Move) -> bool:
        return self.unit is not None and self.cost(move) >= _SMALLEST_MISTAKE[self.unit]

    def rated(self, move: Move) -> str:
        if self.unit is None or move not in self.values:
            return str(move)
        return f"{move} {self.values[move]:{'.0%' if self.unit == 'probability' else '+.1f'}}"

    def loss(self, move: Move) -> str:
        if self.unit == "probability":
            return f"{self.cost(move):.0%} less likely"
        return f"{self.cost(move):.1f} points worse"

    def best_moves(self, ink: Ink) -> str:
        best, *others = (self.rated(move) for move in list(self.values)[:_SHOWN])
        return self.labelled(self.judge, ink) + "   ".join([ink.styled(best, ACCENT), *others])

    def labelled(self, label: str, ink: Ink) -> str:
        return ink.styled(f"{label}:".ljust(max(len(self.judge), len("played")) + 2), FAINT)


class Analysis:
    """An opinion on each move of a replay. Moves are numbered from 1."""

    def __init__(self, judge: BatchAgent, replay: Replay) -> None:
        games = list(replay.positions())
        names = seat_names(replay.players, len(replay.players))
        self._moves = dict(enumerate(replay.moves, 1))
        self._movers = {number: names[games[number - 1].current_player] for number in self._moves}
        self._opinions = {number: Opinion.of(judge, games[number - 1]) for number in self._moves}
        goes_on = replay.rounds[-1].scores is None and not games[-1].is_over
        self._next = Opinion.of(judge, games[-1]) if goes_on else None
        costs = {
            number: self._opinions[number].cost(move)
            for number, move in self._moves.items()
            if self._opinions[number].is_mistake(move)
        }
        self.mistakes = sorted(costs, key=lambda number: -costs[number])[:_SHOWN]

    def on_move(self, number: int, ink: Ink) -> list[str]:
        move, opinion = self._moves[number], self._opinions[number]
        played = opinion.labelled("played", ink) + ink.styled(opinion.rated(move), STRONG)
        if number in self.mistakes:
            rank = ("costliest", "second costliest", "third costliest")[self.mistakes.index(number)]
            played += ink.styled(f"   ?? {opinion.loss(move)}: the {rank} mistake", BAD)
        elif opinion.unit and opinion.cost(move) >= _NOTICEABLE[opinion.unit]:
            played += f"   {opinion.loss(move)}"
        elif move in opinion.values:
            played += ink.styled("   as good" if opinion.cost(move) else "   best", GOOD)
        return [opinion.best_moves(ink), played]

    def on_end(self, ink: Ink) -> list[str]:
        """The best moves from where an unfinished game stops, and the costliest mistakes."""
        lines = [f"Next, {self._next.best_moves(ink)}"] if self._next else []
        for number in self.mistakes:
            move, opinion = self._moves[number], self._opinions[number]
            words = f"{self._movers[number]}'s {move} is {opinion.loss(move)} than {opinion.best}."
            lines.append(f"{ink.styled('??', BAD)} Move {number}: {words}")
        return lines
