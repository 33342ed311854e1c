"""`search`: alpha-beta on the tuned evaluation. Also the budget that it shares with `expert`."""

import copy
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, BatchAgent, Rows, Streams
from azul_env.compiled.vectors import aligned_zeros
from azul_env.encoding.outlook import first_alike
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.setting import DRAFTS_PER_SOURCE
from azul_env.rules.state import States
from azul_env.search.alpha_beta import search_alpha_beta
from azul_env.search.transposition import SEARCH, Search
from azul_env.search.values import TUNED, in_points, pack_weights
from azul_env.support.errors import AzulError

_MOST_NODES, _MOST_MS = 10**9, 600_000
_PART_OF_THE_TIME = 0.8  # that a search uses under a clock. The rest is for stopping and answering.
_ENDLESS = 2**62  # nodes, where time is the limit
_QUICK_NODES = 1000  # up to here, a move takes less than a millisecond
_MOST_UNWATCHED_NODES = 500_000  # and up to here, less than half a second
_WEIGHTS = pack_weights(TUNED)
_this_thread = threading.local()


class Searcher(BatchAgent):
    """An agent with a budget in nodes or in time."""

    compiled = True
    analysis = "points"
    _default_nodes: int

    def __init__(
        self, seed: int | None = None, *, nodes: float | None = None, ms: float | None = None
    ) -> None:
        super().__init__(seed)
        if nodes is not None and (nodes % 1 or not 1 <= nodes <= _MOST_NODES):
            raise AzulError(
                f"nodes must be a whole number from 1 to {_MOST_NODES:,}, not {nodes:g}."
            )
        if ms is not None and not 0 < ms <= _MOST_MS:
            raise AzulError(f"ms must be above 0 and at most {_MOST_MS:,}, not {ms:g}.")
        self.nodes = int(nodes or (_ENDLESS if ms else self._default_nodes))
        self.ms, self.slow = ms, self.nodes > _QUICK_NODES

    @property
    def effort(self) -> float:
        """Its nodes, as a multiple of the default. A budget in time counts as 1."""
        return 1 if self.ms else self.nodes / self._default_nodes

    def with_budget(self, factor: float) -> Self:
        """The same agent with `factor` times the nodes and the time."""
        other = copy.copy(self)
        other.nodes = min(int(self.nodes * factor), _ENDLESS)
        other.ms = self.ms and self.ms * factor
        return other

    def within(self, ms: float) -> Self:
        other = copy.copy(self)
        other.ms = min(self.ms or _MOST_MS, _PART_OF_THE_TIME * ms)
        return other

    def _run(self, search: Callable[..., None], searches: NDArray[np.void], *rest: Any) -> None:
        """Compiled code hears no signal and no clock, but it does watch its budget.

        So a search that may take long runs on another thread, while this one waits to empty that.
        """
        if self.ms is None and self.nodes <= _MOST_UNWATCHED_NODES:
            searches["budget"] = self.nodes
            search(searches, *rest)
            return
        searches["budget"] = 0
        search(searches, *rest)  # any compiling happens here, where Ctrl-C can stop it
        searches["budget"] = self.nodes
        with ThreadPoolExecutor(1) as thread:
            try:
                running = thread.submit(search, searches, *rest)
                wait([running], self.ms and self.ms / 1000)
            finally:
                searches["budget"] = 0
        running.result()


class SearchBot(Searcher):
    name = "search"
    _default_nodes = 20_000

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        for row in rows.tolist():
            actions[row] = self.search(states[row : row + 1])["actions"][0]

    def analyse(self, game: Game) -> dict[Move, float]:
        states = self._playable(game)
        found = self.search(states, every_move=True)
        points = in_points(found["values"][: found["count"]].tolist())
        values = dict(zip(found["actions"].tolist(), points, strict=False))
        return {
            move: values[first_alike_action(states, game.to_action(move))]
            for move in game.legal_moves()
        }

    def search(self, states: States, *, every_move: bool = False) -> Search:
        """Search an array of one state. The result lasts until this thread's next search."""
        searches = workspace(SEARCH)
        self._run(search_alpha_beta, searches, self._weights(), states, every_move)
        return searches[0]

    def _weights(self) -> NDArray[np.void]:
        return _WEIGHTS


def first_alike_action(states: States, action: int) -> int:
    """The searches take identical factories once."""
    block, place = divmod(action, DRAFTS_PER_SOURCE)
    return first_alike(states[0], block) * DRAFTS_PER_SOURCE + place


def workspace(kind: np.dtype[np.void]) -> NDArray[np.void]:
    """This thread's own record of a kind, as an array of one."""
    records = vars(_this_thread).setdefault("records", {})
    if kind not in records:
        records[kind] = aligned_zeros(1, dtype=kind)
    return records[kind]
