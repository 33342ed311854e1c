import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from azul_env import Game, Games, action_mask, evaluate, load_agent, observe, policy_agent
from azul_env.rules.setting import SETTINGS
from azul_env.support.errors import AzulError
from tests.arena.checkpoints import write_untrained


def last_legal(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def rising(observations, masks):
    return np.tile(np.arange(masks.shape[1], dtype=np.float32), (len(masks), 1))


def results(agent, games=8, **options):
    return evaluate(agent, "greedy", games, progress=False, **options).to_dict()["results"]


@pytest.mark.parametrize("setting", SETTINGS[::5], ids=str)
def test_actions_and_logits_play_as_a_function_of_the_game_does(setting):
    expected = results(lambda game: game.legal_moves()[-1], **setting._asdict())
    for function in (
        last_legal,
        rising,
        lambda *batch: last_legal(*batch).tolist(),
        lambda *batch: last_legal(*batch)[:, None].astype(float),
        lambda observations, masks: np.where(masks, rising(observations, masks), np.nan),
    ):
        assert results(policy_agent(function), **setting._asdict()) == expected


def test_torch_may_answer():
    torch = pytest.importorskip("torch")
    weight, expected = torch.ones(1, requires_grad=True), results(policy_agent(last_legal))
    for function in (
        lambda *batch: torch.as_tensor(last_legal(*batch)),
        lambda *batch: (torch.as_tensor(rising(*batch)) * weight).bfloat16(),
        lambda *batch: (torch.as_tensor(rising(*batch)) * weight).numpy(),
    ):
        assert results(policy_agent(function)) == expected


def test_it_sees_the_envs_arrays_in_batches():
    seen = []
    agent = policy_agent(lambda *batch: seen.append(batch) or last_legal(*batch))
    game = Game(3, "grey", seed=0)
    assert agent.act(game) == game.legal_moves()[-1]
    for (found,), due in zip(seen.pop(), (observe(game), action_mask(game)), strict=True):
        np.testing.assert_array_equal(found, due, strict=True)
    results(agent, 200)
    assert len(seen) < 100
    games = Games(5, seed=0)
    assert agent.act(games).tolist() == last_legal(None, games.action_masks()).tolist()


def test_with_a_temperature_it_draws_as_a_checkpoint_does(tmp_path):
    write_untrained(tmp_path / "net", 0)
    tensors = load_agent(tmp_path / "net").checkpoint.tensors
    weight, bias = tensors["action_net.weight"], tensors["action_net.bias"]
    agent = policy_agent(lambda seen, _: seen @ weight.T + bias, temperature=1, seed=0)
    game = Game(seed=0)
    chances = agent.analyse(game)
    assert chances == pytest.approx(load_agent(tmp_path / "net").analyse(game), abs=1e-5)
    best, drawn = max(chances, key=chances.get), agent.act(Games.of([game] * 2000))
    assert np.mean(drawn == game.to_action(best)) == pytest.approx(chances[best], abs=0.04)


def test_as_an_envs_opponent_its_draws_follow_the_seed():
    agent = policy_agent(lambda _, masks: np.random.random(masks.shape))

    def played(seed):
        envs = gymnasium.make_vec("Azul-v0", 8, opponent=agent)
        observations, infos = envs.reset(seed=seed)
        for _ in range(50):
            observations, *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
        return observations.tolist()

    assert played(0) == played(0) != played(1)


def test_a_closure_reaches_other_processes():
    weights = np.random.default_rng(0).random(180)
    agent = policy_agent(lambda _, masks: weights + np.random.random(masks.shape))
    assert results(agent, 1100, jobs=2) == results(agent, 1100)


def test_one_in_a_file_serves_commands_and_pickles(azul):
    Path("mine.py").write_text(
        "import azul_env\n\n@azul_env.policy_agent\ndef first(_, masks):\n    return masks\n"
    )
    assert azul("watch mine.py:first random --seed 0 --save games").status == 0
    assert azul("replay games --analyse mine.py:first").status == 0
    agent, game = pickle.loads(pickle.dumps(load_agent("mine.py:first"))), Game(seed=0)
    assert (agent.act(game), agent.name) == (game.legal_moves()[0], "mine.py:first")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda _, masks: masks.argmin(axis=1), "chose an illegal move"),
        (lambda _, masks: np.full(len(masks), -1), "chose an illegal move"),
        (lambda _, masks: np.full(len(masks), 2**40), "chose an illegal move"),
        (lambda _, masks: masks.argmax(axis=1) + 0.5, "chose an illegal move"),
        (lambda _, masks: np.full(len(masks), np.nan), "chose an illegal move"),
        (lambda _, masks: masks.fill(1) or masks[:, 0] * 0, "chose an illegal move"),
        (lambda _, masks: masks * np.nan, "not finite"),
        (lambda _, masks: np.full(masks.shape, -np.inf), "not finite"),
        (lambda _, masks: masks[:, :7], r"\(4, 180\), but gave the shape \(4, 7\)"),
        (lambda _, masks: (masks, None), "but gave a tuple"),
        (lambda _, masks: None, "but gave a NoneType"),
        (lambda _, masks: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_bad_answer_is_named(function, message):
    with pytest.raises(AzulError, match=f"^mine .*{message}"):
        results(policy_agent(function, name="mine"))
