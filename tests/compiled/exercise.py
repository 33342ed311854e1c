"""Drive every kernel of the envs, encodings, bots and search, and save all that they give.

Run as `python -m tests.compiled.exercise OUT.npz`, under any of numba's switches. Tests that are
named after the file run next, and so find the kernels compiled.
"""

import sys
import warnings

import gymnasium
import numpy as np
import pytest

import azul_env
from azul_env import Game, Games, load_agent
from azul_env.arena.matches import play_match
from azul_env.encoding.observation import decode, encode
from azul_env.legacy.moves.feature_table import ENDGAME
from azul_env.legacy.moves.features import describe_moves
from azul_env.networks.checkpoint import shipped_path
from azul_env.rules.game import states_of
from azul_env.rules.setting import MOST_POINTS, MOST_ROUNDS, SETTINGS
from tests.pickled import play_on
from tests.playing import positions

BOTS = ["random", "greedy", "heuristic", "search:nodes=60", "ppo:temperature=1", "expert:nodes=60"]
# The 64-bit sums of these modules are meant to wrap round.
HASHING = r".*\.(rng|transposition|\w*alpha_beta)$"


def sample(setting):
    """Positions from all of a game, and its last ones again with the largest numbers allowed."""
    games = list(positions(setting, seed=3))[:-1]
    largest = [game.to_dict() | {"round": MOST_ROUNDS} for game in games[-7::3]]
    for position in largest:
        position["players"][position["to_move"]]["score"] = MOST_POINTS
    late = [Game.from_dict(position, seed=0, max_rounds=MOST_ROUNDS) for position in largest]
    return games[:: 4 * setting.num_players + 1] + games[-3:] + late


def exercise(setting):
    games = sample(setting)
    observations, masks = encode(np.concatenate(list(map(states_of, games))), setting)
    yield "observations", observations
    yield "features", describe_moves(decode(observations, setting), masks, ENDGAME).features
    many = Games.of(games[-5:]).copy(seed=0)
    yield "afterstates", many.afterstates().observations
    many.play(load_agent("greedy", seed=0).act(many))
    yield "games", np.hstack([many.observe(), many.action_masks(), many.winners])
    lead = [f"{shipped_path('value', setting)}:nodes=60"] * (setting == SETTINGS[0])
    for spec in [*BOTS, *lead, str(shipped_path("moves", setting))]:
        agent = load_agent(spec, seed=0)
        some = games[-2:] if spec.startswith(("ppo", "expert")) or "moves-" in spec else games
        yield f"{spec} moves", [game.to_action(agent.act(game)) for game in some]
        yield f"{spec} values", [value for game in some for value in agent.analyse(game).values()]

    options = setting._asdict() | {"reward": "margin"}
    envs = {
        "aec": azul_env.env(**options),
        "single": gymnasium.make("Azul-v0", opponent="random", **options),
        "vector": gymnasium.make_vec("Azul-v0", 2, autoreset_mode="same_step", **options),
    }
    for name, env in envs.items():
        env.reset(seed=0, options={"position": games[-7].to_dict()})
        yield name, list(bytes.fromhex(play_on(env, steps=40)))
    tally, _ = play_match("greedy", "random", setting, games=1, seed=0, domain="test")
    yield "match", tally.points


if __name__ == "__main__":
    warnings.filterwarnings("error", category=RuntimeWarning)
    warnings.filterwarnings("ignore", "overflow", module=HASHING)
    results = {f"{each}: {name}": got for each in SETTINGS for name, got in exercise(each)}
    np.savez(sys.argv[1], **results)
    if tests := sys.argv[2:]:
        sys.exit(pytest.main(["-xq", "-p", "no:cacheprovider", *tests]))
