"""What each move of a game lost, and which moves are marked for it."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from azul_env.agents.expert import Expert
from azul_env.agents.protocol import BatchAgent
from azul_env.review.chances import Chances, levelled, with_chance
from azul_env.review.opinion import Opinion, shortlist
from azul_env.rules.game import Game
from azul_env.rules.move import Move

MISTAKE, BLUNDER = "?", "??"
LOST_CHANCE = {BLUNDER: 0.2, MISTAKE: 0.1}  # the least that earns each mark
SUSPECT = 0.05  # a move that seems to lose this much is looked at again
FIRST_LOOK, LOOKS_FOR_TWO, LOOKS_FOR_MORE = 1 / 8, (2,), (1 / 2, 1, 2)  # factors on the budget
# The tree that searches for three or four players changes its mind as it grows. Below this
# multiple of the default budget, the least of its losses counts, and a mark needs a margin.
_TRUSTED_EFFORT, _MARGIN = 4, 0.04
LAST_LOOK = 4  # and it must outlast one more search, with this factor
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
    chances_before: Chances | None  # in the position, and so after the best move
    chances: Chances | None  # after the move played
    punishment: tuple[Move, ...] = ()  # the play that is expected after `move`, if it loses
    leads: dict[Move, float] | None = None  # the mover's expected final lead, in points


class PlayerSummary(NamedTuple):
    name: str
    mean_loss: float
    worst: tuple[Verdict, ...]  # the costliest first


def verdict_on(judge: BatchAgent, game: Game, move: Move, number: int) -> Verdict:
    if isinstance(judge, Expert):
        opinion = _confirmed_opinion(judge, game, move)
        mark = _mark_for(opinion.loss(move), judge, game.num_players)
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
        punishment=opinion.lines.get(move, ()) if opinion.loss(move) else (),
        leads=opinion.leads or None,
    )


def _confirmed_opinion(judge: Expert, game: Game, move: Move) -> Opinion:
    """A quick search flatters whichever move it misjudges most, so it cannot earn a mark."""
    quick = judge.with_budget(FIRST_LOOK)
    opinion = Opinion.comparing(quick, game, [*shortlist(quick, game), move])
    if opinion.loss(move) < SUSPECT:
        return opinion
    looks, is_wary = [], _is_wary(judge, game.num_players)
    for factor in LOOKS_FOR_TWO if game.num_players == 2 else LOOKS_FOR_MORE:
        looks.append(Opinion.comparing(judge.with_budget(factor), game, [opinion.best, move]))
        if is_wary and looks[-1].loss(move) < SUSPECT:
            break
    if is_wary and all(_mark_for(look.loss(move), judge, game.num_players) for look in looks):
        looks.append(Opinion.comparing(judge.with_budget(LAST_LOOK), game, [opinion.best, move]))
    looks.sort(key=lambda look: look.loss(move))
    return looks[0 if is_wary else len(looks) // 2]


def _is_wary(judge: Expert, players: int) -> bool:
    return players > 2 and judge.effort < _TRUSTED_EFFORT


def _mark_for(loss: float, judge: Expert, players: int) -> str:
    sure = round(loss - _MARGIN * _is_wary(judge, players), 2)
    return next((mark for mark, least in LOST_CHANCE.items() if sure >= least), "")


def in_hindsight(verdict: Verdict, after: Chances, judge: Expert) -> Verdict:
    """The verdict, given the chances that the rest of the round shows for the position `after` it.

    The move loses no more than was found, and no more than it now lies below the best.
    """
    seat, best, played = verdict.player, verdict.chances_before, verdict.chances
    assert best is not None
    assert played is not None
    loss = round(max(0, min(verdict.loss, best[seat] - after[seat])), 2)
    # A move may cost its player nothing, and still hand the game from one rival to another.
    matters = max(abs(a - b) for a, b in zip(best, played, strict=True)) >= LOST_CHANCE[MISTAKE]
    before = with_chance(best if matters else after, seat, round(after[seat] + loss, 2))
    values = levelled(verdict.values, before[seat]) | {verdict.move: after[seat]}
    return verdict._replace(
        loss=loss,
        mark=_mark_for(loss, judge, len(after)),
        values=dict(sorted(values.items(), key=lambda pair: -pair[1])),
        chances_before=before,
        chances=after,
        punishment=verdict.punishment if loss else (),
    )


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
