"""`BoardPolicy`, `AfterstatePolicy` and `SelfPlay` in stock MaskablePPO."""

import gymnasium
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from azul_env import evaluate, load_agent
from azul_env.agents.specs import batch_agent
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training import AfterstatePolicy, BoardPolicy, SelfPlay, make_vec_env
from azul_training.runs.torch_glue import using_threads
from tests.playing import in_every_setting
from tests.training.tiny_runs import train_tiny

EACH_POLICY = pytest.mark.parametrize("policy", [BoardPolicy, AfterstatePolicy])
SHORT = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0}


@pytest.fixture(autouse=True)
def one_thread():
    with using_threads(1):
        yield


def results(agent):
    return evaluate(agent, "random", 4, progress=False, allow_code=True).to_dict()["results"]


@EACH_POLICY
@in_every_setting
def test_a_policy_reads_the_setting_from_the_spaces_and_saves(policy, setting):
    env = gymnasium.make("Azul-v0", illegal="raise", **setting._asdict())
    model = MaskablePPO(policy, env, **SHORT).learn(16)
    model.save("model.zip")
    assert results(model) == results("model.zip")
    assert MaskablePPO.load("model.zip", env).learn(8).num_timesteps == 8


@pytest.mark.parametrize("policy", [BoardPolicy, AfterstatePolicy, "MultiInputPolicy"])
def test_a_model_of_dict_observations_is_an_agent(policy):
    model = MaskablePPO(policy, make_vec_env(2, observation="dict"), **SHORT).learn(16)
    model.save("model.zip")
    env = gymnasium.make("Azul-v0", observation="dict").unwrapped
    agent = load_agent("model.zip", allow_code=True)
    seen, _ = env.reset(seed=0)
    for _ in range(20):
        action = model.predict(seen, action_masks=env.action_masks(), deterministic=True)[0]
        assert env.game.to_action(agent.act(env.game)) == action
        seen = env.step(action)[0]


@EACH_POLICY
def test_a_policy_learns(policy):
    env = make_vec_env(64, reward={"margin": 0.1})
    options = {"n_steps": 16, "batch_size": 128, "n_epochs": 1, "gae_lambda": 0.5}
    model = MaskablePPO(policy, env, learning_rate=3e-3, seed=0, **options).learn(12_000)
    assert evaluate(model, "random", 40, progress=False).score > 0.9


@EACH_POLICY
def test_what_suits_only_an_mlp_is_refused_by_name(policy):
    env = make_vec_env(2)
    with pytest.raises(AzulError, match="give it to sb3-contrib's MaskablePPO"):
        PPO(policy, env)
    with pytest.raises(AzulError, match=r"no 'net_arch' in policy_kwargs\. Choose from width"):
        MaskablePPO(policy, env, policy_kwargs={"net_arch": [64]})
    with pytest.raises(AzulError, match="width must be a whole number of 1 or more"):
        MaskablePPO(policy, env, policy_kwargs={"width": 0})


def test_a_two_player_board_policy_starts_a_model_for_four():
    two = MaskablePPO(BoardPolicy, make_vec_env(2), **SHORT).learn(16)
    two.save("model.zip")
    four = MaskablePPO(BoardPolicy, make_vec_env(2, num_players=4), **SHORT)
    four.set_parameters("model.zip")
    assert torch.equal(four.policy.network.cell.weight, two.policy.network.cell.weight)
    assert four.learn(16).num_timesteps == 16


def test_the_afterstate_critic_learns_what_the_env_pays():
    def pays(**reward):
        model = MaskablePPO(AfterstatePolicy, make_vec_env(32, reward=reward), **SHORT | more)
        return model.learn(4096).policy.pays[0].item()

    more = {"batch_size": 64, "learning_rate": 3e-3, "gae_lambda": 0}
    assert pays(margin=0.1) > 0.02 > abs(pays(win=0.01))


def test_self_play_keeps_frozen_snapshots_beside_the_envs_own_pool():
    env = make_vec_env(2, opponent={"greedy": 3, "random": 1})
    model = MaskablePPO(BoardPolicy, env, **SHORT)
    first = batch_agent(model).weights_hash(Setting())
    model.learn(16, SelfPlay(every=16))
    assert env.opponent.weights_hash(Setting()) == first
    assert batch_agent(model).weights_hash(Setting()) != first

    env.set_attr("opponent", {"greedy": 3, "random": 1})
    for _ in range(2):  # a second call forgets the first one's snapshots
        model.learn(64, SelfPlay(every=16, keep=2, fraction=0.6))
        weights = {agent.name: weight for agent, weight in env.opponent.items()}
        expected = {"greedy": 0.3, "random": 0.1, "step 32": 0.3, "step 48": 0.3}
        assert weights == pytest.approx(expected)


@pytest.mark.parametrize(
    ("policy", "make"),
    [
        (AfterstatePolicy, lambda: gymnasium.make("Azul-v0", num_players=3, opponent=["ppo"] * 2)),
        ("MlpPolicy", lambda: VecNormalize(make_vec_env(2))),
        (BoardPolicy, lambda: SubprocVecEnv([lambda: gymnasium.make("azul_env:Azul-v0")])),
    ],
)
def test_self_play_reaches_any_vec_env(policy, make):
    model = MaskablePPO(policy, make(), **SHORT | {"n_steps": 40}).learn(80, SelfPlay(every=1))
    opponent = model.env.get_attr("opponent")[0]
    model.env.close()
    members = opponent if isinstance(opponent, dict) else [opponent]
    assert all(agent.name.startswith("step ") for agent in members)


def test_self_play_draws_no_numbers_from_the_learner():
    model, callback = MaskablePPO(BoardPolicy, make_vec_env(2), **SHORT), SelfPlay()
    callback.init_callback(model)
    before = torch.get_rng_state()
    callback.on_training_start({}, {})
    assert torch.equal(torch.get_rng_state(), before)


def test_self_play_refuses_what_it_cannot_do():
    with pytest.raises(AzulError, match="fraction must be above 0"):
        SelfPlay(fraction=0)
    with pytest.raises(AzulError, match="set `opponents`"):
        train_tiny(callback=SelfPlay())
