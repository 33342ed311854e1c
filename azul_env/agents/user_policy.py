"""A user's function from a batch of observations and masks to actions or logits, as an agent."""

import contextlib
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.policy_agent import by_move, choose_by_logits, softmax
from azul_env.agents.protocol import Actions, Agent, AgentError, Rows, Streams
from azul_env.agents.user import UserAgent, name_of
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask, encode
from azul_env.rules.game import Game, game_view
from azul_env.rules.move import Move
from azul_env.rules.rng import derive_seed
from azul_env.rules.state import States, setting_of
from azul_env.support.errors import AzulError, quote


def policy_agent(
    function: Callable[[Any, Any], Any],
    *,
    name: str | None = None,
    temperature: float = 0,
    seed: int | None = None,
) -> Agent:
    """An agent that calls `function(observations, masks)` for many games at once.

    The arrays are NumPy's, as the vector env gives them. The answer, in NumPy or torch, is an
    action for each game, or a row of logits. Of those it takes the best legal one or, with a
    `temperature`, draws one.
    """
    if not callable(function):
        raise AzulError(f"Give a function of observations and masks, not {quote(function)}.")
    if not isinstance(temperature, int | float | np.number) or not 0 <= temperature < math.inf:
        raise AzulError(f"The temperature must be a number of 0 or more, not {quote(temperature)}.")
    agent = UserPolicy(function, str(name or name_of(function)), seed)
    agent.temperature = float(temperature)
    return agent


class UserPolicy(UserAgent):
    slow = False
    analysis = "probability"
    temperature = 0.0

    def analyse(self, game: Game) -> dict[Move, float]:
        return by_move(game, self.analyse_each(self._playable(game))[0])

    def analyse_each(self, states: States) -> Floats:
        answer, masks = self._answer(states, np.arange(len(states)))
        probs = softmax(answer, 1) if answer.ndim == 2 else np.eye(masks.shape[1])[answer]
        return np.where(masks, probs, np.nan).astype(np.float32)

    def _choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        if not len(rows):
            return
        self._next_seed(states, rows[0], streams)
        if self.temperature:  # each game must draw as it would if it were the only one
            others = rows[1:], states["to_move"][rows[1:]]
            streams[others] = list(map(derive_seed, streams[others].tolist()))
        answer, _ = self._answer(states, rows)
        if answer.ndim == 1:
            actions[rows] = answer
        else:
            choose_by_logits(answer, self.temperature, states, rows, streams, actions)

    def _answer(self, states: States, rows: Rows) -> tuple[NDArray[Any], Mask]:
        """Legal actions, or logits in which the illegal ones have minus infinity; and the masks."""
        observations, masks = encode(states.take(rows), setting_of(states[rows[0]]))
        torch = sys.modules.get("torch")
        with torch.no_grad() if torch else contextlib.nullcontext():
            given = self._call(self._agent, observations, masks.copy(), row=int(rows[0]))
        answer = _as_numbers(given)
        if answer is not None and answer.shape == masks.shape:
            return self._checked_logits(answer, masks, rows), masks
        if answer is not None and answer.shape in ((len(rows),), (len(rows), 1)):
            return self._checked_actions(answer.reshape(-1), masks, states, rows), masks
        found = f"a {type(given).__name__}" if answer is None else f"the shape {answer.shape}"
        raise AgentError(
            f"{self.name} must give actions of the shape ({len(rows)},) or logits of the shape "
            f"{masks.shape}, but gave {found}.",
            int(rows[0]),
        )

    def _checked_logits(self, logits: NDArray[Any], masks: Mask, rows: Rows) -> NDArray[Any]:
        logits = np.where(masks.view(bool), logits, np.float32(-np.inf))
        if not (is_sound := np.isfinite(logits.max(axis=1))).all():
            message = f"{self.name} gave logits whose best for a legal action is not finite."
            raise AgentError(message, int(rows[is_sound.argmin()]))
        return logits

    def _checked_actions(
        self, chosen: NDArray[Any], masks: Mask, states: States, rows: Rows
    ) -> Actions:
        exists = (chosen >= 0) & (chosen < masks.shape[1]) & (chosen == np.floor(chosen))
        actions = np.where(exists, chosen, 0).astype(np.int64)
        if not (is_legal := exists & (masks[np.arange(len(rows)), actions] != 0)).all():
            index = is_legal.argmin()
            row, move = int(rows[index]), (actions if exists[index] else chosen)[index].item()
            self._check_move(game_view(states[row : row + 1]), move, row)
        return actions


def _as_numbers(given: Any) -> NDArray[Any] | None:
    torch = sys.modules.get("torch")
    if torch and isinstance(given, torch.Tensor):
        given = (given.float() if given.dtype == torch.bfloat16 else given).numpy(force=True)
    with contextlib.suppress(Exception):
        if not isinstance(given, tuple) and (found := np.asarray(given)).dtype.kind in "iuf":
            return found
    return None
