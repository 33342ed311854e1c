"""Who sits where in `azul play`."""

from collections.abc import Sequence
from typing import NamedTuple

from azul_env.agents.specs import split_path
from azul_env.cli.play.saving import SavedGame, check_harmless
from azul_env.support.errors import AzulError, whole_number

HUMAN = "human"
DEFAULT_OPPONENT = "heuristic"


class Seat(NamedTuple):
    name: str
    spec: str | None  # None for a person


def seat_players(players: int, own: int, name: str | None, others: Sequence[str]) -> list[Seat]:
    """The others follow the user round the table. One opponent fills every other seat."""
    own = whole_number("--seat", own, 0, players - 1)
    others = others or [DEFAULT_OPPONENT]
    if len(others) not in (1, players - 1):
        raise AzulError(f"A table of {players} takes --vs once, or once for each other seat.")
    table = [Seat(name or HUMAN, None), *map(_seat, others)]
    table += table[-1:] * (players - len(table))
    return [table[seat - own] for seat in range(players)]


def seat_again(
    saved: SavedGame, own: int | None, name: str | None, others: Sequence[str], allow_code: bool
) -> list[Seat]:
    """The saved table. In any other replay the user takes over a seat, and names are specs."""
    names = saved.replay.players
    specs: list[str | None] = list(saved.specs or names)
    if own is None:
        own = specs.index(None) if None in specs else 0
    own = whole_number("--seat", own, 0, len(names) - 1)
    name = name or (names[own] if specs[own] is None else HUMAN)
    if others:
        return seat_players(len(names), own, name, others)
    table = [Seat(*each) for each in zip(names, specs, strict=True)]
    table[own] = Seat(name, None)
    for seat in table:
        if seat.spec is not None and not allow_code:
            check_harmless(seat.spec)
    return table


def _seat(spec: str) -> Seat:
    kind, _, name = spec.partition(":")
    is_person = kind == HUMAN or (kind.lower() == HUMAN and split_path(spec)[0] is None)
    return Seat(name or HUMAN, None) if is_person else Seat(spec, spec)
