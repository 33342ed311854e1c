"""A MaskablePPO model of a user's own, as an object and as a .zip."""

import random
from pathlib import Path

import gymnasium
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import azul_training
from azul_env import action_mask, evaluate, load_agent, observe
from azul_env.support.errors import AzulError
from tests.pickled import play_on


def trained(env, policy="MlpPolicy"):
    return MaskablePPO(policy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(1)


def results(agent, **options):
    return evaluate(agent, "random", 4, **options).to_dict()["results"]


def by_predict(model, seen=observe):
    def act(game):
        return model.predict(seen(game), action_masks=action_mask(game), deterministic=True)[0]

    return act


def test_a_model_and_its_zip_play_as_predict_does(azul):
    model = trained(azul_training.make_vec_env(2, num_players=3, wall="grey"))
    model.save("model")
    model.save("lr0.001")
    expected = results(by_predict(model), num_players=3, wall="grey")
    assert results(model) == results(model, jobs=2) == expected
    for name in ("model.zip", "lr0.001"):
        report = azul(f"eval {name} --vs random --games 4 --json --allow-code").json
        assert report["results"] == expected
        assert report["weights"] == evaluate(model, "random", 1).to_dict()["weights"]
        assert "unpickles" in azul(f"eval {name}").err
    assert "Did you mean 'model.zip'?" in azul("eval model").err
    assert "trained for 3 players" in azul("eval model.zip --players 2 --allow-code").err
    env = gymnasium.make("Azul-v0", num_players=3, wall="grey", opponent=model)
    assert env.step(env.reset(seed=0)[1]["action_mask"].argmax())[2] is False


def test_a_zip_serves_every_command_but_only_with_leave(azul, monkeypatch):
    trained(gymnasium.make("Azul-v0")).save("m.zip")
    for command in (
        "watch m.zip:temperature=1 random --save games",
        "replay games --analyse m.zip",
        "tournament m.zip --games 2",
        "compare m.zip random --vs random --games 2",
    ):
        refused = azul(command)
        assert (refused.status, "--allow-code" in refused.err) == (2, True)
        assert azul(command, "--allow-code").status == 0
    before = random.getstate()
    monkeypatch.setattr("torch.cuda.manual_seed_all", pytest.fail)
    load_agent("m.zip", allow_code=True)
    assert random.getstate() == before


def test_vecnormalize_is_used_or_missed(azul):
    env = VecNormalize(azul_training.make_vec_env(2))
    model = trained(env)
    model.save("m.zip")
    env.save("C:stats.pkl")
    expected = results(by_predict(model, lambda game: env.normalize_obs(observe(game))))
    assert expected != results(by_predict(model))
    assert results(model) == results("m.zip:vecnormalize=C:stats.pkl", allow_code=True) == expected
    for bare in ("m.zip", MaskablePPO.load("m.zip"), MaskablePPO.load("m.zip", env.venv)):
        with pytest.raises(AzulError, match="trained under VecNormalize"):
            results(bare, allow_code=True)

    trained(VecNormalize(env.venv, norm_obs=False)).save("rewards.zip")
    assert results("rewards.zip", allow_code=True)
    assert results(MaskablePPO.load("rewards.zip", env.venv))
    for spec, message in [
        ("rewards.zip:vecnormalize=C:stats.pkl", "not trained under this VecNormalize"),
        ("m.zip:vecnormalize=m.zip", "not a saved VecNormalize"),
    ]:
        assert message in azul(f"eval {spec} --allow-code").err


@pytest.mark.filterwarnings("ignore:BoardPolicy reads")
@pytest.mark.parametrize("policy", ["MlpPolicy", azul_training.BoardPolicy])
def test_a_wrapper_that_rescales_is_missed_however_the_model_was_loaded(policy):
    env = gymnasium.wrappers.NormalizeObservation(gymnasium.make("Azul-v0"))
    (model := trained(env, policy)).save("m.zip")
    for each in (model, "m.zip", MaskablePPO.load("m.zip"), MaskablePPO.load("m.zip", env)):
        with pytest.raises(AzulError, match="wrapper that rescales observations"):
            results(each, allow_code=True)


def test_where_loading_erased_what_vecnormalize_did_the_advice_works():
    env = VecNormalize(azul_training.make_vec_env(2), norm_obs=False)
    (model := trained(env, azul_training.BoardPolicy)).save("m.zip")
    with pytest.raises(AzulError, match="Load it with that VecNormalize, or no env"):
        results(MaskablePPO.load("m.zip", env.venv))
    for loaded in (MaskablePPO.load("m.zip", env), MaskablePPO.load("m.zip")):
        assert results(loaded) == results(model)


@pytest.mark.filterwarnings("error:.*norm_obs")
@pytest.mark.parametrize("policy", [azul_training.AfterstatePolicy, azul_training.BoardPolicy])
def test_our_policies_warn_of_rescaled_observations(policy):
    env = azul_training.make_vec_env(2)
    trained(VecNormalize(env, norm_obs=False), policy)
    with pytest.warns(UserWarning, match=f"{policy.__name__} .* pass norm_obs=False"):
        trained(VecNormalize(env), policy)


def test_a_model_that_a_callback_saved_with_an_earlier_release_plays():
    path = Path(__file__).parents[1] / "data" / "models" / "7ce0d95-afterstate.zip"
    moves = play_on(load_agent(path, allow_code=True))
    assert moves == "4K2 1B1 3K1 5Y2 2K5 CB3 CR3 CK5 CW4 CY4 1R1 2W1"


def test_a_model_may_read_pettingzoos_dict():
    env = gymnasium.make("Azul-v0")
    spaces = {
        "observation": env.observation_space,
        "action_mask": gymnasium.spaces.MultiBinary(180),
    }
    env = gymnasium.wrappers.TransformObservation(
        env,
        lambda seen, game=env.unwrapped: {"observation": seen, "action_mask": game.action_masks()},
        gymnasium.spaces.Dict(spaces),
    )
    model = trained(env, "MultiInputPolicy")
    act = by_predict(model, lambda g: {"observation": observe(g), "action_mask": action_mask(g)})
    assert results(model) == results(act)


def test_other_models_and_files_are_named(azul):
    plain = PPO("MlpPolicy", "CartPole-v1")
    plain.save("plain.zip")
    MaskablePPO("MlpPolicy", "CartPole-v1").save("pole.zip")
    Path("cut.zip").write_bytes(Path("pole.zip").read_bytes()[:5000])
    for agent, message in [
        (plain, "a PPO, not a MaskablePPO"),
        ("plain.zip", "cannot be loaded as a MaskablePPO"),
        ("cut.zip", "cannot be loaded as a MaskablePPO"),
        ("pole.zip", "no setting of Azul"),
    ]:
        with pytest.raises(AzulError, match=message):
            results(agent, allow_code=True)
