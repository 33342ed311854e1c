"""Azul in OpenSpiel. Importing this registers `python_azul`, with `players` and `wall`.

Each tile of a deal is one chance node, whose outcomes are the five colours. Actions, observation
tensors and returns are the env's.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from azul_env.agents.specs import batch_agent
from azul_env.encoding.observation import (
    action_mask,
    observation_sections,
    observation_size,
    observe,
)
from azul_env.rules.ending import lead_over_others
from azul_env.rules.game import Game, states_of
from azul_env.rules.setting import (
    COLOUR_LETTERS,
    COLOURS,
    DEFAULT_MAX_ROUNDS,
    FACTORY_SIZE,
    LINES,
    MAX_PLAYERS,
    Setting,
)
from azul_env.rules.state import setting_of

try:
    import pyspiel
    from open_spiel.python.observation import IIGObserverForPublicInfoGame
except ModuleNotFoundError as error:
    error.add_note('In a clone of azul-env, install OpenSpiel with: pip install ".[openspiel]"')
    raise

__all__ = ["AgentBot", "game_of", "state_of"]

_DEFAULTS = {"players": 2, "wall": "coloured"}
_GAME_TYPE = pyspiel.GameType(
    short_name="python_azul",
    long_name="Python Azul",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.PERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


def state_of(game: Game) -> "AzulState":
    """OpenSpiel's state for a game's position. Its history is empty."""
    players, wall = setting_of(states_of(game)[0])
    return AzulState(AzulGame({"players": players, "wall": wall}), game)


def game_of(state: "AzulState") -> Game:
    """A copy of a state's position. OpenSpiel has not decided its deals, so it has any."""
    return state._game.copy()


class AgentBot(pyspiel.Bot):
    """One of our agents as a bot, for any seat. `agent` is whatever `evaluate` takes."""

    def __init__(self, agent: Any, seed: int | None = None, *, allow_code: bool = False) -> None:
        super().__init__()
        self._agent = batch_agent(agent, seed=seed, allow_code=allow_code)

    def restart_at(self, state: "AzulState") -> None:
        """Our agents choose by the position alone."""

    def step(self, state: "AzulState") -> int:
        game = game_of(state)
        return game.to_action(self._agent.act(game))


class AzulGame(pyspiel.Game):
    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        params = {**_DEFAULTS, **(params or {})}
        setting = Setting.checked(params["players"], params["wall"])
        players = setting.num_players
        moves_in_round = setting.factories * FACTORY_SIZE + (players * LINES if setting.grey else 0)
        info = pyspiel.GameInfo(
            num_distinct_actions=setting.num_actions,
            max_chance_outcomes=COLOURS,
            num_players=players,
            min_utility=lead_over_others(0, 1, players),
            max_utility=lead_over_others(1, 1, players),
            utility_sum=0.0,
            max_game_length=DEFAULT_MAX_ROUNDS * moves_in_round,
        )
        super().__init__(_GAME_TYPE, info, params)
        self._setting, self._opening = setting, Game(*setting, seed=0, deal=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickle of a game would leave out our attributes."""
        return AzulGame, (self.get_parameters(),)

    def new_initial_state(self) -> "AzulState":
        return AzulState(self, self._opening)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        """All is public, so an information state is the history, as in OpenSpiel's own games."""
        if iig_obs_type is None or (iig_obs_type.public_info and not iig_obs_type.perfect_recall):
            return _Observer(self._setting)
        return IIGObserverForPublicInfoGame(iig_obs_type, params)


class AzulState(pyspiel.State):
    def __init__(self, rules: AzulGame, position: Game) -> None:
        super().__init__(rules)
        self._game = position.copy(seed=0)  # so that it holds no real game's future deals

    def current_player(self) -> int:
        if self._game.awaits_deal:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self._game.is_over else self._game.current_player

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(colour, prob) for colour, prob in enumerate(self._game.tile_probs()) if prob]

    def is_terminal(self) -> bool:
        return self._game.is_over

    def returns(self) -> list[float]:
        """As the reward "win" pays them."""
        players, winners = self._game.num_players, self._game.winners
        if not winners:
            return [0.0] * players
        win_shares = [(seat in winners) / len(winners) for seat in range(players)]
        return [lead_over_others(win_share, 1, players) for win_share in win_shares]

    def _legal_actions(self, player: int) -> list[int]:
        return np.flatnonzero(action_mask(self._game)).tolist()

    def _apply_action(self, action: int) -> None:
        if self._game.awaits_deal:
            self._game.deal_tile(action)
        else:
            self._game.play(action, deal=False)

    def _action_to_string(self, player: int, action: int) -> str:
        is_tile = player == pyspiel.PlayerId.CHANCE
        return COLOUR_LETTERS[action] if is_tile else str(self._game.to_move(action))

    def __str__(self) -> str:
        return self._game.to_text()


class _Observer:
    """The env's observation as `tensor`, and a view of each of its sections in `dict`."""

    def __init__(self, setting: Setting) -> None:
        self.tensor = np.zeros(observation_size(setting), np.float32)
        self.dict = {
            name: self.tensor[section.slice].reshape(section.shape)
            for name, section in observation_sections(*setting).items()
        }

    def set_from(self, state: AzulState, player: int) -> None:
        self.tensor[:] = observe(state._game, player)

    def string_from(self, state: AzulState, player: int) -> str:
        return str(state)


pyspiel.register_game(_GAME_TYPE, AzulGame)
