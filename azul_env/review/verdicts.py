"""What each move of a game lost, and which moves are marked for it."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from azul_env.agents.expert import Expert
from azul_env.agents.protocol import BatchAgent
from azul_env.review.opinion import Chances, Opinion, shortlist
from azul_env.rules.game import Game
from azul_env.rules.move import Move

MISTAKE, BLUNDER = "?", "??"
LOST_CHANCE = {BLUNDER: 0.2, MISTAKE: 0.1}  # the least that earns each mark
FIRST_LOOK, SECOND_LOOK = 1 / 8, 2  # factors on the judge's budget, for each search
SUSPECT = 0.05  # a move that seems to lose this much gets the second look
WORST = 3  # moves of each player; and of the game, if the judge knows no chances
_LEAST_MARKED = {"points": 1.0, "probability": 0.5}


class Verdict(NamedTuple):
    """One move, graded. Values and the loss are the mover's, in the review's unit."""

    number: int  # from 1
    player: int
    move: Move
    best: Move
    loss: float
    mark: str  # "??", "?" or ""
    values: dict[Move, float]  # best first
    line: tuple[Move, ...]  # the play that is expected after `best`
    chances_before: Chances | None  # with the best move
    chances: Chances | None  # after the move played


class PlayerSummary(NamedTuple):
    name: str
    mean_loss: float
    worst: tuple[Verdict, ...]  # the costliest first


def verdict_on(judge: BatchAgent, game: Game, move: Move, number: int) -> Verdict:
    if isinstance(judge, Expert):
        opinion = _confirmed_opinion(judge, game, move)
        mark = _mark_for(opinion.loss(move))
    else:
        opinion, mark = Opinion.of(judge, game), ""
    return Verdict(
        number=number,
        player=game.current_player,
        move=move,
        best=opinion.best,
        loss=opinion.loss(move),
        mark=mark,
        values=opinion.values,
        line=opinion.line,
        chances_before=opinion.chances.get(opinion.best),
        chances=opinion.chances.get(move),
    )


def _confirmed_opinion(judge: Expert, game: Game, move: Move) -> Opinion:
    """A quick search flatters whichever move it misjudges most, so it cannot earn a mark."""
    quick = judge.with_budget(FIRST_LOOK)
    opinion = Opinion.comparing(quick, game, [*shortlist(quick, game), move])
    if opinion.loss(move) < SUSPECT:
        return opinion
    return Opinion.comparing(judge.with_budget(SECOND_LOOK), game, [opinion.best, move])


def _mark_for(loss: float) -> str:
    return next((mark for mark, least in LOST_CHANCE.items() if loss >= least), "")


def with_costliest_marked(verdicts: Sequence[Verdict], unit: str | None) -> tuple[Verdict, ...]:
    """Points and probabilities have no common scale, so a game's costliest moves are marked."""
    if unit not in _LEAST_MARKED:
        return tuple(verdicts)
    marked = {each.number for each in costliest(verdicts) if each.loss >= _LEAST_MARKED[unit]}
    return tuple(each._replace(mark=BLUNDER * (each.number in marked)) for each in verdicts)


def costliest(verdicts: Sequence[Verdict]) -> tuple[Verdict, ...]:
    losing = [each for each in verdicts if each.loss > 0]
    return tuple(sorted(losing, key=lambda each: -each.loss)[:WORST])


def summary_of(name: str, seat: int, verdicts: Sequence[Verdict]) -> PlayerSummary:
    own = [each for each in verdicts if each.player == seat]
    return PlayerSummary(name, statistics.fmean([each.loss for each in own] or [0]), costliest(own))
