"""What one search remembers: its budget, the positions that it has met, and which moves cut."""

import numpy as np

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import wide
from azul_env.rules.rng import Stream, scramble
from azul_env.rules.setting import COLOURS, DRAFTS_PER_SOURCE, LINES, MAX_ACTIONS, MAX_PLAYERS
from azul_env.rules.state import State, num_sources

SOLVED = 127  # as a depth: the search met no horizon
NO_MOVE = -1
GROUP_SIZES = 8  # larger groups share the last size's history
_TABLE_SIZE = 1 << 16

ENTRY = np.dtype(
    [
        ("key", np.uint64),
        ("value", np.int32),
        ("move", np.int16),
        ("depth", np.int8),
        ("bound", np.int8),
    ]
)
EXACT, AT_LEAST, AT_MOST = range(3)

# The fields that both alpha-beta searches have.
RECALL = [
    ("table", ENTRY, _TABLE_SIZE),  # the transposition table
    ("salt", np.uint64),  # new for each search, so that no old entry matches
    ("me", np.int64),  # the seat that searches
    ("horizons", np.int64),  # how often the depth ran out before the round did
    ("depth", np.int64),  # the last that was finished
    ("history", np.int32, (MAX_PLAYERS, GROUP_SIZES, DRAFTS_PER_SOURCE)),
]
SEARCH = np.dtype(
    [
        *RECALL,
        ("nodes", np.int64),
        ("budget", np.int64),  # in nodes; a timer sets it to 0
        # The result: the root's actions, the best first, and their values.
        ("count", np.int64),
        ("actions", np.int32, MAX_ACTIONS),
        ("values", np.int32, MAX_ACTIONS),
    ],
    align=True,
)
Search = np.void  # one record of SEARCH

_ODD = np.uint64(0x9E3779B97F4A7C15)


@compiled
def forget(search: Search) -> None:
    search["salt"] += _ODD
    search["nodes"] = search["horizons"] = search["depth"] = 0
    for player in range(MAX_PLAYERS):
        for size in range(GROUP_SIZES):
            for draft in range(DRAFTS_PER_SOURCE):
                search["history"][player, size, draft] = 0


@inlined
def entry_for(search: Search, key: Stream) -> np.void:
    """The slot depends on the position alone, so that earlier searches change nothing."""
    return search["table"][key & np.uint64(_TABLE_SIZE - 1)]


@inlined
def answers(entry: np.void, depth: int, low: int, high: int) -> bool:
    """Whether a stored result answers this question."""
    if entry["depth"] < depth:
        return False
    if entry["bound"] == EXACT:
        return True
    return entry["value"] >= high if entry["bound"] == AT_LEAST else entry["value"] <= low


@compiled
def position_key(state: State) -> Stream:
    """Tells apart the positions of one round. The lid follows from the rest."""
    key = np.uint64(wide(state["to_move"]) * 8 + wide(state["marker"]) + 1)
    for source in range(num_sources(state)):
        key = _mix(key, state["sources"][source])
    for player in range(wide(state["players"])):
        board = wide(state["score"][player]) * 8 + wide(state["floor_slots"][player])
        for line in range(LINES):
            board = board * 64 + wide(state["line_colour"][player, line]) * 8
            board += wide(state["line_count"][player, line])
        key = _mix(key, board)
        if state["grey"]:  # only there can a wall change before the round is over
            for colour in range(COLOURS):
                key = _mix(key, state["wall_colours"][player, colour])
    return scramble(key)


@inlined
def _mix(key: Stream, number: int) -> Stream:
    key = key * _ODD + np.uint64(number)
    return key ^ key >> np.uint64(29)
