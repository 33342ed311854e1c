"""A share of the vector env's games, and the arrays that all the shares fill."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, Rows
from azul_env.compiled.buffers import HoldsBuffers
from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask
from azul_env.envs.batch import Batch, Episodes, Outcome, Start
from azul_env.envs.options import Options
from azul_env.envs.referee import Referee
from azul_env.rules.setting import Setting
from azul_env.rules.state import NOBODY, States

Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]
_INFO_KEYS = ("action_mask", "player", "rewards", "scores", "forfeit")


class Report(NamedTuple):
    """What a step returns, with a row for each game."""

    observations: Floats
    reward: NDArray[np.float64]
    terminated: Flags
    action_mask: Mask
    player: Longs
    rewards: NDArray[np.float64]
    scores: Longs
    forfeit: Longs

    @classmethod
    def around(cls, observations: Floats, setting: Setting) -> "Report":
        """Unfilled arrays for as many games as there are observations."""
        games = len(observations)
        return cls(
            observations=observations,
            reward=np.empty(games),
            terminated=np.empty(games, np.bool_),
            action_mask=np.empty((games, setting.num_actions), np.int8),
            player=np.empty(games, np.int64),
            rewards=np.empty((games, setting.num_players)),
            scores=np.empty((games, setting.num_players), np.int64),
            forfeit=np.empty(games, np.int64),
        )

    def part(self, rows: slice) -> "Report":
        return Report._make(array[rows] for array in self)

    def infos(self) -> dict[str, NDArray[Any]]:
        return {key: getattr(self, key) for key in _INFO_KEYS}


class Shard(HoldsBuffers):
    """The games in `rows`. Actions and reports are those of the whole env."""

    def __init__(self, options: Options, rows: slice, mode: AutoresetMode, referee: Referee):
        self.rows, self._mode, self._referee = rows, mode, referee
        self.batch = Batch(options.setting, rows.stop - rows.start, **options.for_batch())
        self._every_row = np.arange(rows.stop - rows.start)
        self._movers = np.zeros_like(self._every_row)

    def reset(self, chosen: Flags, position: Start | None, report: Report) -> None:
        self.batch.reset(
            chosen[self.rows].nonzero()[0], position=position and position.part(self.rows)
        )
        report.rewards[self.rows] = 0
        self._describe(self._every_row, report.part(self.rows))

    def refuse_illegal(self, actions: Actions, had_ended: Flags) -> None:
        playing = (~had_ended[self.rows]).nonzero()[0]
        if (row := self.batch.first_illegal(actions[self.rows], playing)) is not None:
            self._object_to(row, actions)

    def step(
        self, actions: Actions, had_ended: Flags, truncated: Flags | None, report: Report
    ) -> Report | None:
        """Returns how the games ended, if they were started again in this same step."""
        out, final, own = report.part(self.rows), None, actions[self.rows]
        restarting = had_ended[self.rows].nonzero()[0]
        if truncated is not None:  # a forfeit, which is not paid, stops a truncated game
            own[restarting] = -1
        self.batch.step(own, Outcome(self._movers, out.rewards, out.terminated))
        if truncated is not None:
            out.rewards[restarting] = 0
        _pick_rewards(out.rewards, self._movers, out.reward)
        if self._mode is AutoresetMode.NEXT_STEP:
            self.batch.reset(restarting)
            out.terminated[restarting] = False
        done = out.terminated if truncated is None else out.terminated | truncated[self.rows]
        ended = done.nonzero()[0]
        if len(ended) and not self._referee.has_logged:
            self._log_forfeit(ended, actions)
        if len(ended) and self._mode is AutoresetMode.SAME_STEP:
            final = Report._make(array[ended] for array in out)
            self._describe(ended, final)
            out.rewards[ended] = 0
            self.batch.reset(ended)
        self._describe(self._every_row, out)
        return final

    def _describe(self, rows: Rows, out: Report) -> None:
        self.batch.observe(rows, (out.observations, out.action_mask))
        _write_infos(self.batch.states, self.batch.episodes, rows, out.player, out.scores,
                     out.forfeit)  # fmt: skip

    def _log_forfeit(self, ended: Rows, actions: Actions) -> None:
        forfeited = ended[self.batch.episodes["account"]["forfeit"][ended] != NOBODY]
        if len(forfeited):
            self._object_to(forfeited[0], actions)

    def _object_to(self, row: int, actions: Actions) -> None:
        game = self.rows.start + row
        self._referee.object_to(self.batch.states[row], actions[game], game)


@kernel
def _pick_rewards(rewards: NDArray[np.float64], movers: Longs, out: NDArray[np.float64]) -> None:
    for row in range(len(out)):
        out[row] = rewards[row, movers[row]]


@kernel
def _write_infos(
    states: States, episodes: Episodes, rows: Rows, players: Longs, scores: Longs, forfeits: Longs
) -> None:
    for index, row in enumerate(rows):
        players[index] = states[row]["to_move"]
        forfeits[index] = episodes[row]["account"]["forfeit"]
        for seat in range(scores.shape[1]):
            scores[index, seat] = states[row]["score"][seat]
