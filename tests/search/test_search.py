"""The search, against plain minimax and within its budgets."""

import itertools
import signal
import threading

import numpy as np
import pytest

from azul_env import Game, load_agent
from azul_env.arena.matches import play_match
from azul_env.compiled.jit import kernel
from azul_env.networks.checkpoint import shipped_path
from azul_env.rules.game import game_view, states_of
from azul_env.rules.setting import Setting
from azul_env.rules.state import is_over
from azul_env.rules.turn import play_until_deal
from azul_env.search.transposition import SOLVED
from azul_env.search.values import POINT, TUNED, evaluate, final_lead, pack_weights, split_value
from tests.playing import in_every_setting, positions

WEIGHTS = pack_weights(TUNED)
LEAD = shipped_path("value", Setting())


@kernel
def play_and_judge(states, action, me, weights):
    """Whether the round goes on, and the evaluation."""
    awaits_deal = play_until_deal(states[0], action)
    if is_over(states[0]):
        return False, final_lead(states[0], me)
    return not awaits_deal, evaluate(weights[0], states[0], me)


def minimax(game, me, budget):
    """Each move's result and lead, with no pruning, table or merging. StopIteration if too big."""
    values = {}
    for move in game.legal_moves():
        next(budget)
        states = states_of(game).copy()
        goes_on, lead = play_and_judge(states, game.to_action(move), me, WEIGHTS)
        after = game_view(states)
        value = (np.sign(lead) if after.is_over else 0, lead / POINT)
        if goes_on:
            choose = max if after.current_player == me else min
            value = choose(minimax(after, me, budget).values())
        values[move] = value
    return values


def groups(game):
    position = game.to_dict()
    return sum(len(set(source)) for source in [position["centre"], *position["factories"]])


def check_against_minimax(game, nodes):
    exact = minimax(game, game.current_player, iter(range(nodes)))
    agent = load_agent("search:nodes=1e7")
    analysis = agent.analyse(game)
    assert analysis.keys() == exact.keys()
    for move, (result, lead) in exact.items():
        caps = [other - 0.01 for better, other in exact.values() if better > result]
        assert analysis[move] == min([lead, *caps])
    assert exact[agent.act(game)] == max(exact.values())
    found = agent.search(states_of(game))
    assert (found["depth"], split_value(found["values"][0])) == (SOLVED, max(exact.values()))


@in_every_setting
def test_search_agrees_with_minimax_at_the_end_of_a_round(setting):
    checked = 0
    for game in itertools.chain(*(positions(setting, seed) for seed in range(2))):
        if not game.is_over and groups(game) <= 5:
            try:
                check_against_minimax(game, nodes=3000)
                checked += 1
            except StopIteration:
                pass
    assert checked >= 15


@pytest.mark.parametrize("spec", ["heuristic", "search:nodes=1", "expert:nodes=1"])
def test_a_certain_win_is_not_given_up_for_a_better_forecast(spec):
    agent, checked = load_agent(spec), 0
    for seed in range(300):
        game, bots = Game(seed=seed), [load_agent(bot, seed) for bot in ("heuristic", "random")]
        while not game.is_over:
            moves = game.legal_moves()
            if len(moves) <= 6 and (winning := [move for move in moves if wins(game, move)]):
                values = agent.analyse(game)
                assert agent.act(game) in winning
                assert max(values, key=values.get) in winning
                checked += len(winning) < len(moves)
            game.play(bots[game.current_player].act(game))
    assert checked >= 10


def wins(game, move):
    after = game.copy()
    after.play(move)
    return after.winners == (game.current_player,)


def test_identical_factories_are_searched_once_and_valued_alike():
    game = Game.from_dict({"factories": ["BBBR", "", "BBBR", "", "KKKK"], "players": [{}, {}]})
    check_against_minimax(game, nodes=10**6)
    assert load_agent("search").search(states_of(game))["count"] == 18
    assert len(game.legal_moves()) == 30


@pytest.mark.parametrize("name", ["search", LEAD], ids=["search", "lead"])
def test_a_node_budget_is_kept_and_earlier_searches_change_nothing(name):
    agent, games = load_agent(f"{name}:nodes=3000"), list(positions(Setting(), seed=1))[:-1]

    def result(game):
        found = agent.search(states_of(game))
        return found["actions"][0], found["values"][0], found["nodes"]

    forwards = list(map(result, games))
    assert forwards == list(map(result, reversed(games)))[::-1]
    assert 3000 < max(nodes for *_, nodes in forwards) < 3050  # it stops at the next leaf


@pytest.mark.parametrize("spec", ["search:nodes=1", "search:ms=1", "expert:ms=0.01"])
def test_the_smallest_budgets_still_look_at_every_move(spec):
    game = Game(seed=0)
    values = load_agent(spec).analyse(game)
    assert list(values) == game.legal_moves()
    assert np.isfinite(list(values.values())).all()


def test_expert_beats_search_on_a_like_budget():
    sides = "expert:nodes=1000", "search:nodes=2000"
    assert play_match(*sides, Setting(), games=100, seed=0, domain="test")[0].score > 0.6


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("spec", ["search:nodes=1e9", "expert:ms=600000"])
@pytest.mark.parametrize("players", [2, 3])
def test_ctrl_c_is_heard_in_a_long_search(spec, players):
    """Unheard, this would search for minutes."""
    game, threads = Game(players, seed=0), threading.active_count()
    expected = load_agent(spec.split(":")[0] + ":nodes=500").act(game)
    press = threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    press.start()
    with pytest.raises(KeyboardInterrupt):
        load_agent(spec).act(game)
    press.join()
    assert threading.active_count() == threads
    assert load_agent(spec.split(":")[0] + ":nodes=500").act(game) == expected
