"""The one game of the AEC env or the Gymnasium view."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from azul_env.agents.protocol import Actions, Rows
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import observe
from azul_env.envs.batch import Batch, has_ended
from azul_env.envs.options import EVERY_SEAT, Options, Start
from azul_env.rules.game import Game, game_view, states_of
from azul_env.rules.rng import checked_seed
from azul_env.support.pickling import Pickled, Saved


class Episode(Batch):
    """A batch of one that keeps its start and its moves, for drawing and recording."""

    seed: int | None = None  # until it has begun
    _position: Start | None = None

    def __init__(self, options: Options, size: int = 1) -> None:
        super().__init__(options, size)
        self.actions: list[int] = []  # every seat's, without one that forfeited

    def begin(self, seed: int | None, reset_options: Mapping[str, Any] | None) -> None:
        position = self.options.position_in(reset_options)
        if seed is not None or self.seed is None:
            self.episodes["next_seed"] = checked_seed(seed)
        self.seed, self._position, self.actions = self.episodes["next_seed"].item(), position, []
        # New memory, so that the last episode's `game` stays as it ended.
        self.states = np.frombuffer(bytearray(self.states.nbytes), self.states.dtype)
        self.reset(self.every_row, position)

    def check_has_begun(self) -> None:
        if self.seed is None:
            raise ResetNeeded("Call reset() first.")

    def start(self) -> Game:
        """The game before its first move, with the deals that followed."""
        if self._position is None:
            return Game(*self.setting, seed=self.seed, max_rounds=self.options.max_rounds)
        states, script = self._position
        return game_view(states_of(game_view(states).copy(seed=self.seed)), script)

    @property
    def forfeit(self) -> int:
        """The seat that played an illegal move, or -1."""
        return self.episodes["account"]["forfeit"].item()

    @property
    def has_ended(self) -> bool:
        return bool(has_ended(self.states[0], self.episodes[0]))

    @property
    def players(self) -> tuple[str, ...]:
        """Each seat's name."""
        players, episode = self.setting.num_players, self.episodes[0]
        if episode["seat"] == EVERY_SEAT:
            return tuple(f"player_{seat}" for seat in range(players))
        names = ["agent", *(opponent.name for opponent in self.roster.agents)]
        by_seat = np.roll(episode["opponents"][:players], episode["seat"])
        return tuple(names[number] for number in by_seat)

    def saved(self) -> Saved:
        history = {"seed": self.seed, "position": self._position, "actions": self.actions}
        return super().saved() | history

    @classmethod
    def restored(cls, saved: Saved) -> Self:
        episode = super().restored(saved)
        episode.seed, episode._position = saved["seed"], saved["position"]
        episode.actions = list(saved["actions"])
        return episode

    def _play(self, rows: Rows, actions: Actions, movers: Rows) -> int:
        action = actions.item()
        played = super()._play(rows, actions, movers)
        if played:
            self.actions.append(action)
        return played


class OneGameEnv(Pickled):
    """What the AEC env and the Gymnasium view have in common.

    Like the vector envs, they keep their private attributes in slots. So `vars` has only what is
    public, the library's or a user's, and a pickle holds that as it is.
    """

    episode: Episode
    render_mode: str | None
    __slots__ = ("episode",)

    @property
    def game(self) -> Game:
        self.episode.check_has_begun()
        return self.episode.game_at(0)

    def state(self) -> Floats:
        return observe(self.game, 0)

    def render(self) -> Any:
        from azul_env.envs.rendering import draw

        game, episode = self.game, self.episode
        history = {"start": episode.start(), "moves": episode.actions, "names": episode.players}
        return draw(game, episode.forfeit, self.render_mode, **history)

    def _hold(self, episode: Episode) -> None:
        """Set every private attribute."""
        self.episode = episode

    def _saved(self) -> Saved:
        return {"episode": self.episode.saved(), "attributes": vars(self)}

    def _restore(self, episode: Saved, attributes: Saved) -> None:
        vars(self).update(attributes)
        self._hold(Episode.restored(episode))


def seed_in_force(env: Any) -> Any:
    """For a `reset` without a seed: Gymnasium's `np_random_seed`, or a draw from `np_random`."""
    is_unknown = env.np_random_seed == -1  # the user has set `np_random`
    return int(env.np_random.integers(2**63)) if is_unknown else env.np_random_seed
