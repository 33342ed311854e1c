"""The arguments that the environments share, checked before they reach compiled code."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from azul_env.encoding.games import Games, setting_in, states_in
from azul_env.envs.observations import FORMS, space_of
from azul_env.envs.opponents import Lineup, checked_lineup
from azul_env.envs.rewards import Reward, checked_reward
from azul_env.rules.dealing import Script, deal_scripted
from azul_env.rules.game import Game, checked_max_rounds, game_view, states_of
from azul_env.rules.position import read_deals, read_position
from azul_env.rules.position_text import is_position_text, read_text
from azul_env.rules.setting import Setting
from azul_env.rules.state import States, empty_table
from azul_env.support.errors import AzulError, one_of, quote, suggest, whole_number

RENDER_MODES = ["ansi", "human", "rgb_array"]
METADATA = {"render_modes": RENDER_MODES, "render_fps": 2}
_RESET_OPTIONS = ("position", "deals")
_LIBRARIES_OPTIONS = ("reset_mask", "options")  # of vector envs, and of PettingZoo's `api_test`
_ONE_GAME = np.ones(1, np.bool_)
EVERY_SEAT, DRAWN_SEAT = -1, -2  # besides a seat's number, what the caller may play

# Where games begin, if not with a random deal on an empty table: one state for all or one for
# each, and the scripted deals that follow.
Start = tuple[States, Script]


class Options(NamedTuple):
    setting: Setting
    reward: Reward
    raises: bool  # on an illegal move, which otherwise forfeits
    max_rounds: int
    opponents: Lineup = ()
    seat: int = DRAWN_SEAT
    observation: str = "flat"  # one of FORMS

    @classmethod
    def checked(
        cls,
        num_players: object,
        wall: object,
        reward: object,
        illegal: object,
        max_rounds: object,
        observation: object = "flat",
    ) -> "Options":
        return cls(
            Setting.checked(num_players, wall),
            checked_reward(reward),
            one_of("value of illegal:", illegal, ("forfeit", "raise")) == "raise",
            checked_max_rounds(max_rounds),
            observation=one_of("observation", observation, FORMS),
        )

    def against(self, opponent: object, seat: object) -> "Options":
        """The same, for a caller who plays one seat."""
        if opponent is None:
            if seat is not None:
                raise AzulError("With opponent=None you play every seat, so leave out seat.")
            return self._replace(opponents=())
        last_seat = self.setting.num_players - 1
        seat = DRAWN_SEAT if seat is None else whole_number("seat", seat, 0, last_seat)
        return self._replace(opponents=checked_lineup(opponent, self.setting), seat=seat)

    def observation_space(self) -> spaces.Space[Any]:
        return space_of(self.setting, self.observation)

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.setting.num_actions)

    def position_in(
        self, reset_options: Mapping[str, Any] | None, chosen: NDArray[np.bool_] = _ONE_GAME
    ) -> Start | None:
        """Where `reset` is to start the chosen games from, with the deals that are to follow."""
        if not isinstance(reset_options, Mapping) and reset_options:
            raise AzulError(f"The options of reset() must be a dict, not {quote(reset_options)}.")
        if not reset_options:
            return None
        for key in reset_options.keys() - {*_RESET_OPTIONS, *_LIBRARIES_OPTIONS}:
            advice = suggest(key, _RESET_OPTIONS)
            warnings.warn(f"reset() ignores the option {quote(key)}. {advice}", stacklevel=2)
        position, deals = map(reset_options.get, _RESET_OPTIONS)
        script = () if deals is None else read_deals(deals, self.setting)
        if position is not None:
            return self.checked_positions(position, chosen), script
        if not script:
            return None
        states = empty_table(self.setting, self.max_rounds)
        deal_scripted(states[0], script[0])
        return states, script[1:]

    def checked_positions(self, given: object, chosen: NDArray[np.bool_] = _ONE_GAME) -> States:
        listed = given if isinstance(given, list | tuple) else [given]
        games = Games.of(map(self._read_position, listed))
        if len(games) not in (1, len(chosen)):
            raise AzulError(f"There are {len(games)} positions for {len(chosen)} games.")
        if (games.is_over & chosen).any():
            raise AzulError("The position is a finished game, so no episode can start from it.")
        if (games.awaits_deal & chosen).any():
            raise AzulError("The position awaits a deal. Call its deal() first.")
        states_in(games)["max_rounds"] = self.max_rounds
        return states_in(games)

    def _read_position(self, given: object) -> Game | Games:
        if is_position_text(given):
            given = read_text(given, self.setting.wall)
        elif isinstance(given, Mapping):
            given = {"wall": self.setting.wall, **given}
        if not isinstance(given, Game | Games):
            given = game_view(read_position(given, self.max_rounds))
        if (found := setting_in(given)) != self.setting:
            raise AzulError(f"The position is for {found}, but the env is for {self.setting}.")
        return game_view(states_of(given)) if isinstance(given, Game) else given  # less its deals


def checked_render_mode(mode: object) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)
