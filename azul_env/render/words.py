"""Moves and results in words."""

from collections.abc import Sequence

from azul_env.rules.game import Game
from azul_env.rules.setting import CENTRE, COLOUR_NAMES, FLOOR
from azul_env.support.printing import counted, printable

_LONGEST_NAME = 24


def seat_names(names: Sequence[str] | None, seats: int) -> tuple[str, ...]:
    """Names to show: printable, short, and numbered where they are alike."""
    if names is None:
        return tuple(f"player_{seat}" for seat in range(seats))
    shown = [_shortened(printable(name[:1000]).strip() or "player") for name in names]
    return tuple(
        f"{name} #{shown[: seat + 1].count(name)}" if shown.count(name) > 1 else name
        for seat, name in enumerate(shown)
    )


def _shortened(name: str) -> str:
    """Paths differ at either end, so the middle goes."""
    half = (_LONGEST_NAME - 2) // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}..{name[-half:]}"


def tell_draft(source: int, colour: int, line: int, count: int, *, spilt: int, marker: bool) -> str:
    place = "the centre" if source == CENTRE else f"factory {source}"
    target = "the floor" if line == FLOOR else f"line {line + 1}"
    words = f"takes {count} {COLOUR_NAMES[colour]} from {place} to {target}"
    if marker:
        words += ", and the marker"
    if spilt and line != FLOOR:
        words += f"; {spilt} {'falls' if spilt == 1 else 'fall'} to the floor"
    return words


def tell_placing(colour: int, row: int, column: int, points: int) -> str:
    place = f"row {row + 1}, column {column + 1}"
    return f"places {COLOUR_NAMES[colour]} in {place}, for {counted(points, 'point')}"


def tell_result(game: Game, names: Sequence[str]) -> str:
    best = max(game.scores)
    winners = listed([names[seat] for seat in game.winners])
    if len(game.winners) > 1:
        return f"{winners} share the win with {counted(best, 'point')}."
    tie_break = ", on more full rows" if game.scores.count(best) > 1 else ""
    return f"{winners} wins with {counted(best, 'point')}{tie_break}."


def tell_ending(game: Game, finishers: Sequence[str]) -> str:
    if game.end_reason == "blocked":
        return "The game is over: no wall row can be finished."
    if game.end_reason == "round_limit":
        return f"The game is over: round {game.round} was the last allowed."
    return f"The game is over: {listed(finishers) or 'a player'} finished a wall row."


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
