"""Every public way into compiled code gives a result or a clear error, whatever it is given.

tests/integrations/test_uncompiled.py runs these again under bounds checks.
"""

import contextlib
import pickle
import random
import re
from decimal import Decimal
from fractions import Fraction

import gymnasium
import numpy as np
import pytest

import azul_env
from azul_env import Game, Games, Move, load_agent, policy_agent
from azul_env.encoding.afterstates import afterstates_of
from azul_env.encoding.facts import NUM_FACTS
from azul_env.encoding.observation import decode
from azul_env.legacy.moves.feature_table import ENDGAME
from azul_env.legacy.moves.features import describe_moves
from azul_env.networks.checkpoint import shipped_path
from azul_env.rules.game import game_view
from azul_env.rules.setting import MOST_POINTS, SETTINGS
from azul_env.support.errors import AzulError
from tests.encoding.noise import made_up_observations
from tests.playing import in_every_setting, positions, tidy_move

N = 3  # games in a batch
DTYPES = [
    "?",
    "i1",
    "u1",
    "i2",
    "u4",
    "i8",
    ">i8",
    "u8",
    "f2",
    "f4",
    "f8",
    "g",
    "c8",
    "m8",
    "U3",
    "O",
]
NUMBERS = [0, 1, -1, 2, 5, 179, 180, 185, 305, 2**16 + 5, 2**63, 2**64 - 1, -(2**63), 10**30]
NUMBERS += [True, np.True_, 0.0, 1.5, np.nan, np.inf, 1j, Fraction(1), Decimal(1)]
OTHERS = [None, ..., "", "1", "@1", "9WF", b"\x01", Move(column=4), Move(9, 4, 5), object(), len]
OTHERS += [[], {}, {1}, {0: 1}, (0, 1), [[0], [0, 1]], [None] * N, range(N), slice(None, None, -1)]


def odd_values():
    """Numbers, arrays of every kind and layout, games where they do not belong, and the like."""
    rng = np.random.default_rng(0)
    yield from [*NUMBERS, *OTHERS, *([number] * N for number in NUMBERS)]
    for dtype in DTYPES:
        yield np.ones(1, dtype)[0]
        for shape in (), (0,), (1,), (N,), (N, 1), (1, N), (N, 180):
            yield rng.integers(-2, 200, shape).astype(dtype)
    yield from (np.arange(2 * N)[::-2], np.broadcast_to(5, N), np.ma.masked_all(N, int))
    yield from (np.frombuffer(bytes(8 * N + 1), int, offset=1), np.zeros(N, "i4,i4"))
    yield np.broadcast_to(True, N)
    yield from (Game(seed=0), Game(4, "grey", seed=0), FINISHED.copy(), Games(0), Games(N, 3))
    yield from (Games.of([FINISHED] * N), half_dealt(), Games.of([half_dealt(), Game(seed=0)]))


def half_dealt():
    return Game.from_text("BYRK/WW | 0 | 0 | awaits_deal=true", seed=0)


FINISHED = list(positions(SETTINGS[0], 0))[-1]


def vector_env(**options):
    envs = gymnasium.make_vec("Azul-v0", **{"num_envs": N} | options)
    envs.reset(seed=0)
    return envs


def single_env(**options):
    env = gymnasium.make("Azul-v0", disable_env_checker=True, **options)
    env.reset(seed=0)
    return env


def aec_env(**options):
    env = azul_env.env(**options)
    env.reset(seed=0)
    return env


def assigned(index, value):
    games = Games(N, seed=0)
    games[index] = value
    return games


def after(method, game, *arguments, **options):
    getattr(game, method)(*arguments, **options)
    return game


def at_most(limit, value):
    """A count of games that would fill the memory is left out."""
    return limit if isinstance(value, int | np.integer) and limit < value < 2**63 else value


def position_with(key, value):
    boards = [{key: value} if key in ("score", "lines", "wall", "floor") else {}, {}]
    return {"centre": "B", "lid": "", "players": boards} | ({} if boards[0] else {key: value})


def permuted(**given):
    games = Games(N, seed=0)
    usual = {"observations": games.observe(), "masks": games.action_masks(), "actions": [0] * N}
    return azul_env.permute_factories(**{"order": range(5)} | usual | given)


WAYS_IN = {
    "Game players": lambda x: Game(x),
    "Game wall": lambda x: Game(2, x),
    **{
        f"Game {key}": lambda x, key=key: Game(**{key: x})
        for key in ("seed", "first_player", "deals", "max_rounds", "deal")
    },
    "Game scripted deal": lambda x: Game(deals=[x]),
    "Game.play": lambda x: after("play", Game(2, "grey", seed=0), x),
    "Game.play deal": lambda x: after("play", Game(seed=0), Game(seed=0).legal_moves()[0], deal=x),
    "Game.deal": lambda x: after("deal", Game(deal=False), x),
    "Game.deal_tile": lambda x: after("deal_tile", Game(deal=False), x),
    "Games.deal": lambda x: after("deal", Games(N, deal=False), x),
    "Games.deal_tile": lambda x: after("deal_tile", Games(N, deal=False), x),
    "Games.deal_tile when over": lambda x: after("deal_tile", Games.of([FINISHED] * N), x),
    "Games.play in a deal": lambda x: after("play", Games.of([half_dealt()] * N), x, deal=False),
    "Game.play in a deal": lambda x: after("play", half_dealt(), x),
    "Game.to_move": lambda x: Game(seed=0).to_move(x),
    "Game.copy": lambda x: Game().copy(seed=x),
    "Game.from_dict": Game.from_dict,
    "Game.from_text": Game.from_text,
    **{
        f"position {key}": lambda x, key=key: Game.from_dict(position_with(key, x))
        for key in [*FINISHED.to_dict(), "awaits_deal", "score", "lines", "floor"]
    },
    "Move source": lambda x: after("play", Game(seed=0), Move(x, 0, 0)),
    "Move column": lambda x: after("play", Game(seed=0), Move(column=x)),
    "playouts game": lambda x: azul_env.playouts(x, 2),
    "playouts n": lambda x: azul_env.playouts(Game(), at_most(9, x)),
    "playouts seed": lambda x: azul_env.playouts(Game(), 1, seed=x),
    "observe game": azul_env.observe,
    "observe seat": lambda x: azul_env.observe(Game(), x),
    "action_mask": azul_env.action_mask,
    **{
        f"permute_factories {key}": lambda x, key=key: permuted(**{key: x})
        for key in ("order", "observations", "masks", "actions")
    },
    "Games n": lambda x: Games(at_most(9, x)),
    "Games seed": lambda x: Games(N, seed=x),
    "Games.of": Games.of,
    "Games.copy": lambda x: Games(N).copy(seed=x),
    "Games.play": lambda x: after("play", Games(N, seed=0), x),
    "Games.play when over": lambda x: after("play", Games.of([FINISHED] * N), x),
    "Games.observe": lambda x: Games(N).observe(x),
    "Games index": lambda x: Games(N)[x],
    "Games index to set": lambda x: assigned(x, FINISHED),
    "Games value to set": lambda x: assigned(slice(None), x),
    "agent seed": lambda x: load_agent("greedy", x).act(Game()),
    **{
        f"{spec} {method}": lambda x, spec=spec, method=method: getattr(load_agent(spec), method)(x)
        for spec in ("greedy", "search:nodes=9", "ppo", "expert:nodes=9")
        for method in ("act", "analyse")
    },
    "expert win_chances": lambda x: load_agent("expert:nodes=9").win_chances(x),
    "policy_agent answer": lambda x: vector_env(seat=1, opponent=policy_agent(lambda *_: x)),
    "policy_agent logits": lambda x: policy_agent(lambda *_: x, temperature=1).act(Games(N)),
    "policy_agent temperature": lambda x: policy_agent(lambda _, masks: masks, temperature=x).act(
        Game()
    ),
    "opponent's move": lambda x: vector_env(seat=1, opponent=lambda _: x),
    **{
        f"{make.__name__} {name}": lambda x, make=make, way=way: way(make, x)
        for make in (aec_env, single_env, vector_env)
        for name, way in {
            "step": lambda make, x: make().step(x),
            "step that raises": lambda make, x: make(illegal="raise").step(x),
            "seed": lambda make, x: make().reset(seed=x),
            "options": lambda make, x: make().reset(options=x),
            "position": lambda make, x: make().reset(options={"position": x}),
            "deals": lambda make, x: make().reset(options={"deals": x}),
            "max_rounds": lambda make, x: make(max_rounds=x),
            "reward": lambda make, x: make(reward={"margin": x}),
        }.items()
    },
    "aec_env observe": lambda x: aec_env().observe(x),
    "single_env seat": lambda x: single_env(seat=x),
    "vector_env seat": lambda x: vector_env(seat=x),
    "vector_env num_envs": lambda x: vector_env(num_envs=at_most(9, x)),
    "vector_env threads": lambda x: vector_env(threads=x).close(),
    "vector_env reset_mask": lambda x: vector_env().reset(options={"reset_mask": x}),
}


@pytest.mark.parametrize("name", WAYS_IN)
@pytest.mark.filterwarnings("ignore")
def test_any_value_gives_a_result_or_a_clear_error(name):
    """Ours and NumPy's errors are of these kinds. The compiler's and a bounds check's are not."""
    for value in odd_values():
        try:
            result = WAYS_IN[name](value)
        except (ValueError, TypeError, IndexError, OverflowError) as error:
            if re.search("^index is out of bounds|numba|nopython|unbox|LLVM", str(error)):
                pytest.fail(f"{value!r} reached compiled code: {error}")
            continue
        if isinstance(result, Game | Games):
            assert_sound(Games.of(result))


def assert_sound(games):
    """Each game is a position that breaks no rule, and has the moves of that position."""
    masks = games.action_masks()
    assert masks.any(1).tolist() == (~games.is_over & ~games.awaits_deal).tolist()
    for game, mask in zip(games, masks, strict=True):
        assert np.array_equal(azul_env.action_mask(Game.from_dict(game.to_dict())), mask)


def made_up_games(setting):
    """Positions that break no rule, though no play leads to them: all tiles in the centre, say."""
    states, games = decode(made_up_observations(setting, 8), setting), {}
    for row in range(len(states)):
        position = game_view(states[row : row + 1]).to_dict()
        for board in position["players"]:
            board["score"] = min(board["score"], MOST_POINTS)
        with contextlib.suppress(AzulError):  # nobody can move
            game = Game.from_dict(position, seed=row)
            if game.awaits_deal:
                game.deal()
            games[game.key()] = game
    return [game for game in games.values() if not game.is_over]


@in_every_setting
def test_every_agent_plays_any_position(setting):
    games = made_up_games(setting)
    assert len(games) >= 15
    specs = ["random", "greedy", "heuristic", "search:nodes=300", "ppo", "expert:nodes=300"]
    specs.append(str(shipped_path("moves", setting)))
    specs += [f"{shipped_path('value', setting)}:nodes=300"] * (setting == SETTINGS[0])
    for agent in map(load_agent, specs):
        many = Games.of(games)
        many.play(agent.act(many))
        assert_sound(many)
        for game in games[::5]:
            assert list(agent.analyse(game)) == game.legal_moves()


@in_every_setting
def test_any_position_plays_to_its_end(setting):
    games, rng = made_up_games(setting), random.Random(0)
    assert np.isfinite(Games.of(games).afterstates().observations).all()
    for game in games:
        assert azul_env.playouts(game, 3, seed=0).min() >= 0
        while not game.is_over:
            game.play(tidy_move(game, rng))
    assert_sound(pickle.loads(pickle.dumps(Games.of(games))))


@in_every_setting
def test_networks_read_any_observation(setting):
    states = decode(made_up_observations(setting, 50), setting)
    facts = afterstates_of(states)[0]["facts"][:, : setting.num_players]
    assert 0 <= facts.min() <= facts.max() < NUM_FACTS
    every_action = np.ones((len(states), setting.num_actions), np.int8)
    assert np.isfinite(describe_moves(states, every_action, ENDGAME).features).all()
