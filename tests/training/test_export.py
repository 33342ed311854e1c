"""`azul export`, and ONNX files as agents."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from azul_env import Games, evaluate, load_agent, policy_agent
from azul_env.support.errors import AzulError
from azul_training import AfterstatePolicy, make_vec_env
from tests.training.tiny_runs import train_tiny

SHORT = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0}
WEIGHTS = np.random.default_rng(0).normal(size=(207, 180))


def results(agent, **options):
    return evaluate(agent, "greedy", 4, allow_code=True, **options).to_dict()["results"]


def write_linear(games="games", outputs=180, size=207, **options):
    """As another library might: in double precision, with names of its own and without masks."""
    seen, logits = (
        helper.make_tensor_value_info(name, TensorProto.DOUBLE, [games, width])
        for name, width in (("x", size), ("y", outputs))
    )
    weights = numpy_helper.from_array(WEIGHTS[:size, :outputs].copy(), "w")
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph([node], "linear", [seen], [logits], [weights])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, "linear.onnx", **options)
    return "linear.onnx"


def test_board_is_exported_for_any_table_and_plays_without_torch(azul):
    train_tiny(overrides={"policy": {"name": "board", "width": 8}, "wall": "grey"})
    assert azul("export run --out b.onnx --players 3").out == "b.onnx\n"
    assert results("b.onnx") == results("run", num_players=3)
    program = "import sys, azul_env as a; a.evaluate('b.onnx', 'random', 3); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert b"onnxruntime" in loaded.stdout.split()
    assert b"torch" not in loaded.stdout.split()


@pytest.mark.parametrize(("policy", "form"), [("MlpPolicy", "flat"), ("MultiInputPolicy", "dict")])
def test_a_stock_zip_is_exported_with_its_vecnormalize(policy, form, azul):
    env = VecNormalize(make_vec_env(2, observation=form))
    MaskablePPO(policy, env, **SHORT).learn(64).save("m.zip")
    env.save("stats.pkl")
    spec = "m.zip:vecnormalize=stats.pkl"
    assert "--allow-code" in azul(f"export {spec} --out m.onnx").err
    assert azul(f"export {spec} --out m.onnx --allow-code").status == 0
    assert results("m.onnx") == results(spec)


def test_a_network_that_exports_wrongly_is_not_written(azul):
    Path("net.py").write_text(
        "import torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def __init__(self, players, wall):\n"
        "        super().__init__(207, 181)\n"
        "    def forward(self, seen, masks):\n"
        "        outputs = super().forward(seen * (not torch.compiler.is_compiling()))\n"
        "        return outputs[:, 1:], outputs[:, 0]\n"
    )
    train_tiny(overrides={"policy.name": "net.py:Net", "steps": 1})
    assert "differs from it" in azul("export run --out n.onnx --allow-code").err
    assert not Path("n.onnx").exists()


def test_what_runs_the_rules_is_refused_with_the_reason(azul):
    train_tiny(overrides={"steps": 1})
    MaskablePPO(AfterstatePolicy, make_vec_env(2), **SHORT).save("m.zip")
    for spec in ("run", "ppo", "moves", "m.zip"):
        assert "by the game's rules" in azul(f"export {spec} --out m.onnx --allow-code").err
    assert "not a policy's checkpoint" in azul("export greedy --out m.onnx").err
    assert "must end in .onnx" in azul("export run --out m.zip").err


@pytest.mark.parametrize(
    "options", [{}, {"games": 1}, {"games": 3}, {"save_as_external_data": True}], ids=str
)
def test_another_librarys_file_plays_as_its_function_does(options):
    agent = pickle.loads(pickle.dumps(load_agent(write_linear(**options))))
    games, function = Games(7, seed=0), policy_agent(lambda seen, _: seen @ WEIGHTS)
    assert agent.act(games).tolist() == function.act(games).tolist()


def test_a_file_that_does_not_fit_names_the_cause():
    with pytest.raises(AzulError, match=r"inputs of the shapes \[\['games', 200\]\]"):
        load_agent(write_linear(size=200))
    with pytest.raises(AzulError, match=r"must be logits of the shape \(2, 180\)"):
        load_agent(write_linear(outputs=1)).act(Games(2))
    with pytest.raises(AzulError, match="for 2 players on the coloured wall, not for 3"):
        load_agent(write_linear()).act(Games(2, 3))
    whole = Path("linear.onnx").read_bytes()
    for content in (b"", b"text", whole[: len(whole) // 2]):
        Path("linear.onnx").write_bytes(content)
        with pytest.raises(AzulError, match=r"'linear.onnx' cannot be \w+ as ONNX"):
            load_agent("linear.onnx")
