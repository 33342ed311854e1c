"""From a spec to an agent."""

import sys
from pathlib import Path

import pytest

from azul_env import Agent, Game, load_agent
from azul_env.agents.levels import LEVELS
from azul_env.agents.specs import BUILT_IN
from azul_env.networks.checkpoint import shipped_path
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from tests.arena.checkpoints import write_untrained

MINE = """
def first(game):
    return game.legal_moves()[0]

class Last:
    def act(self, game):
        return str(game.legal_moves()[-1])

def peeker(game):
    while game.round == 1:
        game.play(game.legal_moves()[0])
    raise RuntimeError(game.to_dict()["factories"])

number = 3
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("specs_mine.py").write_text(MINE)


def moves_of(agent):
    return [agent.act(Game(seed=seed)) for seed in range(20)]


@pytest.mark.parametrize("spec", BUILT_IN)
def test_every_built_in_is_an_agent(spec):
    assert isinstance(load_agent(spec), Agent)


@pytest.mark.parametrize("spec", ["random", "greedy", "ppo:temperature=2"])
def test_a_seed_fixes_an_agents_choices(spec):
    assert moves_of(load_agent(spec, seed=1)) == moves_of(load_agent(spec, seed=1))
    assert moves_of(load_agent(spec, seed=1)) != moves_of(load_agent(spec, seed=2))


def test_built_in_names_come_before_paths_and_a_folder_means_its_best():
    weights = write_untrained("ppo/best.safetensors", seed=0)
    assert load_agent("ppo").weights_hash(Setting()) != weights
    for spec in ("./ppo", Path("ppo"), "ppo/best.safetensors", "./ppo:temperature=1"):
        assert load_agent(spec).weights_hash(Setting()) == weights


def test_a_built_in_name_may_be_in_any_case_unless_that_is_a_path(azul):
    assert load_agent("PPO").weights_hash(Setting()) == load_agent("ppo").weights_hash(Setting())
    assert load_agent("Search:Nodes=5").name == "search:nodes=5"
    command = "tournament random greedy --wall grey --games 2 --json"
    assert azul(command.replace("gre", "Gre")).json == azul(command).json
    weights = write_untrained("PPO/best.safetensors", seed=0)
    assert load_agent("PPO").weights_hash(Setting()) == weights


def test_what_an_agents_child_processes_print_stays_out_of_the_json(azul):
    lines = ["import os", "os.system('echo loading')", "def act(game):"]
    lines += ["    if game.round == 1: os.system('echo thinking')"]
    Path("noisy.py").write_text("\n".join([*lines, "    return game.legal_moves()[0]"]))
    done = azul("eval noisy.py:act --vs random --games 2 --json")
    assert done.json["agent"] == "noisy.py:act"
    assert {"loading", "thinking"} <= set(done.err.split())


def test_a_users_function_or_class_is_found_by_file_or_by_module():
    game = Game(seed=0)
    assert load_agent("specs_mine.py:first").act(game) == game.legal_moves()[0]
    assert load_agent("specs_mine:Last").act(game) == game.legal_moves()[-1]


def test_a_users_agent_cannot_see_the_next_deal():
    deal = ["BBBB", "YYYY", "RRRR", "KKKK", "WWWW"]
    game = Game(deals=[deal, deal])
    with pytest.raises(AzulError, match=r"RuntimeError: \[") as raised:
        load_agent("specs_mine.py:peeker", seed=0).act(game)
    assert str(deal) not in str(raised.value)
    assert game.round == 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gready", "Did you mean 'greedy'"),
        ("", "not a built-in agent"),
        ("greedy:ms=1", "takes no options"),
        ("search:node=5", "Did you mean 'nodes'"),
        ("search:nodes=0", "whole number from 1"),
        ("search:nodes=1.5", "whole number from 1"),
        ("search:nodes=many", "must be a number"),
        ("search:ms=nan", "must be a number"),
        ("search:ms=1,ms=2", "given twice"),
        ("ppo:temperature=-1", "0 or more"),
        (".", "not a run"),
        ("specs_mine.py", "as in specs_mine.py:name"),
        ("specs_mine.py:frist", "Did you mean 'first'"),
        ("specs_mine.py:number", "is not an agent"),
        ("missing.py:agent", "no file 'missing.py'"),
        ("no_such_module:agent", "ModuleNotFoundError"),
        (3, "a text or a path"),
    ],
)
def test_a_bad_spec_names_its_fault(spec, message):
    with pytest.raises(AzulError, match=message):
        load_agent(spec)


def test_the_advice_lists_the_levels():
    with pytest.raises(AzulError, match=f"level:{len(LEVELS)}\\.$"):
        load_agent("zzz")


def test_moves_is_the_old_agent_unless_it_is_a_path_or_an_import():
    shipped = load_agent(shipped_path("moves", Setting()))
    assert moves_of(load_agent("moves")) == moves_of(load_agent("Moves")) == moves_of(shipped)
    Path("moves.py").write_text(MINE)
    assert moves_of(load_agent("moves:first")) == moves_of(load_agent("specs_mine.py:first"))
    weights = write_untrained("moves/best.safetensors", seed=0)
    for spec in ("moves", "moves:temperature=1"):
        assert load_agent(spec).weights_hash(Setting()) == weights
