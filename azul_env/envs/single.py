"""The Gymnasium view: the caller plays one seat, and the others move inside `step`."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from azul_env.encoding.observation import Mask
from azul_env.envs.batch import Doubles
from azul_env.envs.episode import Episode, OneGameEnv, seed_in_force
from azul_env.envs.options import METADATA, Options, checked_render_mode
from azul_env.envs.through_wrappers import pass_opponent_through_wrappers
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS
from azul_env.support.errors import whole_number


class AzulEnv(OneGameEnv, gymnasium.Env[Any, Any]):
    """Azul against `opponent`. With `opponent=None` the caller plays every seat."""

    metadata = METADATA.copy()  # Gymnasium's own vector envs write to it
    __slots__ = ("_mask", "_view")

    def __init__(
        self,
        *,
        num_players: int = 2,
        wall: str = "coloured",
        opponent: Any = "greedy",
        seat: int | None = None,
        reward: str | Mapping[str, float] = "win",
        illegal: str = "forfeit",
        max_rounds: int = DEFAULT_MAX_ROUNDS,
        observation: str = "flat",
        render_mode: str | None = None,
    ) -> None:
        options = Options.checked(num_players, wall, reward, illegal, max_rounds, observation)
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space = options.observation_space()
        self.action_space = options.action_space()
        self._hold(Episode(options.against(opponent, seat)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=None if seed is None else whole_number("The seed", seed, 0))
        if seed is None and (self.episode.seed is None or self._np_random_seed == -1):
            seed = seed_in_force(self)
        self.episode.begin(seed, options)
        return self._report(np.zeros(self.episode.setting.num_players))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episode = self.episode
        episode.check_is_playing()
        action = episode.referee.checked(action)
        # From a position, the opponents may have finished the game before the caller's turn.
        if not self._mask[action] and self._mask.any():
            episode.referee.object_to(episode.states[0], action)

        movers, rewards, ended = episode.step(np.array([action], np.int64))
        terminated = ended.item()
        episode.is_playing = not terminated
        observation, info = self._report(rewards[0])
        return observation, rewards.item(movers.item()), terminated, False, info

    def action_masks(self) -> Mask:
        """1 for each legal action, under the name that sb3-contrib looks for."""
        return self._mask.copy()

    def set_opponent(self, opponent: Any) -> None:
        """Play this `opponent` from the next episode on."""
        self.episode.set_opponents({0: opponent})

    opponent = property(lambda self: self.episode.opponent_at(0), set_opponent)

    def _hold(self, episode: Episode) -> None:
        self.episode, self._view = episode, episode.observe()  # each step overwrites it
        self._mask = self._view.masks[0]

    def _report(self, rewards: Doubles) -> tuple[Any, dict[str, Any]]:
        view = self.episode.observe_into(self._view, self.episode.every_row)
        if self.render_mode == "human":
            self.render()
        return self.episode.in_form(view.observations[0].copy()), {
            "action_mask": self._mask.copy(),
            "player": view.movers.item(),
            "rewards": rewards,
            "scores": view.scores[0].copy(),
            "forfeit": view.forfeits.item(),
        }


pass_opponent_through_wrappers(AzulEnv)
