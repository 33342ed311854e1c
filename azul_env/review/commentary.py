"""A review in words, set beside the scenes of its game."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from azul_env.render.preview import preview
from azul_env.render.scene import Arrow, Kind, Link, Note, Scene
from azul_env.render.words import seat_names
from azul_env.review.chances import Chances
from azul_env.review.opinion import CHANCE, SHORTLIST, Opinion
from azul_env.review.verdicts import BLUNDER, LOST_CHANCE, MISTAKE, Verdict, costliest, summary_of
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
    digits: int  # the decimals that `value` and `loss` show
    meaning: str


_WORDINGS = {
    CHANCE: _Wording(
        "{:.0%}",
        "loses {:.0%}",
        "{:.1%}",
        2,
        "Beside a move: the mover's chance of winning, and (final lead in points).",
    ),
    "points": _Wording(
        "{:+.1f}",
        "{:.1f} points worse",
        "{:.1f} points",
        1,
        "Each number is a move's worth to the mover, in points.",
    ),
    "probability": _Wording(
        "{:.0%}",
        "{:.0%} less likely",
        "{:.0%}",
        2,
        "Each number is how likely the judge is to play that move.",
    ),
}


class Commentator:
    """`source` is how `--resume` would name the game, where it is in a file."""

    def __init__(self, judge: str, unit: str | None, source: str = "") -> None:
        self._judge, self._unit, self._source = seat_names([judge], 1)[0], unit, source
        self._wording = _WORDINGS.get(unit or "")

    def scenes(
        self,
        plain: Sequence[Scene],
        verdicts: Sequence[Verdict],
        coming: Opinion | None,
        *,
        forfeited: bool,
    ) -> list[Scene]:
        """A game's scenes with notes and chances, a scene before each mistake, and a summary."""
        scenes: list[Scene] = []
        for scene in plain:
            if scene.kind == Kind.MOVE:
                verdict, before = verdicts[scene.moves_played - 1], scenes[-1]
                if verdict.mark:
                    scenes.append(self._mistake(before, scene, verdict, verdicts))
                scene = self._after_move(before, scene, verdict)
            scenes.append(_with_chances(scene, self._chances_in(scene, verdicts, coming)))
        if forfeited:
            scenes[-1] = replace(_with_chances(scenes[-1], None), arrows=())
        if coming:
            last = scenes[-1]
            best = self.best_moves(coming, last.moves_played)
            told = [note for note in last.notes if note.label]
            notes = (*told, best._replace(label=f"Next, {best.label}"), *self._meaning())
            scenes[-1] = replace(last, notes=notes, arrows=(Arrow(coming.best, "best"),))
        return [*scenes, self._summary(scenes, verdicts)] if verdicts and self._wording else scenes

    def hint(self, game: Game, opinion: Opinion, after: int) -> tuple[Note, ...]:
        """The best move in words, and then what the judge's numbers are, if it has any."""
        hint = Note("Hint", f"{opinion.best} {preview(game, opinion.best).words}.")
        hint = hint._replace(links=(Link(after, (opinion.best,)),))
        rated = [self.best_moves(opinion, after)] if self._wording else []
        return hint, *rated, *self._meaning()

    def tried(self, game: Game, verdict: Verdict) -> tuple[Note, ...]:
        """The verdict on a move that is only being considered."""
        played, *rest = self._judged(game, verdict, _MARKS.get(verdict.mark, ""))
        others = rest or [self.best_moves(verdict, verdict.number - 1)]
        return played._replace(label="tried"), *others, *self._meaning()

    def best_moves(self, judged: Opinion | Verdict, after: int) -> Note:
        """The judge's choices in the position `after` so many moves."""
        moves = list(judged.values)[:SHORTLIST]
        links = [Link(after, (move,), judged.line if move == judged.best else ()) for move in moves]
        text = "   ".join(self._rated(move, judged) for move in moves)
        return Note(self._judge, text, links=tuple(links))

    def number(self, value: float) -> str:
        wording = self._wording
        return wording.value.format(round(value, wording.digits)) if wording else ""

    def _meaning(self) -> list[Note]:
        return [Note("", self._wording.meaning)] if self._wording else []

    def _rated(self, move: Move, judged: Opinion | Verdict) -> str:
        if self._wording is None or move not in judged.values:
            return str(move)
        lead = f" ({judged.leads[move]:+.1f})" if judged.leads else ""
        return f"{move} {self.number(judged.values[move])}{lead}"

    def _loss(self, verdict: Verdict) -> float:
        """The difference of the two values as they are shown, so that the three numbers add up."""
        if self._wording is None or not verdict.loss:
            return 0
        values, digits = verdict.values, self._wording.digits
        return round(values[verdict.best], digits) - round(values[verdict.move], digits)

    def _judged(self, game: Game, verdict: Verdict, grade: str = "") -> list[Note]:
        """The move played in `game` and, if it loses, the better line and the punishment."""
        move, best, after = verdict.move, verdict.best, verdict.number - 1
        played = Note("played", self._rated(move, verdict), links=(Link(after),))
        if self._wording is None or move not in verdict.values:
            return [played]
        if not (loss := self._loss(verdict)):
            return [played._replace(remark="best" if move == best else "as good", tone="good")]
        remark = f"{verdict.mark} {self._wording.loss.format(loss)}{grade and ': '}{grade}"
        link = Link(after, (best,), verdict.line)
        notes = [
            played._replace(remark=remark.lstrip(), tone="bad" if verdict.mark else ""),
            Note(
                "better", self._rated(best, verdict), f"{preview(game, best).words}.", "", (link,)
            ),
        ]
        if verdict.line:
            notes.append(_line_note("then", after, (best, *verdict.line)))
        if verdict.punishment:
            label = "punished" if verdict.mark else "reply"
            note = _line_note(label, after, (move, *verdict.punishment))
            (answered := game.copy(seed=0)).play(move)
            reply = verdict.punishment[0]
            notes.append(note._replace(remark=f"The reply {preview(answered, reply).words}."))
        return notes

    def _after_move(self, before: Scene, scene: Scene, verdict: Verdict) -> Scene:
        assert before.game is not None
        judged = self._judged(before.game, verdict)
        others = [self.best_moves(verdict, verdict.number - 1)] if len(judged) == 1 else []
        arrows = (Arrow(reply, "reply") for reply in verdict.punishment[:1] if verdict.mark)
        notes = (*judged, *_effect_on_rivals(scene, verdict), *others, *self._meaning())
        return replace(scene, notes=notes, arrows=tuple(arrows), mark=verdict.mark)

    def _mistake(
        self, before: Scene, after: Scene, verdict: Verdict, verdicts: Sequence[Verdict]
    ) -> Scene:
        """The position before the move, without the marks that the move before that left."""
        assert before.game is not None
        grade = _MARKS[verdict.mark]
        if self._unit != CHANCE:
            grade = f"the {_RANKS[costliest(verdicts).index(verdict)]} mistake"
        notes = [*self._judged(before.game, verdict, grade), *self._meaning()]
        if self._source:
            retry = f"azul play --resume {self._source} --move {verdict.number - 1}"
            notes.append(Note("", f"To try again: {retry}"))
        boards = tuple(
            replace(board, new_on_line=(0, 0), new_on_floor=0, new_on_wall={})
            for board in before.boards
        )
        return replace(
            replace(before, move=None, player=None, source=None, told="", mark=""),
            kind=Kind.MISTAKE,
            boards=boards,
            status=f"Move {verdict.number} is next: {after.told}",
            notes=tuple(notes),
            arrows=(Arrow(verdict.move, "played"), Arrow(verdict.best, "better")),
        )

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
            worst = tuple(filter(self._loss, worst))
            moves = ", ".join(
                f"{each.number}. {each.move}{each.mark} {self.number(-self._loss(each))}"
                for each in worst
            )
            mean = f"mean loss {self._wording.mean.format(mean_loss)}"
            links = tuple(Link(each.number - 1) for each in worst)
            notes.append(Note(name, mean, moves and f"worst: {moves}", links=links))
        for each in costliest(verdicts) if self._unit != CHANCE else ():
            if each.mark:
                loss = self._wording.loss.format(self._loss(each))
                words = f"{names[each.player]}'s {each.move} is {loss} than {each.best}."
                notes.append(Note("", f"{each.mark} Move {each.number}: {words}"))
        what = "chance of winning" if self._unit == CHANCE else self._unit
        notes.append(Note("", f"A loss is how far a move falls short of the best, in {what}."))
        graph = tuple(scenes) if self._unit == CHANCE else ()
        return replace(scenes[-1], kind=Kind.SUMMARY, told="", notes=tuple(notes), graph=graph)


def _effect_on_rivals(scene: Scene, verdict: Verdict) -> list[Note]:
    """A move may hand the game from one rival to another, at little cost to its player."""
    if verdict.chances is None or verdict.chances_before is None:
        return []
    seats = zip(scene.boards, verdict.chances_before, verdict.chances, strict=True)
    changes = [(board.name, round(after - before, 2)) for board, before, after in seats]
    del changes[verdict.player]
    if min(change for _, change in changes) > -LOST_CHANCE[MISTAKE]:
        return []
    return [
        Note("rivals", ", ".join(f"{name} {change:+.0%}" for name, change in changes if change))
    ]


def _line_note(label: str, after: int, line: tuple[Move, ...]) -> Note:
    """The moves that follow the first of a line, which leaves the game `after` so many."""
    shown = line[1 : 1 + _LONGEST_LINE]
    links = (Link(after, line[:end], line[end:]) for end in range(2, len(shown) + 2))
    text = " ".join(map(str, shown)) + " ..." * (len(line) > 1 + len(shown))
    return Note(label, text, links=tuple(links))


def _with_chances(scene: Scene, chances: Chances | None) -> Scene:
    pairs = zip(scene.boards, chances or [None] * len(scene.boards), strict=True)
    return replace(scene, boards=tuple(replace(board, chance=chance) for board, chance in pairs))
