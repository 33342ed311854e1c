import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import AECEnv
from pettingzoo.test import api_test

import azul_env
from azul_env import RecordReplays, read_replays
from azul_env.support.errors import AzulError


@pytest.fixture
def file(tmp_path):
    return tmp_path / "games.jsonl"


def test_aec_episodes_come_back_as_they_were_seen(file):
    env = RecordReplays(azul_env.env(num_players=3, wall="grey"), file, players=["a", "b", "c"])
    assert isinstance(env, AECEnv)
    seen, rng = [], np.random.default_rng(0)
    for seed in (1, None):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            observation, _, ended, _, _ = env.last()
            action = None if ended else rng.choice(np.flatnonzero(observation["action_mask"]))
            seen += [] if ended else [(observation["observation"].tolist(), action)]
            env.step(action)
    env.close()
    first, second = read_replays(file)
    steps = [*first.steps(), *second.steps()]
    assert [(step.observation.tolist(), step.action) for step in steps] == seen
    assert (second.players, second.scores) == (("a", "b", "c"), env.unwrapped.game.scores)


def test_gymnasium_episodes_hold_the_opponents_moves(file):
    env = RecordReplays(gymnasium.make("Azul-v0", opponent="greedy", seat=1), file)
    assert isinstance(env, gymnasium.Wrapper)
    env.reset(seed=1)
    actions, ended = [], False
    while not ended:
        actions.append(np.flatnonzero(env.action_masks())[0])
        ended = env.step(actions[-1])[2]
    (replay,) = read_replays(file)  # written before the env is closed
    assert (replay.players, replay.winners) == (("greedy", "agent"), (0,))
    assert [step.action for step in replay.steps() if step.player == 1] == actions


def test_forfeits_positions_and_unfinished_games_are_kept_and_nothing_else(file):
    position = {"centre": "BBR", "players": [{"score": 7}, {}]}
    env = RecordReplays(gymnasium.make("Azul-v0", opponent=None), file)
    env.reset(seed=1)
    env.reset(options={"position": position})
    env.step(0)
    env.step(0)
    env.reset(options={"position": position})
    env.step(0)
    RecordReplays(gymnasium.make("Azul-v0"), file).close()
    env.close()
    env.close()
    assert [(len(each.moves), each.forfeit, each.scores) for each in read_replays(file)] == [
        (1, 1, (7, 0)),
        (1, None, (7, 0)),
    ]


@pytest.mark.filterwarnings("ignore")
def test_the_wrappers_keep_to_their_libraries(file):
    single, aec = (RecordReplays(env, file) for env in (gymnasium.make("Azul-v0"), azul_env.env()))
    check_env(single, skip_render_check=True)
    api_test(aec, num_cycles=20)
    for env in (single, aec):
        for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
            assert isinstance(twin, RecordReplays)
            assert twin.unwrapped.game.to_dict() == env.unwrapped.game.to_dict()


def test_a_vector_env_is_recorded_through_its_single_envs(file):
    with pytest.raises(AzulError, match="wrap each env"):
        RecordReplays(gymnasium.make_vec("Azul-v0", 2), file)
    wrappers = [lambda env: RecordReplays(env, file)]
    envs = gymnasium.make_vec("Azul-v0", 2, vectorization_mode="sync", wrappers=wrappers)
    envs.step(envs.reset(seed=1)[1]["action_mask"].argmax(axis=1))
    envs.close()
    assert len(list(read_replays(file))) == 2
