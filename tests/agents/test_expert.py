"""`expert`: its two searches against plain enumeration, and its chances of winning."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from azul_env import Game, load_agent
from azul_env.arena.matches import play_match
from azul_env.compiled.jit import kernel
from azul_env.networks.checkpoint import read_shipped
from azul_env.networks.value import (
    CHANCES,
    WORKSPACE,
    exp_below_zero,
    forecast,
    pack_for_search,
)
from azul_env.rules.game import game_view, states_of
from azul_env.rules.setting import Setting
from azul_env.rules.state import is_over
from azul_env.rules.turn import play_until_deal
from azul_env.search.sampled_deals import look_past_deal
from azul_env.search.values import CERTAIN, in_points, value_for
from tests.agents.playthroughs import EXPERT, playthrough
from tests.playing import in_every_setting, positions

WORK = np.zeros(1, np.dtype(WORKSPACE, align=True))


@kernel
def play_and_forecast(work, networks, states, action, out):
    """Whether the round goes on, and the value for the chooser."""
    state, chooser = states[0], states[0]["to_move"]
    has_ended = play_until_deal(state, action) or is_over(state)
    if state["players"] == 2:
        look_past_deal(work[0], networks[0], state, chooser, out)
    else:
        forecast(work[0], networks[0], state, chooser, out)
    return not has_ended, value_for(out, chooser, state["players"], is_over(state))


def max_n(game, budget):
    """Each move's value, and the forecasts that best play may end in. StopIteration if too big."""
    network, found = (
        pack_for_search(read_shipped("expert", Setting(game.num_players, game.wall))),
        {},
    )
    for move in game.legal_moves():
        next(budget)
        WORK.view(np.uint8)[: WORK.dtype["last_met"].itemsize] = 0  # nothing is carried over
        states, seen = states_of(game).copy(), np.zeros(8, np.float32)
        goes_on, value = play_and_forecast(WORK, network, states, game.to_action(move), seen)
        ends = [(seen, game_view(states).is_over)]
        if goes_on:
            replies = max_n(game_view(states), budget).values()
            top = max(value for value, _ in replies)
            ends = [end for value, some in replies if value == top for end in some]
            value = value_for(ends[0][0], game.current_player, game.num_players, ends[0][1])
        found[move] = value, ends
    return found


def late_positions(setting, nodes=400):
    for game in itertools.chain(*(positions(setting, seed) for seed in range(2))):
        if not game.is_over and states_of(game)["on_table"] <= 8:
            try:
                yield game, max_n(game, iter(range(nodes)))
            except StopIteration:
                continue


@in_every_setting
def test_the_end_of_a_round_is_solved_and_a_proved_result_is_exact(setting):
    agent, checked, proved = load_agent("expert:nodes=3e5"), 0, 0
    for game, exact in late_positions(setting):
        values = [value for value, _ in exact.values()]
        # In the tree, a player takes any proved win, and any one of equal moves.
        is_plain = all(len(ends) == 1 and abs(top) < CERTAIN / 2 for top, ends in exact.values())
        if setting.num_players == 2 or is_plain:
            assert list(agent.analyse(game).values()) == pytest.approx(in_points(values), abs=0.021)
            checked += 1
        if max(values) > CERTAIN / 2 and setting.num_players == 2:
            assert exact[agent.act(game)][0] > CERTAIN / 2
        ends = [end for value, some in exact.values() if value == max(values) for end in some]
        chances = {tuple(seen[CHANCES:][: game.num_players].tolist()) for seen, _ in ends}
        if all(is_final for _, is_final in ends) and len(chances) == 1:
            assert agent.win_chances(game) == chances.pop()
            proved += 1
    assert checked >= 10
    assert proved >= 1


@in_every_setting
def test_chances_sum_to_1_and_lines_are_legal(setting):
    agent = load_agent("expert:nodes=1000")
    *games, finished = positions(setting, seed=2)
    for game in games[::7]:
        assert sum(agent.win_chances(game)) == pytest.approx(1)
        assert len(agent.win_chances(game)) == game.num_players
        some = game.legal_moves()[-2:]
        assessments = agent.assess(game, some)
        assert list(assessments) == some
        for move, (_, chances, line, _) in assessments.items():
            after = game.copy()
            for each in (move, *line):
                assert after.round == game.round
                after.play(each)
            assert sum(chances) == pytest.approx(1)
    assert np.flatnonzero(agent.win_chances(finished)).tolist() == list(finished.winners)


@pytest.mark.parametrize("scores", ["0 | 0", "0 | 0 | 0"])
def test_a_line_after_the_second_of_two_identical_factories_takes_from_the_first(scores):
    game = Game.from_text(f"BBBB/BBBB | {scores}")
    found = load_agent("expert:nodes=5000").assess(game)
    lines = {str(move): [str(each)[:2] for each in found[move].line] for move in found}
    assert (lines["1B4"], lines["2B4"]) == (["2B"], ["1B"])


@pytest.mark.parametrize("setting", [Setting(), Setting(3, "grey")], ids=str)
def test_a_large_lead_is_a_near_certain_win(setting):
    for seat in range(setting.num_players):
        position = next(game for game in positions(setting, 0) if game.round == 3).to_dict()
        position["players"][seat]["score"] += 60
        assert load_agent("expert:nodes=500").win_chances(Game.from_dict(position))[seat] > 0.9


@pytest.mark.parametrize("setting", [Setting(), Setting(4, "grey")], ids=str)
def test_neither_earlier_searches_nor_the_coming_deal_change_a_finding(setting):
    agent, games = load_agent("expert:nodes=1500"), list(positions(setting, seed=1))[:-1:2]

    def result(game):
        return agent.act(game), agent.win_chances(game)

    forwards = list(map(result, games))
    assert forwards == [result(game.copy(seed=7)) for game in reversed(games)][::-1]


def test_the_search_improves_on_the_policy_that_guides_it():
    tally, _ = play_match("expert:nodes=500", "ppo", Setting(), games=100, seed=0, domain="test")
    assert tally.score > 0.55


def test_the_portable_exponential_is_close():
    for power in np.linspace(-10, 0, 21):
        assert exp_below_zero(power) == pytest.approx(np.exp(power), rel=0.003)


def test_it_plays_its_stored_games():
    """On any machine. New shipped weights need new games: run tests/agents/playthroughs.py."""
    stored = Path(__file__).parents[1] / "data" / "expert.txt"
    assert playthrough(EXPERT) == stored.read_text()
