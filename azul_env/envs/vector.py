"""The Gymnasium vector env: many games, stepped in compiled code."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from azul_env.compiled.buffers import HoldsBuffers
from azul_env.compiled.machine import Floats
from azul_env.encoding.games import Games, games_view
from azul_env.encoding.observation import Mask, encode, observation_size
from azul_env.envs.episode import seed_in_force
from azul_env.envs.options import METADATA, Options, checked_render_mode
from azul_env.envs.recycling import Recycler
from azul_env.envs.referee import Referee
from azul_env.envs.shard import Flags, Report, Shard
from azul_env.envs.threads import Threads
from azul_env.rules.chance import checked_seed
from azul_env.rules.game import Game
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS
from azul_env.support.errors import AzulError, one_of, quote, whole_number

Infos = dict[str, Any]

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}
_SHARD_GAMES = 2048  # with several shards to a thread, a slow core holds up no other
_USE_SYNC = "make_vec(..., vectorization_mode='sync') makes an env for each game."


class AzulVectorEnv(HoldsBuffers, VectorEnv):
    """`num_envs` games that go exactly as so many Gymnasium views would."""

    metadata = METADATA
    _np_random_seed: Any  # the first game's, if the others' count up from it; else every game's
    copy = True
    _steps_left: NDArray[np.int64] | None = None  # until `max_episode_steps`
    _attributes: Mapping[str, tuple[Any, ...]] = MappingProxyType({})  # from `set_attr`

    def __init__(
        self,
        *,
        num_envs: int = 1,
        num_players: int = 2,
        wall: str = "coloured",
        opponent: Any = "greedy",
        seat: int | None = None,
        reward: str | Mapping[str, float] = "win",
        illegal: str = "forfeit",
        max_rounds: int = DEFAULT_MAX_ROUNDS,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,  # `make` takes it; a vector env has no checker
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
        self.copy = bool(copy)  # if not, as in Gymnasium, a step overwrites the last observations
        self._observations = Recycler(self.num_envs, observation_size(options.setting))
        self._ended = np.zeros(self.num_envs, np.bool_)  # told as ended, and not yet reset
        if max_episode_steps not in (None, -1):
            self._most_steps = whole_number("max_episode_steps", max_episode_steps, 1, 2**63 - 1)
            self._steps_left = np.full(self.num_envs, self._most_steps)
        self._is_seeded = False
        self._is_playing = False  # stays False if an opponent raises in the middle of a step

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Infos | None = None
    ) -> tuple[Floats, Infos]:
        chosen = self._games_to_reset(options)
        position = self._options.position_in(options, chosen)
        self._set_seeds(seed, chosen)
        report = self._blank_report()
        self._is_playing = False
        self._threads.map(lambda shard: shard.reset(chosen, position, report), self._shards)
        self._is_playing = True
        self._ended &= ~chosen
        if self._steps_left is not None:
            self._steps_left[chosen] = self._most_steps
        if self.render_mode == "human":
            self.render()
        return report.observations, _with_flags(report.infos(), chosen)

    def step(self, actions: Any) -> tuple[Floats, NDArray[np.float64], Flags, Flags, Infos]:
        self._check_is_playing()
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded(
                f"Game {self._ended.argmax()} has ended, and autoreset is disabled. "
                "Call reset(options={'reset_mask': terminated | truncated}) first."
            )
        actions = self._referee.checked_all(actions, self._ended)
        if self._options.raises:  # before any game changes
            for shard in self._shards:
                shard.refuse_illegal(actions, self._ended)
        report = self._blank_report()
        truncated = self._count_step()
        # Before the games move: writing the observations clears Python itself from the cache.
        no_game, every_game = _no_game_and_every_game(self.num_envs)
        infos, no_truncation = _with_flags(report.infos(), every_game), no_game.copy()
        self._is_playing = False
        finals = self._threads.map(
            lambda shard: shard.step(actions, self._ended, truncated, report), self._shards
        )
        self._is_playing = True

        if self.render_mode == "human":
            self.render()
        ended = report.terminated.copy() if truncated is None else report.terminated | truncated
        truncated = no_truncation if truncated is None else truncated
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._ended = ended
        elif any(finals):
            infos |= _final_infos(list(filter(None, finals)), ended)
            if self._steps_left is not None:
                self._steps_left[ended] = self._most_steps
        return report.observations, report.reward, report.terminated, truncated, infos

    @property
    def games(self) -> Games:
        """A copy of the games, with their real future deals."""
        self._check_is_playing()
        setting = self._options.setting
        return Games.of(games_view(shard.batch.states, setting) for shard in self._shards)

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

        games = self._games()
        forfeits = np.concatenate(
            [each.batch.episodes["account"]["forfeit"] for each in self._shards]
        )
        return tuple(map(draw, games, forfeits.tolist(), itertools.repeat(self.render_mode)))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, what a Gymnasium view's attribute would be, or its method would return."""
        if name in ("action_masks", "state", "render"):
            return tuple(getattr(self, name)(*args, **kwargs))
        if name == "game":
            return tuple(game.copy() for game in self._games())
        if name == "np_random_seed":
            seed = self.np_random_seed
            return (-1,) * self.num_envs if seed == -1 else tuple(self._counted_up(seed))
        if name in ("observation_space", "action_space", "render_mode", "metadata", "spec"):
            return (getattr(self, f"single_{name}" if "space" in name else name),) * self.num_envs
        if name not in self._attributes:
            raise AttributeError(f"The batched games have no attribute {name!r}. {_USE_SYNC}")
        values = self._attributes[name]
        return tuple(each(*args, **kwargs) if callable(each) else each for each in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep a value for each game, or one for all, under a name of your own."""
        if name == "game" or hasattr(self, name):
            raise AttributeError(f"The batched games' {name!r} cannot be set. {_USE_SYNC}")
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise AzulError(f"Give one value or a list of {self.num_envs}, not of {len(values)}.")
        self._attributes = {**self._attributes, name: tuple(values)}

    def close_extras(self, **kwargs: Any) -> None:
        self._threads.close()

    def _games(self) -> list[Game]:
        self._check_is_playing()
        return [
            shard.batch.game_at(row)
            for shard in self._shards
            for row in range(len(shard.batch.states))
        ]

    def _blank_report(self) -> Report:
        observations = self._observations.empty() if self.copy else self._observations.shared
        return Report.around(observations, self._options.setting)

    def _count_step(self) -> Flags | None:
        """The games that this step truncates, or None if there is no limit."""
        if self._steps_left is None:
            return None
        self._steps_left = np.where(self._ended, self._most_steps, self._steps_left - 1)
        return self._steps_left == 0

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
        if seed is None and self._is_seeded and self._np_random_seed != -1:
            return
        listed = self._counted_up(seed_in_force(self) if seed is None else seed)
        if len(listed) != self.num_envs:
            raise AzulError(f"Give one seed or a list of {self.num_envs}, not of {len(listed)}.")
        seeds = np.array([checked_seed(each) for each in listed])
        given = chosen & np.array([each is not None or not self._is_seeded for each in listed])
        for shard in self._shards:
            np.copyto(shard.batch.episodes["next_seed"], seeds[shard.rows], where=given[shard.rows])
        self._is_seeded = True
        if isinstance(listed, range) and given.all():
            super().reset(seed=listed[0])
        else:
            pairs = zip(seeds.tolist(), self.call("np_random_seed"), given, strict=True)
            self._np_random_seed = tuple(new if is_new else old for new, old, is_new in pairs)

    def _counted_up(self, seed: Any) -> Sequence[Any]:
        """A seed for each game."""
        if isinstance(seed, list | tuple) or np.ndim(seed):
            return tuple(seed)
        first = whole_number("The seed", seed, 0)
        return range(first, first + self.num_envs)


def _checked_mode(mode: Any) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        return _MODES[one_of("autoreset_mode", mode, _MODES)]


@functools.cache
def _no_game_and_every_game(games: int) -> tuple[Flags, Flags]:
    return np.zeros(games, np.bool_), np.ones(games, np.bool_)


@functools.cache
def _flag_keys(*keys: str) -> list[str]:
    return [f"_{key}" for key in keys]


def _with_flags(infos: Infos, games: Flags) -> Infos:
    """Gymnasium pairs each key with `_key`, which tells the games that have it."""
    for key in _flag_keys(*infos):
        infos[key] = games.copy()
    return infos


def _final_infos(finals: list[Report], ended: Flags) -> Infos:
    final = Report._make(map(np.concatenate, zip(*finals, strict=True)))
    rows, observations, infos = ended.nonzero()[0], np.full(len(ended), None), {}
    observations[rows] = np.fromiter(final.observations, object)
    for key, values in final.infos().items():
        infos[key] = np.zeros((len(ended), *values.shape[1:]), values.dtype)
        infos[key][rows] = values
    return _with_flags({"final_obs": observations, "final_info": _with_flags(infos, ended)}, ended)
