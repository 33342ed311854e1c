import pytest

from azul_env import Game, load_agent
from azul_env.agents.levels import LEVELS
from azul_env.arena.matches import play_match
from azul_env.rules.setting import FLOOR, Setting
from tests.playing import positions


@pytest.mark.parametrize("number", [n for n, level in enumerate(LEVELS, 1) if level.slack])
def test_a_weak_level_errs_but_only_by_its_slack(number):
    (spec, slack), agent = LEVELS[number - 1], load_agent(f"level:{number}", seed=0)
    judge, losses = load_agent(spec), []
    for game in list(positions(Setting(3, "grey"), 0))[:-1:3]:
        values, move = judge.analyse(game), agent.act(game)
        losses.append(max(values.values()) - values[move])
        assert move.line != FLOOR or not losses[-1]
    assert 0 < max(losses) < slack


def test_a_seed_fixes_a_levels_choices():
    def moves(seed):
        agent = load_agent("Level:1", seed=seed)
        return [agent.act(Game(seed=deal)) for deal in range(10)]

    assert moves(1) == moves(1) != moves(2)


@pytest.mark.parametrize("number", range(2, 6))
def test_a_level_beats_the_one_below(number):
    specs = f"level:{number}", f"level:{number - 1}"
    assert play_match(*specs, Setting(), games=30, seed=0, domain="test")[0].score > 0.5


def test_level_5_errs_little_enough_to_beat_a_table_of_level_4_on_the_grey_wall():
    match = play_match("level:5", "level:4", Setting(3, "grey"), games=600, seed=0, domain="test")
    assert match[0].score > 0.37


def test_the_top_level_is_expert():
    assert load_agent("level:8").act(Game(seed=1)) == load_agent("expert").act(Game(seed=1))
