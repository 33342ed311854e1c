"""Objects that a release pickled in mid-play load, and go on as they did then."""

import copy
import json
import pickle
import pickletools
import re
from pathlib import Path

import pytest

from azul_env import Game, load_agent, read_replays
from azul_env.support import pickling
from tests.envs.driving import aec, single, vector
from tests.pickled import play_on

STORED = Path(__file__).parent / "data" / "pickles"
NEXT = {
    f"{path.parent.name}/{name}": played
    for path in sorted(STORED.glob("*/next.json"))
    for name, played in json.loads(path.read_text()).items()
}
# These hold no weights, so they play with the ones that are shipped now, as their specs do.
SHIPPED = {
    "version-1/agent-ppo": "ppo",
    "version-2/agent-ppo": "ppo",
    "7ce0d95/agent-expert": "expert:nodes=300",
    "7ce0d95/agent-level-expert": "level:6",
    "version-2/agent-expert": "expert:nodes=50",
}


def load(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", [name for name in NEXT if name not in SHIPPED])
def test_a_stored_object_plays_on(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert play_on(load(name)) == NEXT[name]
    if "recorded" in name:
        assert list(read_replays("games.jsonl"))


@pytest.mark.parametrize("name", NEXT)
def test_it_plays_on_from_read_only_buffers_as_ray_gives_them(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    buffers = []
    pickled = pickle.dumps(load(name), protocol=5, buffer_callback=buffers.append)
    loaded = pickle.loads(pickled, buffers=[bytes(each.raw()) for each in buffers])
    assert play_on(loaded, 8) == play_on(load(name), 8)


@pytest.mark.parametrize("name", NEXT)
def test_pickled_anew_it_holds_no_private_attribute_of_ours(name):
    thing = load(name)
    envs = getattr(thing, "unwrapped", thing), thing
    ours = {
        each
        for env in envs
        for kind in type(env).__mro__
        for each in getattr(kind, "__slots__", ())
    }
    ours |= set(vars(thing)) if hasattr(thing, "act") else set()
    texts = {
        text for _, text, _ in pickletools.genops(pickle.dumps(thing)) if isinstance(text, str)
    }
    assert not {each for each in texts & ours if each.startswith("_")}
    assert not [each for each in texts if re.search(r"legacy\.pickles|^(Batch|Episode)$", each)]


@pytest.mark.parametrize("make", [aec, single, vector])
def test_what_a_user_has_put_on_an_env_is_kept(make):
    env = make()
    env.level, env._notes = 3, ["mine"]
    twin = copy.deepcopy(env)
    assert (twin.level, twin._notes) == (3, ["mine"])


def test_an_agent_keeps_a_budget_that_was_changed():
    agent = load_agent("search:nodes=50").with_budget(4)
    twin = pickle.loads(pickle.dumps(agent))
    assert (twin.nodes, twin.name, play_on(twin)) == (200, agent.name, play_on(agent))


def test_a_later_releases_pickle_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(pickling, "VERSION", pickling.VERSION + 1)
        pickled = pickle.dumps(Game())
    with pytest.raises(ValueError, match="A later release pickled this Game"):
        pickle.loads(pickled)


@pytest.mark.parametrize(("name", "spec"), SHIPPED.items())
def test_a_stored_shipped_agent_plays_with_todays_weights(name, spec):
    assert play_on(load(name)) == play_on(load_agent(spec))


def test_the_version_that_is_written_has_stored_samples():
    assert f"version-{pickling.VERSION}/game" in NEXT
