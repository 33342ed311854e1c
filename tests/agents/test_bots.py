"""What every built-in agent promises, and the definitions of the simple ones."""

import collections
import itertools
from pathlib import Path

import pytest

from azul_env import Game, Move, load_agent
from azul_env.agents.specs import BUILT_IN
from azul_env.arena.matches import play_match
from azul_env.rules.setting import FLOOR, Setting
from tests.agents.playthroughs import YARDSTICKS, playthrough
from tests.playing import in_every_setting, positions
from tests.rules import plain

STORED = (Path(__file__).parents[1] / "data" / "yardsticks.txt").read_text()
QUICK_SPECS = [
    "random",
    "greedy",
    "heuristic",
    "search:nodes=2000",
    "ppo",
    "ppo:temperature=1",
    "expert:nodes=300",
]


def unfinished(setting, seed):
    return list(positions(setting, seed))[:-1]


@pytest.mark.parametrize("spec", YARDSTICKS)
def test_a_yardstick_plays_as_stored(spec):
    assert playthrough(spec) in STORED


def test_ppo_plays_as_stored():
    """New shipped weights need new games: run tests/agents/playthroughs.py."""
    assert playthrough("ppo") == (Path(__file__).parents[1] / "data" / "ppo.txt").read_text()


@in_every_setting
def test_no_move_depends_on_the_future_deals_or_changes_the_game(setting):
    for spec in QUICK_SPECS:
        one, other = load_agent(spec, seed=1), load_agent(spec, seed=1)
        for game in unfinished(setting, seed=3):
            before = game.__getstate__()
            move = one.act(game)
            assert move == other.act(game.copy(seed=99)), spec
            assert move in game.legal_moves()
            assert game.__getstate__() == before


@in_every_setting
def test_an_analysis_covers_the_legal_moves_and_agrees_with_the_move(setting):
    for spec in ("greedy", "heuristic", "ppo"):
        agent = load_agent(spec, seed=0)
        for game in unfinished(setting, seed=4)[::3]:
            values = agent.analyse(game)
            assert list(values) == game.legal_moves()
            assert values[agent.act(game)] == max(values.values())
            assert spec != "ppo" or sum(values.values()) == pytest.approx(1)


def greedy_rank(game, move):
    position, seat, after = game.to_dict(), game.current_player, game.copy()
    after.play(move)
    fitting = 0
    if move.column is None and move.line != FLOOR:
        tiles = [position["centre"], *position["factories"]][move.source].count(str(move)[1])
        fitting = min(tiles, move.line + 1 - len(position["players"][seat]["lines"][move.line]))
    return plain.projection(after.to_dict(), seat)[1], fitting


@in_every_setting
def test_greedy_takes_the_best_projection_and_then_the_most_tiles(setting):
    agent = load_agent("greedy", seed=0)
    for game in unfinished(setting, seed=5):
        ranks = {move: greedy_rank(game, move) for move in game.legal_moves()}
        best = {move for move in ranks if ranks[move] == max(ranks.values())}
        assert {agent.act(game) for _ in range(20 * len(best))} == best


def test_random_is_uniform():
    game, agent = Game(deals=[["BBBB", "YYYY", "RRRR", "KKKK", "WWWW"]]), load_agent("random", 0)
    counts = collections.Counter(agent.act(game) for _ in range(6000))
    assert len(counts) == 30
    assert sum((count - 200) ** 2 / 200 for count in counts.values()) < 58.3  # χ², 29, 0.001


@pytest.mark.parametrize("spec", ["heuristic", "search", "ppo", "expert"])
def test_a_win_in_one_is_taken(spec):
    board = {"score": 30, "wall": ["BYRK.", ".....", ".....", ".....", "....."]}
    game = Game.from_dict({"round": 5, "centre": "W", "players": [board, {"score": 30}]})
    agent = load_agent(spec)
    assert agent.act(game) == Move.parse("CW1")
    values = agent.analyse(game)
    assert max(values, key=values.get) == Move.parse("CW1")


@pytest.mark.parametrize("spec", BUILT_IN)
def test_a_finished_game_is_refused(spec):
    *_, finished = positions(Setting(), seed=0)
    with pytest.raises(ValueError, match="The game is over"):
        load_agent(spec).act(finished)


@in_every_setting
def test_each_rung_of_the_ladder_beats_the_one_below(setting):
    rungs = ["random", "greedy", "heuristic", "ppo"]
    for lower, upper in [*itertools.pairwise(rungs), ("heuristic", "search:nodes=2000")]:
        tally, _ = play_match(upper, lower, setting, games=120, seed=0, domain="test")
        assert tally.score > 1 / setting.num_players, (upper, lower)
