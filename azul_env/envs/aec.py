"""The PettingZoo environment.

It makes the checks of PettingZoo's standard wrappers itself, since they cost more than a step.
"""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from pettingzoo import AECEnv

from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats, wide
from azul_env.encoding.observation import Mask, observation_size, write_mask, write_observation
from azul_env.envs.batch import Episodes, has_ended
from azul_env.envs.episode import Episode, OneGameEnv
from azul_env.envs.observations import space_of
from azul_env.envs.options import METADATA, Options, checked_render_mode
from azul_env.envs.rewards import PlainReward, Reward, pay
from azul_env.rules.rng import checked_seed
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS
from azul_env.rules.state import NOBODY, States
from azul_env.rules.turn import is_legal, play
from azul_env.support.errors import AzulError, quote, suggest

_ENDED, _ILLEGAL = -1, -2  # what `_step` returns if not the next mover
_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)


class AzulAECEnv(OneGameEnv, AECEnv):
    """Azul for agents `player_0`, `player_1` and so on, who move one at a time."""

    np_random_seed: int | None = None  # as in Gymnasium: the last seed given, or the one drawn
    __slots__ = ("__dict__", "_is_flat", "_raises", "_rewards", "_scores", "_seats", "_sizes")

    def __init__(
        self,
        *,
        num_players: int = 2,
        wall: str = "coloured",
        reward: str | Mapping[str, float] = "win",
        illegal: str = "forfeit",
        max_rounds: int = DEFAULT_MAX_ROUNDS,
        observation: str = "flat",
        render_mode: str | None = None,
    ) -> None:
        options = Options.checked(num_players, wall, reward, illegal, max_rounds, observation)
        seats, actions = range(options.setting.num_players), options.setting.num_actions
        self.metadata = {**METADATA, "name": "Azul-v0", "is_parallelizable": False}
        self.render_mode = checked_render_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in seats]
        self.state_space = space_of(options.setting, "flat")
        self.action_spaces = {agent: options.action_space() for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=options.observation_space(),
                action_mask=spaces.Box(0, 1, (actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.agents: list[str] = []
        self._hold(Episode(options))

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is None and self.episode.seed is None:
            seed = int(checked_seed(None))
        self.episode.begin(seed, options)
        if seed is not None:
            self.np_random_seed = int(seed)
        game = self.game
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[game.current_player]
        self._skip_agent_selection = None
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {
            agent: {"score": score, "forfeit": NOBODY}
            for agent, score in zip(self.agents, game.scores, strict=True)
        }
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("No game is in progress. Call reset() first.")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is None or self.terminations[agent]:
                self._was_dead_step(action)
                return
            warnings.warn("A truncated agent has moved. Retire it with step(None).", stacklevel=2)
        episode, forfeit = self.episode, NOBODY
        action = episode.referee.checked(action)
        arguments = (episode.states, episode.episodes, action, self._raises,
                     episode.reward, self._rewards, self._scores)  # fmt: skip
        if episode.scripts:
            with episode.following_scripts(episode.every_row, np.array([action])):
                outcome = _step(*arguments)
        else:
            outcome = _step(*arguments)
        if outcome == _ILLEGAL:
            episode.referee.object_to(episode.states[0], action)
            forfeit = episode.forfeit
        else:
            episode.actions.append(action)

        self._publish(forfeit)
        if outcome >= 0:
            self.agent_selection = self.possible_agents[outcome]
        else:
            self.terminations = dict.fromkeys(self.agents, True)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Any]:
        episode, seat, (size, actions) = self.episode, self._seats.get(agent), self._sizes
        if seat is None or episode.seed is None:
            episode.check_has_begun()
            raise AzulError(f"Unknown agent {quote(agent)}. {suggest(agent, self._seats)}")
        observation, mask = np.empty(size, _FLOAT32), np.empty(actions, _INT8)
        _observe(episode.states, episode.episodes, seat, observation, mask)
        if not self._is_flat:
            observation = episode.in_form(observation)
        return {"observation": observation, "action_mask": mask}

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        self.episode.check_has_begun()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise ResetNeeded("No game is in progress. Call reset() first.")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def close(self) -> None:
        """There is nothing to release."""

    def _hold(self, episode: Episode) -> None:
        self.episode, setting = episode, episode.setting
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._sizes = observation_size(setting), setting.num_actions
        self._raises, self._is_flat = episode.options.raises, episode.options.observation == "flat"
        self._rewards = np.zeros(setting.num_players)
        self._scores = np.zeros(setting.num_players, np.int64)

    def _publish(self, forfeit: int) -> None:
        """Put the last move's rewards and scores where PettingZoo looks for them."""
        rewards, scores = self._rewards.tolist(), self._scores.tolist()
        self.rewards, self.infos = {}, {}
        self._cumulative_rewards[self.agent_selection] = 0.0
        for agent, seat in self._seats.items():
            self.rewards[agent] = rewards[seat]
            self._cumulative_rewards[agent] += rewards[seat]
            self.infos[agent] = {"score": scores[seat], "forfeit": forfeit}


@kernel
def _step(
    states: States,
    episodes: Episodes,
    action: int,
    raises: bool,
    reward: PlainReward,
    rewards: NDArray[np.float64],
    scores: NDArray[np.int64],
) -> int:
    state, episode = states[0], episodes[0]
    legal = is_legal(state, action)
    if legal:
        play(state, action)
    elif not raises:
        episode["account"]["forfeit"] = state["to_move"]
    pay(state, Reward(*reward), episode["account"], rewards)
    for seat in range(len(scores)):
        scores[seat] = state["score"][seat]
    if not legal:
        return _ILLEGAL
    return _ENDED if has_ended(state, episode) else wide(state["to_move"])


@kernel
def _observe(
    states: States, episodes: Episodes, seat: int, observation: Floats, mask: Mask
) -> None:
    state = states[0]
    write_observation(state, seat, observation)
    write_mask(state, mask, seat == state["to_move"] and not has_ended(state, episodes[0]))
