"""`RecordReplays`: a wrapper that adds each episode to a replay file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs
from pettingzoo import AECEnv
from pettingzoo.utils import BaseWrapper

from azul_env.envs.episode import Episode
from azul_env.replay.recording import checked_names, record_game
from azul_env.replay.writing import ReplayLog
from azul_env.rules.state import NOBODY
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError
from azul_env.support.pickling import Pickled, Saved


class RecordReplays(Pickled):
    """Wraps an Azul AEC or Gymnasium env, and is a wrapper of the same library.

    An episode is appended to `path` when it ends. One that `reset` or `close` cuts short is
    appended unfinished. `players` gives the seats other names.
    """

    env: Any
    __slots__ = ("_has_played", "_is_written", "_log", "_path", "_players")

    def __new__(cls, env: Any = None, *_: Any, **__: Any) -> "RecordReplays":
        if cls is RecordReplays:
            cls = _RecordAEC if isinstance(env, AECEnv) else _RecordGymnasium
        return object.__new__(cls)

    def __init__(self, env: Any, path: StrPath, *, players: Sequence[str] | None = None) -> None:
        episode = getattr(getattr(env, "unwrapped", None), "episode", None)
        if not isinstance(episode, Episode):
            raise AzulError(
                f"RecordReplays wraps one Azul AEC or Gymnasium env, not {type(env).__name__}. "
                "For a vector env, wrap each env: make_vec(..., vectorization_mode='sync', "
                "wrappers=[...])."
            )
        seats = episode.setting.num_players
        self._players = None if players is None else checked_names(players, seats)
        self._log: ReplayLog | None = ReplayLog(path)
        self._path, self._has_played, self._is_written = self._log.path, False, False
        if isinstance(self, RecordConstructorArgs):  # so that `env.spec` can rebuild it
            RecordConstructorArgs.__init__(self, path=self._path, players=self._players)
        super().__init__(env)  # type: ignore[call-arg]  # the library's own wrapper

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._write()
        self._has_played = False
        result = self.env.reset(seed=seed, options=options)
        self._is_written = False
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._has_played = True
        if self.env.unwrapped.episode.has_ended:
            self._write()
        return result

    def close(self) -> None:
        try:
            self._write()
        finally:
            self.env.close()

    def _write(self) -> None:
        if self._has_played and not self._is_written:
            episode = self.env.unwrapped.episode
            forfeit = None if episode.forfeit == NOBODY else episode.forfeit
            names = self._players or episode.players
            self._log = self._log or ReplayLog(self._path)
            self._log.add(
                record_game(episode.start(), episode.actions, players=names, forfeit=forfeit)
            )
            self._is_written = True

    def _saved(self) -> Saved:
        progress = {"has_played": self._has_played, "is_written": self._is_written}
        return {"path": self._path, "players": self._players, **progress, "attributes": vars(self)}

    def _restore(
        self, path: Path, players: Any, has_played: bool, is_written: bool, attributes: Saved
    ) -> None:
        vars(self).update(attributes)
        self._path, self._players, self._log = path, players, None  # opened by the next write
        self._has_played, self._is_written = has_played, is_written


class _RecordAEC(RecordReplays, BaseWrapper):
    pass


class _RecordGymnasium(RecordReplays, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()
