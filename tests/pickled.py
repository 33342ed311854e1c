"""What a stored object does next, and a user's agents, which the stored pickles name."""

import hashlib

import numpy as np
from gymnasium import Env
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv

from azul_env import Game, Games, Move

STEPS = 120  # past the end of a game, and into the next


def last_move(game):
    return game.legal_moves()[-1]


def rising_logits(observations, masks):
    return np.arange(masks.shape[1]) / 50 * masks


class Counting:
    """An agent with a state and an analysis."""

    def __init__(self):
        self.turns = 0

    def act(self, game):
        self.turns += 1
        moves = game.legal_moves()
        return moves[self.turns % len(moves)]

    def analyse(self, game):
        return dict.fromkeys(game.legal_moves(), self.turns)


def play_on(thing, steps=STEPS):
    """Go on with a game, a list of moves, an env or an agent, and tell the result in a line."""
    if isinstance(thing, list):
        assert all(move == Move.parse(str(move)) for move in thing)
        return " ".join(map(str, thing))
    if isinstance(thing, Game):
        while steps and not thing.is_over:
            thing.play(thing.legal_moves()[0])
            steps -= 1
        return repr(thing)
    if hasattr(thing, "act"):
        return _agents_moves(thing, steps)
    kinds = {
        Games: _step_games,
        AECEnv: _step_aec,
        VectorEnv: _step_vector,
        Env: _step_single,
        object: _step_sb3,
    }
    step = next(step for kind, step in kinds.items() if isinstance(thing, kind))
    digest = hashlib.sha256()
    for turn in range(steps):
        for part in step(thing, turn):
            for array in part.values() if isinstance(part, dict) else [part]:
                digest.update(np.asarray(array, np.float64).tobytes())
    return digest.hexdigest()[:16]


def _agents_moves(agent, steps):
    game, moves = Game(*getattr(agent, "setting", ()), seed=steps), []
    while len(moves) < min(steps, 12):
        moves.append(agent.act(game))
        game.play(moves[-1])
    if agent.analysis:
        assert list(agent.analyse(game)) == game.legal_moves()
    return " ".join(map(str, moves))


def _pick(mask, turn):
    legal = np.flatnonzero(mask)
    return legal[turn % len(legal)] if len(legal) else 0


def _step_games(games, turn):
    games.play([_pick(mask, turn) for mask in games.action_masks()])
    return games.observe(), games.scores


def _step_aec(env, turn):
    if not env.agents:
        env.reset()
    seen, reward, terminated, _, info = env.last()
    env.step(None if terminated else _pick(seen["action_mask"], turn))
    return seen["observation"], reward, terminated, info["score"]


def _step_single(env, turn):
    *seen, info = env.step(_pick(env.unwrapped.action_masks(), turn))
    if seen[2]:
        env.reset()
    return *seen, info["scores"]


def _step_vector(env, turn):
    *seen, info = env.step([_pick(mask, turn) for mask in env.action_masks()])
    return *seen, info["scores"]


def _step_sb3(env, turn):
    return env.step(np.array([_pick(mask, turn) for mask in env.action_masks()]))[:3]
