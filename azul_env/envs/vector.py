"""The Gymnasium vector env: many games, stepped in compiled code."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask, encode, observation_size
from azul_env.envs.options import METADATA, Options, checked_render_mode
from azul_env.envs.recycling import Recycler
from azul_env.envs.referee import Referee
from azul_env.envs.shard import Report, Shard
from azul_env.envs.threads import Threads
from azul_env.rules.chance import checked_seed
from azul_env.rules.game import game_view
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS
from azul_env.support.errors import AzulError, IllegalMoveError, one_of, quote, whole_number

Flags = NDArray[np.bool_]
Infos = dict[str, Any]

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}
_SHARD_GAMES = 2048  # with several shards to a thread, a slow core holds up no other


class AzulVectorEnv(VectorEnv):
    """`num_envs` games that go exactly as so many Gymnasium views would."""

    metadata = METADATA

    def __init__(
        self,
        *,
        num_envs: int = 1,
        num_players: int = 2,
        wall: str = "coloured",
        opponent: Any = "greedy",
        seat: int | None = None,
        reward: str = "win",
        illegal: str = "forfeit",
        max_rounds: int = DEFAULT_MAX_ROUNDS,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
    ) -> None:
        options = Options.checked(num_players, wall, reward, illegal, max_rounds)
        self._options = options = options.against(opponent, seat)
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.autoreset_mode = _checked_mode(autoreset_mode)
        self.render_mode = checked_render_mode(render_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = options.observation_space()
        self.single_action_space = options.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

        threads = min(whole_number("threads", threads, 1), self.num_envs)
        if not all(opponent.compiled for opponent in options.opponents):
            threads = 1  # Python agents may have a state, and need not be safe on threads
        shards = 1 if threads == 1 else max(threads, self.num_envs // _SHARD_GAMES)
        edges = [self.num_envs * shard // shards for shard in range(shards + 1)]
        self._referee, self._threads = Referee(options), Threads(threads)
        self._shards = [
            Shard(options, slice(*rows), self.autoreset_mode, self._referee)
            for rows in itertools.pairwise(edges)
        ]
        self._observations = Recycler(self.num_envs, observation_size(options.setting))
        self._ended = np.zeros(self.num_envs, np.bool_)  # told as terminated, and not yet reset
        self._is_seeded = False
        self._is_playing = False  # stays False if an opponent raises in the middle of a step

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Infos | None = None
    ) -> tuple[Floats, Infos]:
        position, chosen = self._options.position_in(options), self._games_to_reset(options)
        self._set_seeds(seed, chosen)
        report = Report.around(self._observations.empty(), self._options.setting)
        self._is_playing = False
        self._threads.map(lambda shard: shard.reset(chosen, position, report), self._shards)
        self._is_playing = True
        self._ended &= ~chosen
        return report.observations, self._infos(report)

    def step(self, actions: Any) -> tuple[Floats, NDArray[np.float64], Flags, Flags, Infos]:
        self._check_is_playing()
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded(
                f"Game {self._ended.argmax()} has ended, and autoreset is disabled. "
                "Call reset(options={'reset_mask': terminated}) first."
            )
        actions = self._checked(actions)
        report = Report.around(self._observations.empty(), self._options.setting)
        self._is_playing = False
        finals = self._threads.map(
            lambda shard: shard.step(actions, self._ended, report), self._shards
        )
        self._is_playing = True

        infos = self._infos(report)
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._ended = report.terminated.copy()
        elif any(finals):
            infos |= _final_infos(list(filter(None, finals)), report.terminated)
        truncated = np.zeros(self.num_envs, np.bool_)
        return report.observations, report.reward, report.terminated, truncated, infos

    def action_masks(self) -> Mask:
        """1 for each legal action, with a row for each game."""
        self._check_is_playing()
        return np.concatenate([shard.batch.observe()[1] for shard in self._shards])

    def state(self) -> Floats:
        """Each game's observation from seat 0."""
        self._check_is_playing()
        setting = self._options.setting
        return np.concatenate([encode(each.batch.states, setting, 0)[0] for each in self._shards])

    def render(self) -> tuple[Any, ...]:
        from azul_env.envs.rendering import draw

        self._check_is_playing()
        return tuple(
            draw(game_view(shard.batch.states[row : row + 1]), forfeit, self.render_mode)
            for shard in self._shards
            for row, forfeit in enumerate(shard.batch.episodes["account"]["forfeit"].tolist())
        )

    def close_extras(self, **kwargs: Any) -> None:
        self._threads.close()

    def _check_is_playing(self) -> None:
        if not self._is_playing:
            raise ResetNeeded("No games are in progress. Call reset() first.")

    def _games_to_reset(self, options: Infos | None) -> Flags:
        if not options or "reset_mask" not in options:
            return np.ones(self.num_envs, np.bool_)
        chosen = np.asarray(options["reset_mask"])
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise AzulError(f"reset_mask must be {self.num_envs} booleans, not {quote(chosen)}.")
        if not chosen.all():
            self._check_is_playing()
        return chosen

    def _set_seeds(self, seed: Any, chosen: Flags) -> None:
        """A game without a seed follows on from its last one, if it has had one."""
        if seed is None and self._is_seeded:
            return
        if not isinstance(seed, list | tuple) and np.ndim(seed) == 0:
            first = int(checked_seed(None)) if seed is None else whole_number("The seed", seed, 0)
            super().reset(seed=first)
            seed = range(first, first + self.num_envs)
        elif len(seed) != self.num_envs:
            raise AzulError(f"Give one seed or a list of {self.num_envs}, not of {len(seed)}.")
        seeds = np.array([checked_seed(each) for each in seed])
        given = chosen & np.array([each is not None or not self._is_seeded for each in seed])
        for shard in self._shards:
            np.copyto(shard.batch.episodes["next_seed"], seeds[shard.rows], where=given[shard.rows])
        self._is_seeded = True

    def _checked(self, given: Any) -> Actions:
        """The actions as the kernels take them. If this raises, no game has changed."""
        array = np.asarray(given)
        if array.shape != (self.num_envs,) or array.dtype.kind not in "iu":
            raise IllegalMoveError(
                f"The actions must be {self.num_envs} whole numbers, "
                f"not {array.dtype} of shape {array.shape}."
            )
        actions = array.astype(np.int64)
        outside = actions.view(np.uint64) >= self._options.setting.num_actions  # or negative
        for game in (outside & ~self._ended).nonzero()[0].tolist():
            self._referee.checked(array.item(game), game)
        if self._options.raises:
            for shard in self._shards:
                shard.refuse_illegal(actions)
        return actions

    def _infos(self, report: Report) -> Infos:
        if self.render_mode == "human":
            self.render()
        return _with_flags(report.infos(), np.ones(self.num_envs, np.bool_))


def _checked_mode(mode: Any) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        return _MODES[one_of("autoreset_mode", mode, _MODES)]


def _with_flags(infos: Infos, games: Flags) -> Infos:
    """Gymnasium pairs each key with `_key`, which tells the games that have it."""
    return infos | {f"_{key}": games.copy() for key in infos}


def _final_infos(finals: list[Report], ended: Flags) -> Infos:
    final = Report._make(map(np.concatenate, zip(*finals, strict=True)))
    rows, observations, infos = ended.nonzero()[0], np.full(len(ended), None), {}
    observations[rows] = np.fromiter(final.observations, object)
    for key, values in final.infos().items():
        infos[key] = np.zeros((len(ended), *values.shape[1:]), values.dtype)
        infos[key][rows] = values
    return _with_flags({"final_obs": observations, "final_info": _with_flags(infos, ended)}, ended)
