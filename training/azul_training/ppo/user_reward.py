"""The reward function that a config names."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions
from azul_env.agents.user import Origin
from azul_env.encoding.games import Games
from azul_env.rules.ending import lead_over_others
from azul_env.support.errors import AzulError, quote


class UserReward:
    """`function(before, actions, after)` gives what each seat earned in each of some `Games`."""

    def __init__(self, spec: str) -> None:
        if ":" not in spec:
            raise AzulError(f"reward.function is {quote(spec)}. Name one as in file.py:name.")
        self._spec, self._origin = spec, Origin.of(spec)  # which a worker can import again
        if not callable(self._origin.load()):
            raise AzulError(f"reward.function names {quote(spec)}, which is not a function.")

    def __call__(self, before: Games, actions: Actions, after: Games) -> NDArray[np.float64]:
        """Each seat's lead over the mean of the others: the critics need rewards that sum to 0."""
        name, players = f"The reward {quote(self._spec)}", after.num_players
        try:
            with self._origin.neighbours.in_use():
                earned = np.asarray(self._origin.load()(before, actions, after), np.float64)
        except (Exception, SystemExit) as error:
            raise AzulError(f"{name} raised {type(error).__name__}: {error}") from error
        if earned.shape != (len(after), players):
            raise AzulError(
                f"{name} gave the shape {earned.shape}. It must give a number for each game and "
                f"seat, here {(len(after), players)}."
            )
        if not np.isfinite(earned).all():
            raise AzulError(f"{name} gave numbers that are not finite.")
        return cast(Any, lead_over_others)(earned, earned.sum(1, keepdims=True), players)
