"""Any torch module is a network of our learner."""

from pathlib import Path

import pytest

from azul_env import Game, action_mask, observe
from azul_env.agents.specs import batch_agent
from azul_env.arena.matches import play_match
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training import load_policy, train
from azul_training.ppo.config import TrainConfig
from azul_training.runs.config_files import new_config
from azul_training.runs.metrics import read_metrics
from tests.training.test_load_policy import check_plays_as_the_agent
from tests.training.tiny_runs import STRIDE, WITH_SNAPSHOTS, latest, train_tiny

EXAMPLE = f"{Path(__file__).parents[3]}/examples/own_network.py:Network"
SOURCE = """
import sys
import torch
from azul_env import Games

class Net(torch.nn.Module):
    def __init__(self, num_players, wall, values=(), fails_after=10**9):
        super().__init__()
        games, self.values, self.calls_left = Games(1, num_players, wall), values, fails_after
        size, actions = games.observe().shape[1], games.action_masks().shape[1]
        self.actor = torch.nn.Linear(size, actions)
        self.critic = torch.nn.Linear(size, torch.Size(values).numel())

    def forward(self, observations, masks):
        assert masks.dtype == torch.bool
        self.calls_left -= self.training
        if self.calls_left < 0:
            sys.exit(3)
        return self.actor(observations), self.critic(observations).view(-1, *self.values)

class Lazy(Net):
    def __init__(self, *setting):
        super().__init__(*setting)
        self.actor = torch.nn.LazyLinear(self.actor.out_features)

class Half(Net):
    def __init__(self, *setting):
        super().__init__(*setting)
        self.to(torch.bfloat16)

class Autocast(Net):
    def forward(self, observations, masks):
        with torch.autocast("cpu", torch.bfloat16):
            return super().forward(observations, masks)

class Lone(Net):
    def forward(self, observations, masks):
        return self.actor(observations)

class Odd(Net):
    reads = "fact"

class Broken(Net):
    def forward(self, observations, masks):
        return 1 / 0

class Plain:
    pass
"""


@pytest.fixture(autouse=True)
def networks(in_an_empty_folder):
    Path("mine.py").write_text(SOURCE)


def policy(name="Net", **options):
    return {"policy": {"name": f"mine.py:{name}", "options": options}}


@pytest.mark.parametrize(
    "own",
    [{"policy.name": EXAMPLE}, *(policy(values=each) for each in ([], [1], [3], [245], [245, 3]))],
    ids=["facts", "position", "mover", "seats", "moves", "moves and seats"],
)
def test_a_module_trains_against_a_mix_of_opponents_and_plays(own):
    setting, one_step = Setting(3, "grey"), {"ppo.minibatch": STRIDE}
    run = train_tiny(overrides=own | setting._asdict() | WITH_SNAPSHOTS | one_step)
    assert max(abs(row["approx_kl"]) for row in read_metrics(run)) < 1e-6  # it learns as it played
    agent = batch_agent(run, allow_code=True)
    check_plays_as_the_agent(load_policy(run, allow_code=True), agent, setting)


@pytest.mark.parametrize("name", ["Lazy", "Half", "Autocast"])
def test_lazy_layers_and_bfloat16_train_resume_and_load(name):
    run = train_tiny(overrides=policy(name) | {"steps": STRIDE})
    before = latest().tensors["actor.weight"]
    train(run, overrides={"steps": 2 * STRIDE}, resume=True, allow_code=True, progress=False)
    after, loaded = latest().tensors["actor.weight"], load_policy(run, allow_code=True)
    assert 0 < abs(after - before).max() < 0.01  # two small steps, from the stored weights
    game = Game(seed=0)
    action, _ = loaded.predict(observe(game), action_masks=action_mask(game), deterministic=True)
    assert game.to_move(action) == batch_agent(run, allow_code=True).act(game)


def test_the_example_learns():
    changes = {"steps": 40_000, "ppo.envs": 64, "ppo.minibatch": 256, "checkpoints.games": 2}
    run = train("quick", overrides=changes | {"policy.name": EXAMPLE}, progress=False)
    agent = batch_agent(run, allow_code=True)
    assert play_match(agent, "greedy", Setting(), games=200, seed=0, domain="test")[0].score > 0.5


@pytest.mark.filterwarnings("error")
def test_a_preset_keeps_its_steps_and_its_defaults_for_a_module():
    own, built_in = (new_config(TrainConfig, "strong", each) for each in (policy(), {}))
    assert (own.steps, own.ppo, own.reward) == (built_in.steps, built_in.ppo, built_in.reward)


def test_a_run_resumes_but_imports_the_module_only_if_allowed(azul):
    train("quick", "run", overrides=policy() | {"steps": 1, "ppo.envs": 16}, progress=False)
    Path("mine.py").write_text(f"{SOURCE}\nopen('imported', 'w')")
    for command in ("train run --resume", "train quick --out run --resume", "eval run"):
        assert "--allow-code" in azul(command).err
    assert not Path("imported").exists()
    assert azul("train quick --out run --resume --set steps=1024 --allow-code").status == 0
    assert latest().notes["steps"] == 1024


def test_a_module_that_exits_in_an_update_loses_only_that_one():
    with pytest.raises(SystemExit):
        train_tiny(overrides=policy(fails_after=3))
    assert latest().notes["steps"] == STRIDE


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (policy("Lone"), r"Lone must return logits of the shape \(8, 180\), and values"),
        (policy(values=[7]), r"or \(8, 180, 2\), but it gave \[\(8, 180\), \(8, 7\)\]"),
        (policy("Odd"), "Did you mean 'facts'"),
        (policy("Broken"), r"Broken raised ZeroDivisionError.*\(mine.py, line \d+\)"),
        (policy("Plain"), "not a subclass of torch's nn.Module"),
        (policy(depth=2), "unexpected keyword argument 'depth'"),
    ],
)
def test_a_faulty_module_is_named(own, message):
    with pytest.raises(AzulError, match=message):
        train_tiny(overrides=own)
