"""A share of the vector env's games, and the arrays that all the shares fill."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, Rows
from azul_env.compiled.buffers import HoldsBuffers
from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask
from azul_env.envs.batch import Batch, Episodes, Start, has_ended
from azul_env.envs.options import Options
from azul_env.envs.referee import Referee
from azul_env.envs.rewards import Reward, Weights, pay
from azul_env.rules.setting import Setting
from azul_env.rules.state import NOBODY, States, player_count

Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]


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
        arrays: Any = itertools.starmap(np.empty, _layout(len(observations), setting))
        return cls(observations, *arrays)

    def part(self, rows: slice) -> "Report":
        is_whole = rows.stop - rows.start == len(self.reward)
        return self if is_whole else Report._make(array[rows] for array in self)

    def infos(self) -> dict[str, NDArray[Any]]:
        return {
            "action_mask": self.action_mask,
            "player": self.player,
            "rewards": self.rewards,
            "scores": self.scores,
            "forfeit": self.forfeit,
        }


@functools.cache
def _layout(games: int, setting: Setting) -> list[tuple[Any, Any]]:
    """The shape and type of each of a report's arrays, after the observations."""
    by_seat = games, setting.num_players
    layout = {
        "reward": (games, np.float64),
        "terminated": (games, np.bool_),
        "action_mask": ((games, setting.num_actions), np.int8),
        "player": (games, np.int64),
        "rewards": (by_seat, np.float64),
        "scores": (by_seat, np.int64),
        "forfeit": (games, np.int64),
    }
    return [(shape, np.dtype(kind)) for shape, kind in map(layout.__getitem__, Report._fields[1:])]


class Shard(HoldsBuffers):
    """The games in `rows`. Actions and reports are those of the whole env."""

    def __init__(self, options: Options, rows: slice, mode: AutoresetMode, referee: Referee):
        self.rows, self._mode, self._referee = rows, mode, referee
        self.batch = Batch(options.setting, rows.stop - rows.start, **options.for_batch())
        self._every_row = np.arange(rows.stop - rows.start)
        self._movers = np.zeros_like(self._every_row)

    def reset(self, chosen: Flags, position: Start | None, report: Report) -> None:
        batch, out = self.batch, report.part(self.rows)
        batch.reset(chosen[self.rows].nonzero()[0], position=position and position.part(self.rows))
        self._report_starts(self._every_row, out)
        batch.observe(out=(out.observations, out.action_mask))

    def refuse_illegal(self, actions: Actions, had_ended: Flags) -> None:
        playing = (~had_ended[self.rows]).nonzero()[0]
        if (row := self.batch.first_illegal(actions[self.rows], playing)) is not None:
            self._object_to(row, actions)

    def step(
        self, actions: Actions, had_ended: Flags, truncated: Flags | None, report: Report
    ) -> Report | None:
        """Returns how the games ended, if they were started again in this same step."""
        batch, out, final = self.batch, report.part(self.rows), None
        own, restarts = actions[self.rows], had_ended[self.rows]
        if truncated is not None:  # a forfeit, which is not paid, stops a truncated game
            own[restarts] = -1
        batch.move(own, self._movers, restarts.nonzero()[0])
        forfeited = _report(batch.states, batch.episodes, batch.weights, restarts, self._movers,
                            out.reward, out.terminated, out.rewards, out.player, out.scores,
                            out.forfeit)  # fmt: skip
        if forfeited < len(own):
            self._object_to(forfeited, actions)
        if self._mode is AutoresetMode.SAME_STEP:
            done = out.terminated if truncated is None else out.terminated | truncated[self.rows]
            if len(ended := done.nonzero()[0]):
                final = Report._make(array[ended] for array in out)
                batch.observe(ended, (final.observations, final.action_mask))
                batch.reset(ended)
                self._report_starts(ended, out)
        batch.observe(None, (out.observations, out.action_mask))
        return final

    def _report_starts(self, rows: Rows, out: Report) -> None:
        states = self.batch.states
        out.rewards[rows], out.forfeit[rows] = 0, self.batch.episodes["account"]["forfeit"][rows]
        out.player[rows] = states["to_move"][rows]
        out.scores[rows] = states["score"][rows, : self.batch.setting.num_players]

    def _object_to(self, row: int, actions: Actions) -> None:
        game = self.rows.start + row
        self._referee.object_to(self.batch.states[row], actions[game], game)


@kernel
def _report(
    states: States,
    episodes: Episodes,
    weights: Weights,
    restarts: Flags,
    movers: Longs,
    reward: NDArray[np.float64],
    terminated: Flags,
    rewards: NDArray[np.float64],
    players: Longs,
    scores: Longs,
    forfeits: Longs,
) -> int:
    """A step that only restarts a game pays and ends nothing. Returns the first row to forfeit."""
    forfeited = len(states)
    for row in range(len(states)):
        state, episode = states[row], episodes[row]
        for seat in range(player_count(state)):
            rewards[row, seat], scores[row, seat] = 0, state["score"][seat]
        if not restarts[row]:
            pay(state, Reward(*weights), episode["account"], rewards[row])
        terminated[row] = has_ended(state, episode) and not restarts[row]
        players[row], forfeits[row] = state["to_move"], episode["account"]["forfeit"]
        if forfeits[row] != NOBODY:
            forfeited = min(forfeited, row)
    for row in range(len(states)):  # apart, since a read waits for a wide write just before it
        reward[row] = rewards[row, movers[row]]
    return forfeited
