"""A heap is a collection of tiles, such as a factory or the bag, held in one integer.

Each colour's count has six bits of its own and never passes 20, so nothing carries:
`a + b` pours two heaps together, `a - b` takes tiles out, and 0 is the empty heap.
"""

import functools

from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import wide
from azul_env.rules.setting import COLOUR_LETTERS, COLOURS, TILES_PER_COLOUR

FIELD = 6  # bits to a colour
ONE_OF_EACH = sum(1 << FIELD * colour for colour in range(COLOURS))
ALL_TILES = TILES_PER_COLOUR * ONE_OF_EACH


@compiled
def heap_of(colour: int, count: int) -> int:
    return wide(count) << FIELD * wide(colour)


@compiled
def count_of(heap: int, colour: int) -> int:
    return wide(heap) >> FIELD * wide(colour) & 63


@compiled
def size_of(heap: int) -> int:
    size = 0
    for colour in range(COLOURS):
        size += count_of(heap, colour)
    return size


@compiled
def colours_in(heap: int) -> int:
    """One tile of each colour in the heap. Adding 31 sets a count's top bit unless it is 0."""
    return (wide(heap) + 31 * ONE_OF_EACH) >> 5 & ONE_OF_EACH


@functools.lru_cache(4096)
def letters_of(heap: int) -> str:
    return "".join(letter * count_of(heap, colour) for colour, letter in enumerate(COLOUR_LETTERS))
