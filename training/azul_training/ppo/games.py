"""The games of a run, with the reward function and the starting positions that its config names."""

import os
from collections.abc import Iterator, Sequence

import numpy as np

from azul_env.agents.protocol import Actions, Rows
from azul_env.encoding.games import games_view
from azul_env.envs.batch import Batch, Outcome
from azul_env.envs.options import Options
from azul_env.rules.position_text import is_position_text
from azul_env.rules.state import States
from azul_env.support.errors import AzulError, quote
from azul_env.support.signals import expendable
from azul_env.support.streams import JsonValues, name_of, read_text
from azul_training.ppo.user_reward import UserReward
from azul_training.sb3.vec_env import BatchVecEnv, join_records

_MOST_CHARACTERS = 1 << 28  # in a file of positions


class RunGames(BatchVecEnv):
    def __init__(
        self,
        groups: Sequence[tuple[Options, int]],
        reward: UserReward | None,
        positions: States | None,
        fraction: float,
    ) -> None:
        """That fraction of the games start from one of the positions, drawn at random."""
        super().__init__(groups)
        self._user_reward, self._positions, self._fraction = reward, positions, fraction

    @expendable()  # an opponent may think for long
    def _step(self, batch: Batch, actions: Actions) -> Outcome:
        if self._user_reward is None:
            return batch.step(actions)
        games = games_view(batch.states, batch.setting)
        before, outcome = games.copy(), batch.step(actions)
        earned = self._user_reward(before, actions.copy(), games.copy())
        return outcome._replace(rewards=outcome.rewards + earned)

    @expendable()
    def _restart(self, batch: Batch, rows: Rows) -> None:
        if self._positions is not None and len(rows):
            is_placed = np.random.random(len(rows)) < self._fraction
            drawn = np.random.randint(len(self._positions), size=self.num_envs)
            batch.reset(rows[is_placed], (self._positions.take(drawn), ()))
            # Bots may have finished one before the learner's first turn. It is dealt as usual.
            rows = rows[~is_placed | games_view(batch.states, batch.setting).is_over[rows]]
        batch.reset(rows)


def read_positions(given: Sequence[object], rules: Options) -> States:
    """Each item is a position, as JSON or on one line, or a file of them."""
    found = []
    for place, position in (each for item in given for each in _positions_in(item)):
        try:
            found.append(rules.checked_positions(position))
        except AzulError as error:
            raise AzulError(f"{place}: {error}") from None
    if not found:
        raise AzulError(f"positions names {quote(given[0])}, which holds no position.")
    return join_records(found)


def _positions_in(item: object) -> Iterator[tuple[str, object]]:
    """Where each is, for a message, and its text or JSON."""
    path = os.path.expanduser(item) if isinstance(item, str) else None  # noqa: PTH111
    if path is None or (is_position_text(item) and not os.path.exists(path)):  # noqa: PTH110
        yield f"positions has {quote(item)}", item
    elif (text := read_text(path, _MOST_CHARACTERS)).lstrip().startswith(("{", "[")):
        for number, value in enumerate(JsonValues(path, _MOST_CHARACTERS), 1):
            yield f"{name_of(path)}, position {number}", value
    else:
        for number, line in enumerate(text.splitlines(), 1):
            if position := line.partition("#")[0].strip():
                yield f"{name_of(path)}, line {number}", position
