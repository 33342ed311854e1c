"""stable-baselines3's callbacks, for both kinds of rollout."""

from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from azul_env.support.errors import AzulError
from azul_training import make_vec_env, train
from azul_training.runs.metrics import read_metrics
from tests.training.tiny_runs import STRIDE, TINY, latest, logged_steps

pytestmark = pytest.mark.parametrize("policy", ["afterstate", "mlp", "moves"])


def train_with(callback, policy, out="run", **options):
    config = TINY | {"policy": {"name": policy}}
    return train(config, out, callback=callback, progress=False, **options)


class Diary(BaseCallback):
    def __init__(self):
        super().__init__()
        self.events, self.episodes = [], 0

    def _note(self, event):
        self.events.append((event, self.model.num_timesteps))

    def _on_training_start(self):
        self._note("start")

    def _on_rollout_start(self):
        self._note("rollout")

    def _on_step(self):
        self._note("step")
        seen = self.locals
        assert seen["new_obs"].shape == (8, *self.training_env.observation_space.shape)
        assert seen["actions"].shape == seen["rewards"].shape == (8,)
        assert ["episode" in info for info in seen["infos"]] == seen["dones"].tolist()
        self.episodes += seen["dones"].sum()
        return True

    def _on_rollout_end(self):
        self._note("rolled out")
        self.logger.record("mine/calls", self.n_calls)

    def _on_training_end(self):
        self._note("end")


def test_a_run_is_to_a_callback_what_learn_is_and_gives_the_same_weights(policy):
    ours, stock, longer = Diary(), Diary(), {"steps": 6 * STRIDE}
    train_with(ours, policy, overrides=longer)
    model = MaskablePPO("MlpPolicy", make_vec_env(8, seed=0), n_steps=16, n_epochs=1)
    model.learn(6 * STRIDE, stock)
    assert ours.events == stock.events
    assert 0 < ours.episodes == len(ours.model.ep_info_buffer)

    logged = EventAccumulator("run/tensorboard/callback").Reload().Scalars("mine/calls")
    assert [(each.step, each.value) for each in logged] == [
        (n * STRIDE, n * 16) for n in range(1, 7)
    ]
    train_with(None, policy, "plain", overrides=longer)
    assert latest().weights_hash == latest("plain").weights_hash


def test_a_callback_that_stops_the_run_saves_it_and_the_count_goes_on(policy):
    train_with(lambda seen, _: seen["self"].num_timesteps <= STRIDE + 8, policy)
    assert latest().notes["steps"] == STRIDE
    train_with(diary := Diary(), policy, resume=True)
    assert diary.events[0] == ("start", STRIDE)
    assert logged_steps() == [n * STRIDE for n in range(1, 5)]


@pytest.mark.parametrize("error", [ZeroDivisionError, SystemExit, KeyboardInterrupt])
def test_a_callback_that_raises_loses_nothing(error, policy):
    def fail(seen, _):
        if seen["self"].num_timesteps > STRIDE:
            raise error
        return True

    with pytest.raises(error):
        train_with(fail, policy)
    assert latest().notes["steps"] == STRIDE


class Setting(BaseCallback):
    def __init__(self, **values):
        super().__init__()
        self.values, self.progress, self.scores = values, [], []

    def _on_training_start(self):
        for name, value in self.values.items():
            setattr(self.model, name, value)

    def _on_rollout_start(self):
        self.progress.append(self.model._current_progress_remaining)
        self.scores.append(self.logger.name_to_value.get("eval/score_vs_random"))

    def _on_step(self):
        return True


def test_what_a_callback_sets_trains_as_the_config_would(policy):
    callback = Setting(
        clip_range=0.01, vf_coef=3, n_epochs=2, batch_size=32, max_grad_norm=9, ent_coef=0.5,
        lr_schedule=lambda _: 0.01,
    )  # fmt: skip
    ppo = {
        "clip": 0.01, "value_weight": 3, "epochs": 2, "minibatch": 32, "max_grad_norm": 9,
        "entropy": 0.5, "final_entropy": 0.5, "learning_rate": 0.01, "final_learning_rate": 0.01,
    }  # fmt: skip
    train_with(callback, policy)
    train_with(None, policy, "config", overrides={"ppo": ppo})
    assert latest().weights_hash == latest("config").weights_hash


def test_a_callback_sees_the_progress_and_the_scores_of_the_matches(policy):
    train_with(callback := Setting(), policy)
    assert callback.progress == [1, 0.75, 0.5, 0.25]
    score = read_metrics(Path("run"))[1]["score_vs_random"]
    assert callback.scores == [None, None, score, None]
    logged = EventAccumulator("run/tensorboard/callback").Reload().Scalars("eval/score_vs_random")
    assert len(logged) == 2


def test_what_has_no_effect_is_named(policy):
    with pytest.warns(UserWarning, match=r"model\.n_steps, which has no effect"):
        train_with(callback := Setting(n_steps=8), policy)
    if policy == "afterstate":
        with pytest.warns(UserWarning, match="rollout_buffer stays empty"):
            assert not callback.model.rollout_buffer.full


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
def test_the_stock_callbacks_evaluate_and_save(policy):
    env = make_vec_env(4, opponent="random", illegal="raise", seed=0)
    evaluation = MaskableEvalCallback(env, n_eval_episodes=4, eval_freq=40, verbose=0)
    train_with([evaluation, CheckpointCallback(64, "saved")], policy)
    assert -1 <= evaluation.last_mean_reward <= 1
    loaded = MaskablePPO.load(f"saved/rl_model_{4 * STRIDE}_steps.zip")
    actions, _ = loaded.predict(env.reset(), action_masks=env.action_masks())
    assert env.action_masks()[np.arange(4), actions].all()


@pytest.mark.parametrize("given", [Diary, "diary", [3]])
def test_what_is_no_callback_is_refused_before_a_folder_is_made(policy, given):
    with pytest.raises(AzulError, match="instance of stable-baselines3's BaseCallback"):
        train_with(given, policy)
    assert not Path("run").exists()
