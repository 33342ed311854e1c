"""Reading tiles that a user has written as letters."""

from azul_env.rules.heaps import heap_of
from azul_env.rules.setting import COLOUR_LETTERS, COLOUR_NAMES, TILES_PER_COLOUR
from azul_env.support.errors import AzulError, quote

_TILES = {
    letter: heap_of(colour, 1)
    for colour, capital in enumerate(COLOUR_LETTERS)
    for letter in (capital, capital.lower())
}


def read_heap(name: str, letters: object, most: int = 100) -> int:
    """The heap that `letters` spell, in any order and letter case."""
    if not isinstance(letters, str) or not _TILES.keys() >= set(letters):
        raise AzulError(f"{name} must be letters from {COLOUR_LETTERS}, not {quote(letters)}.")
    if len(letters) > most:
        raise AzulError(f"{name} has {len(letters)} tiles, but holds at most {most}.")
    if len(letters) > TILES_PER_COLOUR:
        check_supply(name, [letters.upper().count(letter) for letter in COLOUR_LETTERS])
    return sum(map(_TILES.__getitem__, letters))


def check_supply(name: str, counts: list[int]) -> None:
    for colour, count in zip(COLOUR_NAMES, counts, strict=True):
        if count > TILES_PER_COLOUR:
            raise AzulError(
                f"{name} has {count} {colour} tiles, but the game has only {TILES_PER_COLOUR}."
            )


def read_list(name: str, items: object, length: int) -> list[object]:
    if not isinstance(items, list | tuple) or len(items) != length:
        raise AzulError(f"{name} must be a list of {length} strings, not {quote(items)}.")
    return list(items)
