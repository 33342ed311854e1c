"""Objects that a release pickled in mid-play load, and go on as they did then."""

import json
import pickle
from pathlib import Path

import pytest

from azul_env import load_agent, read_replays
from tests.pickled import play_on

STORED = Path(__file__).parent / "data" / "pickles"
NEXT = {
    f"{path.parent.name}/{name}": played
    for path in sorted(STORED.glob("*/next.json"))
    for name, played in json.loads(path.read_text()).items()
}


def load(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", NEXT)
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


def test_a_stored_ppo_plays_with_the_weights_that_are_shipped_now():
    assert play_on(load("version-1/agent-ppo")) == play_on(load_agent("ppo"))
