"""Random numbers that are the same on every platform: SplitMix64.

A stream is one uint64. Each draw takes a stream and returns it advanced.
"""

import hashlib
import secrets
from typing import Any

import numpy as np

from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import wide
from azul_env.support.errors import whole_number

Stream = Any  # np.uint64

# The streams that one seed gives. Seat `s`'s bot has `BOTS + s`.
DEALS, SEAT_DRAW, NEXT_GAME, PLAYOUTS, BOTS = range(5)

_STEP = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@compiled
def scramble(bits: Stream) -> Stream:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def open_stream(seed: Stream, purpose: int) -> Stream:
    return scramble(scramble(seed + _STEP) + np.uint64(purpose))


@compiled
def draw_below(stream: Stream, limit: int) -> tuple[Stream, int]:
    """A number from 0 to `limit - 1`: 32 random bits, read as a fraction of `limit`."""
    stream += _STEP
    return stream, wide(scramble(stream) >> _HALF) * limit >> 32


def checked_seed(seed: object) -> np.uint64:
    """A user's seed in 64 bits. None gives a fresh one."""
    if seed is None:
        return np.uint64(secrets.randbits(64))
    number = whole_number("The seed", seed, 0)
    return np.uint64(number if number < 2**64 else derive_seed(hex(number)))


def derive_seed(*path: int | str) -> int:
    """A 63-bit seed for a named purpose, such as `(seed, "eval", deal)`, apart from all others."""
    digest = hashlib.blake2b("/".join(map(str, path)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1
