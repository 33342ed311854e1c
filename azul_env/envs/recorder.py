"""`RecordReplays`: a wrapper that adds each episode to a replay file."""

from collections.abc import Sequence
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


class RecordReplays:
    """Wraps an Azul AEC or Gymnasium env, and is a wrapper of the same library.

    An episode is appended to `path` when it ends. One that `reset` or `close` cuts short is
    appended unfinished. `players` gives the seats other names.
    """

    env: Any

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
        self._log = ReplayLog(path)
        self._played = self._saved = False
        if isinstance(self, RecordConstructorArgs):  # so that `env.spec` can rebuild it
            RecordConstructorArgs.__init__(self, path=self._log.path, players=self._players)
        super().__init__(env)  # type: ignore[call-arg]  # the library's own wrapper

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._save()
        self._played = False
        result = self.env.reset(seed=seed, options=options)
        self._saved = False
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._played = True
        if self.env.unwrapped.episode.has_ended:
            self._save()
        return result

    def close(self) -> None:
        try:
            self._save()
        finally:
            self.env.close()

    def _save(self) -> None:
        if self._played and not self._saved:
            episode = self.env.unwrapped.episode
            forfeit = None if episode.forfeit == NOBODY else episode.forfeit
            names = self._players or episode.players
            self._log.add(
                record_game(episode.start(), episode.actions, players=names, forfeit=forfeit)
            )
            self._saved = True


class _RecordAEC(RecordReplays, BaseWrapper):
    pass


class _RecordGymnasium(RecordReplays, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()
