"""Actions as callers hold them, turned into the numbers that compiled code takes."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import kernel
from azul_env.rules.move import Move, moves_by_action, read_move
from azul_env.rules.setting import Setting
from azul_env.support.errors import IllegalMoveError, quote

_USUAL_TYPES = frozenset({int, np.int64})


class ActionReader:
    def __init__(self, setting: Setting) -> None:
        self._moves = moves_by_action(setting)

    def checked(self, action: Any, game: int | None = None) -> int:
        """An action of the space, legal or not."""
        if type(action) in _USUAL_TYPES and 0 <= (number := int(action)) < len(self._moves):
            return number
        name = "An action" if game is None else f"The action for game {game}"
        move = read_move(name, action, len(self._moves))
        if isinstance(move, int):
            return move
        if move not in self._actions:
            raise IllegalMoveError(f"{name} must be a move that this game has, not {move}.")
        return self._actions[move]

    def checked_all(self, given: Any, ignored: NDArray[np.bool_]) -> NDArray[np.int64]:
        """An action for each game, in a new array. For an ignored game, anything will do."""
        try:
            array = np.asarray(given)
        except (TypeError, ValueError):  # such as a tensor on a GPU, or a list of unlike things
            array = np.empty(0)
        if array.shape == ignored.shape and array.dtype.kind in "iu":
            actions = array.astype(np.int64)
            if (game := _first_outside(actions, ignored, len(self._moves))) < len(actions):
                self.checked(array.item(game), game)
            return actions
        items = list(given) if np.iterable(given) and not isinstance(given, str) else []
        if len(items) != len(ignored):
            raise IllegalMoveError(
                f"The actions must be {len(ignored)} whole numbers or moves, not {quote(given)}."
            )
        actions = np.zeros(len(ignored), np.int64)
        for game in (~ignored).nonzero()[0].tolist():
            actions[game] = self.checked(items[game], game)
        return actions

    @functools.cached_property
    def _actions(self) -> dict[Move, int]:
        return {move: action for action, move in enumerate(self._moves)}


@kernel
def _first_outside(actions: NDArray[np.int64], ignored: NDArray[np.bool_], limit: int) -> int:
    for game in range(len(actions)):
        if not 0 <= actions[game] < limit and not ignored[game]:
            return game
    return len(actions)
