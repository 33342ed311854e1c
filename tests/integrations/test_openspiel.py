"""`python_azul` under OpenSpiel's own checks and algorithms, and against the env."""

import copy
import json
import pickle
import runpy

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms.evaluate_bots import evaluate_bots
from open_spiel.python.algorithms.mcts import MCTSBot, RandomRolloutEvaluator
from open_spiel.python.bots.uniform_random import UniformRandomBot
from open_spiel.python.observation import make_observation

import azul_env
from azul_env import Game
from azul_env.openspiel import AgentBot, game_of, state_of
from tests.playing import in_every_setting, positions
from tests.test_docs import BLOCK, ROOT

EXAMPLE = ROOT / "examples" / "openspiel_mcts.py"


def load(setting):
    return pyspiel.load_game("python_azul", {"players": setting.num_players, "wall": setting.wall})


@in_every_setting
def test_openspiels_random_sim_test_passes(setting):
    pyspiel.random_sim_test(load(setting), num_sims=2, serialize=True, verbose=False)


@in_every_setting
def test_actions_observations_and_returns_are_the_envs(setting):
    state, rng = load(setting).new_initial_state(), np.random.default_rng(0)
    bot, deals, steps = AgentBot("greedy", seed=0), [], []
    while not state.is_terminal():
        if state.is_chance_node():
            while state.is_chance_node():
                colours, probs = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(rng.choice(colours, p=probs))
            deals.append(game_of(state).to_dict()["factories"])
        steps.append((state.clone(), bot.step(state)))
        state.apply_action(steps[-1][1])

    env = azul_env.env(**setting._asdict(), illegal="raise")
    env.reset(options={"deals": deals})
    for before, action in steps:
        assert env.agent_selection == f"player_{before.current_player()}"
        assert env.last()[0]["action_mask"].tolist() == before.legal_actions_mask()
        for seat, agent in enumerate(env.agents):
            assert env.observe(agent)["observation"].tolist() == before.observation_tensor(seat)
        env.step(action)
    assert list(env.rewards.values()) == state.returns()
    assert max(state.returns()) > 0


def test_each_tile_is_a_chance_node():
    state = pyspiel.load_game("python_azul(players=3,wall=grey)").new_initial_state()
    assert state.chance_outcomes() == [(colour, 0.2) for colour in range(5)]
    for _ in range(20):
        state.apply_action(state.string_to_action("R"))
    assert state.chance_outcomes() == [(colour, 0.25) for colour in (0, 1, 3, 4)]
    for _ in range(8):
        state.apply_action(0)
    assert state.action_to_string(state.legal_actions()[0]) == "1R1"
    assert state.information_state_string(0) == state.history_str()
    (seen := make_observation(state.get_game())).set_from(state, 0)
    assert seen.dict["factories"][4:].tolist() == [[0, 0, 1, 0, 0]] + [[1, 0, 0, 0, 0]] * 2


def test_a_position_goes_there_and_back():
    *_, game, _ = positions((4, "grey"), 0)
    state = state_of(game)
    text = pyspiel.serialize_game_and_state(state.get_game(), state)
    assert game_of(pyspiel.deserialize_game_and_state(text)[1]).key() == game.key()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copied_or_pickled_game_and_state_play_on(duplicate):
    rules = duplicate(pyspiel.load_game("python_azul(players=3,wall=grey)"))
    state = duplicate(rules.new_initial_state().child(2))
    assert game_of(state).to_dict()["factories"] == ["R", "", "", "", "", "", ""]
    assert len(state.observation_tensor(0)) == 678
    assert state.get_game().new_initial_state().is_chance_node()


@pytest.mark.parametrize("name", ["python_azul(players=5)", "python_azul(wall=green)"])
def test_a_setting_that_does_not_exist_is_refused(name):
    with pytest.raises(ValueError, match=r"from 2 to 4|Did you mean 'grey'"):
        pyspiel.load_game(name)


def test_openspiels_own_tools_play_it():
    rules, rng = pyspiel.load_game("python_azul"), np.random.RandomState(0)
    bots = [UniformRandomBot(0, rng), AgentBot("ppo")]
    assert evaluate_bots(rules.new_initial_state(), bots, rng) == [-1, 1]
    state = state_of(Game(seed=0))
    bot = MCTSBot(rules, 1, 10, RandomRolloutEvaluator(1, rng), random_state=rng)
    assert bot.step(state) in state.legal_actions()
    assert len(rl_environment.Environment(rules).reset().observations["info_state"][0]) == 207


def test_the_example_plays_both_ways(azul, capfd):
    run = azul("eval --vs random --games 2 --json", f"{EXAMPLE}:mcts")
    assert run.json["results"][0]["score"] == 1
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "MCTSBot against heuristic: scores" in capfd.readouterr().out


def test_the_manuals_example_runs(capsys):
    page = (ROOT / "docs" / "libraries.md").read_text(encoding="utf-8")
    (code,) = (block[2] for block in BLOCK.finditer(page) if "pyspiel" in block[2])
    exec(code, {})
    assert sum(json.loads(capsys.readouterr().out)) == 0
