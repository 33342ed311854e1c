"""The one game of the AEC env or the Gymnasium view."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from azul_env.agents.protocol import Actions, Rows
from azul_env.compiled.buffers import HoldsBuffers
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import observe
from azul_env.envs.batch import EVERY_SEAT, Batch
from azul_env.envs.options import Options
from azul_env.rules.chance import checked_seed
from azul_env.rules.dealing import Script
from azul_env.rules.game import Game, game_view, states_of
from azul_env.rules.state import States


class Episode(Batch):
    """A batch of one that keeps its moves, for drawing and recording."""

    _script: Script = ()  # the scripted deals that follow `_position`

    def __init__(self, options: Options) -> None:
        super().__init__(options.setting, 1, **options.for_batch())
        self._options = options
        self._seed: int | None = None
        self._position: States | None = None
        self.actions: list[int] = []  # every seat's, without one that forfeited

    def begin(self, seed: int | None, reset_options: Mapping[str, Any] | None) -> None:
        position = self._options.position_in(reset_options)
        if seed is not None or self._seed is None:
            self.episodes["next_seed"] = checked_seed(seed)
        self._seed = self.episodes["next_seed"].item()
        self._position, self._script = position or (None, ())
        self.states = np.frombuffer(  # so that the last episode's `game` stays as it ended
            bytearray(self.states.nbytes), self.states.dtype
        )
        self.actions = []
        self.reset(position=position)

    @property
    def has_begun(self) -> bool:
        return self._seed is not None

    @property
    def game(self) -> Game:
        if self._seed is None:
            raise ResetNeeded("Call reset() first.")
        return self.game_at(0)

    def start(self) -> Game:
        """The game before its first move, with the deals that followed."""
        if self._position is not None:
            seeded = game_view(self._position).copy(seed=self._seed)
            return game_view(states_of(seeded), self._script)
        return Game(*self.setting, seed=self._seed, max_rounds=self._options.max_rounds)

    @property
    def forfeit(self) -> int:
        """The seat that played an illegal move, or -1."""
        return self.episodes["account"]["forfeit"].item()

    @property
    def has_ended(self) -> bool:
        return self._has_ended(0)

    @property
    def players(self) -> tuple[str, ...]:
        """Each seat's name."""
        seats, caller = range(self.setting.num_players), self.episodes["seat"].item()
        if caller == EVERY_SEAT:
            return tuple(f"player_{seat}" for seat in seats)
        names = ["agent", *(opponent.name for opponent in self._options.opponents)]
        return tuple(names[seat - caller] for seat in seats)

    def _play(self, rows: Rows, actions: Actions, movers: Rows) -> int:
        action = actions.item()
        played = super()._play(rows, actions, movers)
        if played:
            self.actions.append(action)
        return played


class OneGameEnv(HoldsBuffers):
    """What the AEC env and the Gymnasium view have in common."""

    episode: Episode
    render_mode: str | None

    @property
    def game(self) -> Game:
        return self.episode.game

    def state(self) -> Floats:
        return observe(self.game, 0)

    def render(self) -> Any:
        from azul_env.envs.rendering import draw

        game, episode = self.game, self.episode
        history = {"start": episode.start(), "moves": episode.actions, "names": episode.players}
        return draw(game, episode.forfeit, self.render_mode, **history)


def seed_in_force(env: Any) -> Any:
    """For a `reset` without a seed: Gymnasium's `np_random_seed`, or a draw from `np_random`."""
    is_unknown = env.np_random_seed == -1  # the user has set `np_random`
    return int(env.np_random.integers(2**63)) if is_unknown else env.np_random_seed
