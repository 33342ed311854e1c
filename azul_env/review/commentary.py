"""A review in words, set beside the scenes of its game."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from azul_env.render.narrator import Narrator
from azul_env.render.scene import Kind, Note, Scene
from azul_env.render.words import seat_names
from azul_env.review.opinion import CHANCE, SHORTLIST, Chances, Opinion
from azul_env.review.verdicts import BLUNDER, MISTAKE, Verdict, costliest, summary_of
from azul_env.rules.game import Game
from azul_env.rules.move import Move

_LONGEST_LINE = 16  # moves, which fit 80 columns
_RANKS = ("costliest", "second costliest", "third costliest")
_MARKS = {MISTAKE: "a mistake", BLUNDER: "a blunder"}


class _Wording(NamedTuple):
    """How the numbers of one unit are written, and what they mean."""

    value: str
    loss: str
    mean: str
    noticeable: float  # a smaller loss would be printed as 0
    meaning: str


_WORDINGS = {
    CHANCE: _Wording(
        "{:.0%}", "loses {:.0%}", "{:.1%}", 0.005, "the mover's chance of winning after that move"
    ),
    "points": _Wording(
        "{:+.1f}",
        "{:.1f} points worse",
        "{:.1f} points",
        0.05,
        "a move's worth to the mover, in points",
    ),
    "probability": _Wording(
        "{:.0%}", "{:.0%} less likely", "{:.0%}", 0.005, "how likely the judge is to play that move"
    ),
}


class Commentator:
    """`source` is how `--resume` would name the game, where it is in a file."""

    def __init__(self, judge: str, unit: str | None, source: str = "") -> None:
        self._judge, self._unit, self._source = seat_names([judge], 1)[0], unit, source
        self._wording = _WORDINGS.get(unit or "")

    def scenes(
        self, plain: Sequence[Scene], verdicts: Sequence[Verdict], coming: Opinion | None
    ) -> list[Scene]:
        """A game's scenes with notes and chances, a scene before each mistake, and a summary."""
        scenes: list[Scene] = []
        for scene in plain:
            if scene.kind == Kind.MOVE:
                verdict = verdicts[scene.moves_played - 1]
                if verdict.mark:
                    scenes.append(self._mistake(scenes[-1], scene, verdict, verdicts))
                scene = replace(scene, notes=self._on_move(verdict))
            scenes.append(_with_chances(scene, self._chances_in(scene, verdicts, coming)))
        if coming:
            best, *meaning = self.best_moves(coming.values)
            notes = (*scenes[-1].notes[:2], best._replace(label=f"Next, {best.label}"), *meaning)
            scenes[-1] = replace(scenes[-1], notes=notes)
        return [*scenes, self._summary(scenes, verdicts)] if verdicts and self._wording else scenes

    def best_moves(self, values: Mapping[Move, float]) -> tuple[Note, ...]:
        """The judge's choices, and what their numbers mean."""
        best = "   ".join(self._rated(move, values) for move in list(values)[:SHORTLIST])
        return Note(self._judge, best), *self._meaning()

    def _meaning(self) -> list[Note]:
        return [Note("", f"Each number is {self._wording.meaning}.")] if self._wording else []

    def _rated(self, move: Move, values: Mapping[Move, float]) -> str:
        if self._wording is None or move not in values:
            return str(move)
        return f"{move} {self._wording.value.format(values[move])}"

    def _on_move(self, verdict: Verdict) -> tuple[Note, ...]:
        played = Note("played", self._rated(verdict.move, verdict.values))
        if self._wording and verdict.loss >= self._wording.noticeable:
            remark = f"{verdict.mark} {self._wording.loss.format(verdict.loss)}".lstrip()
            played = played._replace(remark=remark, tone="bad" if verdict.mark else "")
        elif verdict.move in verdict.values:
            played = played._replace(remark="as good" if verdict.loss else "best", tone="good")
        best, *meaning = self.best_moves(verdict.values)
        return best, played, *meaning

    def _mistake(
        self, before: Scene, after: Scene, verdict: Verdict, verdicts: Sequence[Verdict]
    ) -> Scene:
        """The position before the move, without the marks that the move before that left."""
        assert self._wording is not None
        assert before.game is not None
        grade = _MARKS[verdict.mark]
        if self._unit != CHANCE:
            grade = f"the {_RANKS[costliest(verdicts).index(verdict)]} mistake"
        remark = f"{verdict.mark} {self._wording.loss.format(verdict.loss)}: {grade}"
        told = tell_move(before.game, verdict.best, "It").removeprefix("It ")
        line = " ".join(map(str, verdict.line[:_LONGEST_LINE]))
        retry = f"To try again: azul play --resume {self._source} --move {verdict.number - 1}"
        notes = (
            Note("played", self._rated(verdict.move, verdict.values), remark, "bad"),
            Note("better", self._rated(verdict.best, verdict.values), told),
            *([Note("then", line + " ..." * (len(verdict.line) > _LONGEST_LINE))] if line else []),
            *self._meaning(),
            *([Note("", retry)] if self._source else []),
        )
        boards = tuple(
            replace(board, new_on_line=(0, 0), new_on_floor=0, new_on_wall={})
            for board in before.boards
        )
        status = f"Move {verdict.number} is next: {after.told}"
        scene = replace(before, boards=boards, source=None, told="", status=status, notes=notes)
        return _with_chances(replace(scene, kind=Kind.MISTAKE), verdict.chances_before)

    def _chances_in(
        self, scene: Scene, verdicts: Sequence[Verdict], coming: Opinion | None
    ) -> Chances | None:
        if self._unit != CHANCE:
            return None
        if scene.kind == Kind.RESULT:
            winners = sum(board.won for board in scene.boards)
            return tuple(board.won / winners for board in scene.boards)
        if scene.kind != Kind.TURN:
            return verdicts[scene.moves_played - 1].chances
        if scene.moves_played < len(verdicts):
            return verdicts[scene.moves_played].chances_before
        return coming.chances[coming.best] if coming else None

    def _summary(self, scenes: Sequence[Scene], verdicts: Sequence[Verdict]) -> Scene:
        assert self._wording is not None
        names, notes = [board.name for board in scenes[0].boards], []
        for seat, name in enumerate(names):
            _, mean_loss, worst = summary_of(name, seat, verdicts)
            moves = ", ".join(
                f"{each.number}. {each.move}{each.mark} {self._wording.value.format(-each.loss)}"
                for each in worst
                if each.loss >= self._wording.noticeable
            )
            mean = f"mean loss {self._wording.mean.format(mean_loss)}"
            notes.append(Note(name, mean, moves and f"worst: {moves}"))
        for each in costliest(verdicts) if self._unit != CHANCE else ():
            if each.mark:
                loss = self._wording.loss.format(each.loss)
                words = f"{names[each.player]}'s {each.move} is {loss} than {each.best}."
                notes.append(Note("", f"{each.mark} Move {each.number}: {words}"))
        what = "chance of winning" if self._unit == CHANCE else self._unit
        notes.append(Note("", f"A loss is how far a move falls short of the best, in {what}."))
        graph = tuple(scenes) if self._unit == CHANCE else ()
        return replace(scenes[-1], kind=Kind.SUMMARY, told="", notes=tuple(notes), graph=graph)


def tell_move(game: Game, move: Move, subject: str) -> str:
    """What a move would do, with `subject` in the place of the mover's name."""
    names = list(seat_names(None, game.num_players))
    names[game.current_player] = subject
    told = Narrator(game.copy(seed=0), names).play(move)[0].told
    return told[: told.index(".") + 1]  # what follows is about other lines, which fall


def _with_chances(scene: Scene, chances: Chances | None) -> Scene:
    if chances is None:
        return scene
    pairs = zip(scene.boards, chances, strict=True)
    return replace(scene, boards=tuple(replace(board, chance=chance) for board, chance in pairs))
