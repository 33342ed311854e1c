"""The Gymnasium vector env: many games, stepped in compiled code."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from azul_env.agents.protocol import Rows
from azul_env.compiled.machine import Floats
from azul_env.encoding.games import Flags, Games, games_view
from azul_env.encoding.observation import Mask, observation_size
from azul_env.envs.batch import Batch, Doubles, View
from azul_env.envs.episode import seed_in_force
from azul_env.envs.options import METADATA, Options, checked_render_mode
from azul_env.envs.recycling import Recycler
from azul_env.rules.rng import checked_seed
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS
from azul_env.support.errors import AzulError, one_of, quote, whole_number
from azul_env.support.pickling import Pickled, Saved

Infos = dict[str, Any]

_MODES = {mode.name.lower(): mode for mode in AutoresetMode}
_GAMES_IN_A_PART = 2048  # with several parts to a thread, a slow core holds up no other
_USE_SYNC = "make_vec(..., vectorization_mode='sync') makes an env for each game."


class AzulVectorEnv(Pickled, VectorEnv):
    """`num_envs` games that go exactly as so many Gymnasium views would."""

    metadata = METADATA
    _np_random_seed: Any  # the first game's, if the others' count up from it; else every game's
    _every_game: Flags
    _ended: Flags  # the games that a step has told as ended, and that are not yet reset
    __slots__ = ("_batch", "_ended", "_every_game", "_executors", "_is_seeded", "_most_steps",
                 "_observations", "_own_values", "_steps", "_threads")  # fmt: skip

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
        observation: str = "flat",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,  # `make` takes it; a vector env has no checker
    ) -> None:
        options = Options.checked(num_players, wall, reward, illegal, max_rounds, observation)
        options = options.against(opponent, seat)
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.autoreset_mode = _checked_mode(autoreset_mode)
        self.render_mode = checked_render_mode(render_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = options.observation_space()
        self.single_action_space = options.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.copy = bool(copy)  # if not, as in Gymnasium, a step overwrites the last observations
        most_steps = None
        if max_episode_steps not in (None, -1):
            most_steps = whole_number("max_episode_steps", max_episode_steps, 1, 2**63 - 1)
        threads = min(whole_number("threads", threads, 1), self.num_envs)  # more would have no game
        self._hold(Batch(options, self.num_envs), threads, most_steps)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Infos | None = None
    ) -> tuple[Any, Infos]:
        batch, chosen = self._batch, self._games_to_reset(options)
        rows, position = chosen.nonzero()[0], batch.options.position_in(options, chosen)
        self._set_seeds(seed, chosen)
        batch.deal(rows, position)
        self._on_threads(batch.let_opponents_move, rows)
        self._ended[rows], self._steps[rows] = False, 0
        view = batch.observe_into(self._blank_view(), batch.every_row)
        if self.render_mode == "human":
            self.render()
        infos = _with_flags(view.infos(np.zeros(view.scores.shape)), chosen)
        return batch.in_form(view.observations), infos

    def step(self, actions: Any) -> tuple[Any, Doubles, Flags, Flags, Infos]:
        batch = self._batch
        batch.check_is_playing()
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded(
                f"Game {self._ended.argmax()} has ended, and autoreset is disabled. "
                "Call reset(options={'reset_mask': terminated | truncated}) first."
            )
        actions = batch.checked(actions, ignored=self._ended)
        truncated, reward = self._count_step(), np.empty(self.num_envs)
        outcome, view = batch.blank_outcome(), self._blank_view()
        # Before the games move: writing the observations clears Python itself from the cache.
        infos = _with_flags(view.infos(outcome.rewards), self._every_game)

        def step_part(rows: Rows) -> None:
            batch.step_into(outcome, reward, rows, actions)
            batch.observe_into(view, rows)

        batch.deal(self._ended.nonzero()[0])
        self._on_threads(step_part, batch.every_row)
        ended = outcome.ended | truncated if self._most_steps else outcome.ended.copy()
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._ended = ended
        elif ended.any():
            infos |= self._restart_at_once(ended, view, outcome.rewards)
        if self.render_mode == "human":
            self.render()
        return batch.in_form(view.observations), reward, outcome.ended, truncated, infos

    @property
    def games(self) -> Games:
        """A copy of the games, with their real future deals."""
        self._batch.check_is_playing()
        return games_view(self._batch.states, self._batch.setting).copy()

    def action_masks(self) -> Mask:
        """1 for each legal action, with a row for each game."""
        self._batch.check_is_playing()
        return self._batch.observe().masks

    def state(self) -> Floats:
        """Each game's observation from seat 0."""
        return self.games.observe(0)

    def render(self) -> tuple[Any, ...]:
        from azul_env.envs.rendering import draw

        forfeits = self._batch.episodes["account"]["forfeit"].tolist()
        return tuple(map(draw, self.games, forfeits, itertools.repeat(self.render_mode)))

    def set_opponent(self, opponent: Any) -> None:
        """Play this `opponent` in every game, from its next episode on."""
        self._batch.set_opponents(dict.fromkeys(range(self.num_envs), opponent))

    opponent = property(lambda self: self._batch.opponent_at(0), set_opponent)  # the first game's

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, what a Gymnasium view's attribute would be, or its method would return."""
        if name in ("action_masks", "state", "render"):
            return tuple(getattr(self, name)(*args, **kwargs))
        if name == "set_opponent":
            self.set_opponent(*args, **kwargs)
            return (None,) * self.num_envs
        if name == "opponent":
            return tuple(map(self._batch.opponent_at, range(self.num_envs)))
        if name == "game":
            self._batch.check_is_playing()
            return tuple(self._batch.game_at(row).copy() for row in range(self.num_envs))
        if name == "np_random_seed":
            seed = self.np_random_seed
            return (-1,) * self.num_envs if seed == -1 else tuple(self._counted_up(seed))
        if name in ("observation_space", "action_space", "render_mode", "metadata", "spec"):
            return (getattr(self, f"single_{name}" if "space" in name else name),) * self.num_envs
        if name not in self._own_values:
            raise AttributeError(f"The batched games have no attribute {name!r}. {_USE_SYNC}")
        values = self._own_values[name]
        return tuple(each(*args, **kwargs) if callable(each) else each for each in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each game a value, or all the same: its `opponent`, or a name of your own."""
        if name != "opponent" and (name == "game" or hasattr(self, name)):
            raise AttributeError(f"The batched games' {name!r} cannot be set. {_USE_SYNC}")
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise AzulError(f"Give one value or a list of {self.num_envs}, not of {len(values)}.")
        if name == "opponent":
            self._batch.set_opponents(dict(enumerate(values)))
        else:
            self._own_values[name] = tuple(values)

    def close_extras(self, **kwargs: Any) -> None:
        self._executors.clear()  # an executor's threads end when it is dropped

    def _hold(self, batch: Batch, threads: int, most_steps: int | None) -> None:
        """Set every private attribute."""
        self._batch, self._threads, self._most_steps = batch, threads, most_steps
        self._executors: dict[int, ThreadPoolExecutor] = {}  # by process: a fork has no threads
        self._observations = Recycler(self.num_envs, observation_size(batch.setting))
        self._ended, self._every_game = np.zeros(self.num_envs, bool), np.ones(self.num_envs, bool)
        self._steps = np.zeros(self.num_envs, np.int64)  # of each episode, if they are limited
        self._own_values: dict[str, tuple[Any, ...]] = {}  # from `set_attr`
        self._is_seeded = False

    def _saved(self) -> Saved:
        return {
            "batch": self._batch.saved(),
            "threads": self._threads,
            "max_episode_steps": self._most_steps,
            "steps": self._steps,
            "ended": self._ended,
            "is_seeded": self._is_seeded,
            "own_values": self._own_values,
            "attributes": vars(self),
        }

    def _restore(self, **saved: Any) -> None:
        vars(self).update(saved["attributes"])
        self._hold(Batch.restored(saved["batch"]), saved["threads"], saved["max_episode_steps"])
        self._steps[:], self._ended[:] = saved["steps"], saved["ended"]
        self._is_seeded, self._own_values = saved["is_seeded"], dict(saved["own_values"])

    def _on_threads(self, work: Callable[[Rows], None], rows: Rows) -> None:
        """Work on these games. An opponent in Python may have a state, so it gets one thread."""
        self._batch.is_playing = False
        if self._threads > 1 and all(opponent.compiled for opponent in self._batch.roster.agents):
            parts = np.array_split(rows, max(self._threads, len(rows) // _GAMES_IN_A_PART))
            self._share_out(work, parts)
        else:
            work(rows)
        self._batch.is_playing = True

    def _share_out(self, work: Callable[[Rows], None], parts: list[Rows]) -> None:
        """Each thread, the caller's among them, takes the next part that is waiting."""
        waiting, process = iter(parts), os.getpid()

        def take_parts() -> None:
            for rows in waiting:
                work(rows)

        if process not in self._executors:
            self._executors[process] = ThreadPoolExecutor(self._threads - 1)
        helpers = [self._executors[process].submit(take_parts) for _ in range(1, self._threads)]
        try:
            take_parts()
        finally:  # so that no thread is still writing when the caller goes on
            errors = [helper.exception() for helper in helpers]
        for error in filter(None, errors):
            raise error

    def _blank_view(self) -> View:
        recycler = self._observations
        return self._batch.blank_view(recycler.empty() if self.copy else recycler.shared)

    def _count_step(self) -> Flags:
        """The games that this step truncates."""
        if self._most_steps is None:
            return np.zeros(self.num_envs, bool)
        self._steps = np.where(self._ended, 0, self._steps + 1)
        return self._steps == self._most_steps

    def _restart_at_once(self, ended: Flags, view: View, rewards: Doubles) -> Infos:
        """Put new games in the place of those that ended. Returns the infos that tell of those."""
        rows, observations, infos = ended.nonzero()[0], np.full(len(ended), None), {}
        observations[rows] = np.fromiter(map(self._batch.in_form, view.observations[rows]), object)
        for key, values in view.infos(rewards).items():
            infos[key] = np.zeros(values.shape, values.dtype)
            infos[key][rows] = values[rows]
        self._batch.reset(rows)
        self._batch.observe_into(view, rows)
        rewards[rows], self._steps[rows] = 0, 0
        finals = {"final_obs": observations, "final_info": _with_flags(infos, ended)}
        return _with_flags(finals, ended)

    def _games_to_reset(self, options: Infos | None) -> Flags:
        if not isinstance(options, Mapping) or "reset_mask" not in options:
            return np.ones(self.num_envs, np.bool_)
        chosen = np.asarray(options["reset_mask"])
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise AzulError(f"reset_mask must be {self.num_envs} booleans, not {quote(chosen)}.")
        if not chosen.all():
            self._batch.check_is_playing()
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
        np.copyto(self._batch.episodes["next_seed"], seeds, where=given)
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


def _with_flags(infos: Infos, games: Flags) -> Infos:
    """Gymnasium pairs each key with `_key`, which tells the games that have it."""
    for key in list(infos):
        infos["_" + key] = games.copy()
    return infos
