"""The examples that need no more than the `train` extra."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from azul_env import Game, evaluate, policy_agent
from azul_env.cli.main import main

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(example, monkeypatch, steps="1", *more):
    """SB3 rounds one step up to a rollout. The matches at the end are cut short."""
    pytest.importorskip("sb3_contrib")
    from azul_training.runs.torch_glue import using_threads

    monkeypatch.setattr(sys, "argv", [example, steps, *more])
    monkeypatch.setattr("azul_env.evaluate", lambda *args, vs, games: evaluate(*args, vs, 2))
    monkeypatch.setattr("torch.set_flush_denormal", bool)  # which would outlast the test
    with using_threads(1):
        return runpy.run_path(str(EXAMPLES / example), run_name="__main__")


def against_random(spec, capsys, *options):
    capsys.readouterr()
    assert main(["eval", str(spec), "--vs", "random", "--json", *options]) == 0
    return json.loads(capsys.readouterr().out)["results"][0]


def check_the_saved_model_plays(capsys):
    assert against_random("maskable_ppo.zip", capsys, "--games=4", "--allow-code")["games"] == 4


def test_stock_maskable_ppo_trains_and_is_evaluated(monkeypatch, capsys, caplog):
    model = train("maskable_ppo.py", monkeypatch)["model"]
    assert model.num_timesteps == 4096
    assert not caplog.messages  # no forfeit, so the masks were used
    check_the_saved_model_plays(capsys)


def test_maskable_ppo_trains_by_self_play(monkeypatch, capsys):
    train("maskable_ppo_self_play.py", monkeypatch)
    assert "greedy" in capsys.readouterr().out
    check_the_saved_model_plays(capsys)


def test_the_dqn_learns(monkeypatch):
    found = train("masked_dqn.py", monkeypatch)
    network = found["train"](12_000, 0)
    agent = policy_agent(lambda *batch: network(*map(found["torch"].tensor, batch))[0])
    assert evaluate(agent, vs="random", games=40, progress=False).score > 0.9
    assert len((EXAMPLES / "masked_dqn.py").read_text().splitlines()) < 100


def test_maskable_ppo_trains_through_the_aec_env(monkeypatch, capsys, caplog):
    model = train("maskable_ppo_aec.py", monkeypatch)["env"].model
    assert min(episode["l"] for episode in model.ep_info_buffer) >= 20
    assert not caplog.messages
    check_the_saved_model_plays(capsys)


def test_maskable_ppo_trains_under_subproc_vec_env(monkeypatch, capsys):
    pytest.importorskip("sb3_contrib")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # torch's threads crawl when the cores are busy
    command = [sys.executable, EXAMPLES / "maskable_ppo_subproc.py", "1"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "ep_rew_mean" in run.stdout
    assert "forfeit" not in run.stderr
    check_the_saved_model_plays(capsys)


@pytest.mark.parametrize("wall", ["coloured", "grey"])
def test_the_one_function_bot_beats_random(wall, capsys):
    assert (
        against_random(EXAMPLES / "my_bot.py:tidy", capsys, "--games", "20", "--wall", wall)[
            "score"
        ]
        > 0.9
    )


def test_mcts_beats_random(capsys):
    runpy.run_path(str(EXAMPLES / "mcts.py"), run_name="__main__")
    mcts, random = (int(part.split()[1]) for part in capsys.readouterr().out.split(","))
    assert mcts > random + 15


def test_ppo_from_scratch_learns(monkeypatch, capsys):
    agent = train("ppo_from_scratch.py", monkeypatch, "24000", "20")["agent"]
    assert "heuristic" in capsys.readouterr().out
    assert evaluate(agent, vs="random", games=40, progress=False).score > 0.9


def test_alphazero_trains_and_beats_random(monkeypatch, capsys):
    found = train("alphazero.py", monkeypatch, "16", "2")
    assert "against heuristic in 2 games" in capsys.readouterr().out
    assert found["shares_won"](found["trained"], "random", 20, 4).mean() > 0.9
    assert (game := Game(seed=0)).to_move(found["Player"]().act(game)) in game.legal_moves()
