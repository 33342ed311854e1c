"""What the environments do about actions that cannot be played."""

import logging
from typing import Any

import numpy as np

from azul_env.envs.options import Options
from azul_env.rules.move import moves_by_action, refusal
from azul_env.rules.state import State
from azul_env.support.errors import AzulError, IllegalMoveError, whole_number

_log = logging.getLogger("azul_env")
_USUAL_TYPES = frozenset({int, np.int64})


class Referee:
    def __init__(self, options: Options) -> None:
        self._moves = moves_by_action(options.setting)
        self._raises = options.raises
        self.has_logged = False

    def checked(self, action: Any, game: int | None = None) -> int:
        """An action of the space, legal or not."""
        if type(action) in _USUAL_TYPES and 0 <= (number := int(action)) < len(self._moves):
            return number
        name = "An action" if game is None else f"The action for game {game}"
        try:
            return whole_number(name, action, 0, len(self._moves) - 1)
        except AzulError as error:
            raise IllegalMoveError(str(error)) from None

    def object_to(self, state: State, action: int, game: int | None = None) -> None:
        """Raise for an illegal action or, if it is to forfeit, log the first one."""
        if self.has_logged:
            return
        where = "" if game is None else f" in game {game}"
        reason = refusal(state, self._moves[action])
        cause = f"Player {state['to_move']} played action {action}{where}. {reason}"
        if self._raises:
            raise IllegalMoveError(cause)
        self.has_logged = True
        _log.warning(
            "%s That forfeits the game: choose among the actions that the mask allows. "
            "Later forfeits in this env are not logged.",
            cause,
        )
