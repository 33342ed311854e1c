"""What the environments do about actions that cannot be played."""

import logging

from azul_env.encoding.actions import ActionReader
from azul_env.envs.options import Options
from azul_env.rules.move import refusal
from azul_env.rules.state import State
from azul_env.support.errors import IllegalMoveError

_log = logging.getLogger("azul_env")


class Referee(ActionReader):
    def __init__(self, options: Options, games: int) -> None:
        super().__init__(options.setting)
        self._raises, self._has_several = options.raises, games > 1
        self.has_logged = False

    def object_to(self, state: State, action: int, row: int = 0) -> None:
        """Raise for an illegal action or, if it is to forfeit, log the first one."""
        if self.has_logged:
            return
        where = f" in game {row}" if self._has_several else ""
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
