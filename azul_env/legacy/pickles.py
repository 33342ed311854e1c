"""Pickles without a version, from releases before 0.3.0. They hold private attributes."""

from typing import Any

import numpy as np

from azul_env.envs.batch import EPISODE
from azul_env.rules.state import STATE
from azul_env.support.pickling import Saved

Attributes = dict[str, Any]


class Remains:
    """Stands in for a class that is gone or is built anew, and keeps what its pickle held."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments


def upgrade(old: Any) -> Saved:
    """What today's class would have saved. Each kind is known by an attribute of its own."""
    if isinstance(old, tuple):
        raw, rest = old
        is_game = not hasattr(rest, "wall")
        return {"state": raw, "deals": rest} if is_game else {"states": raw, "setting": rest}
    kinds = {
        "_streams": _agent,
        "episode": _one_game_env,
        "_shards": _vector_env,
        "_groups": _sb3_env,
        "_log": _recorder,
    }
    return next(convert for name, convert in kinds.items() if name in old)(dict(old))


def _agent(old: Attributes) -> Saved:
    arguments = _renamed(old, "temperature", "checkpoint", "policy", "setting", "normaliser")
    if "_network" in old:  # unpickling has already run the code of a user's policy class
        arguments |= {"checkpoint": old["checkpoint"], "allow_code": True}
    elif "_slack" in old:
        arguments = {"level": int(old["name"].removeprefix("level:"))}
    elif "_agent" in old:
        arguments = {"origin": old.get("_origin"), "agent": old["_agent"], "name": old["name"]}
    attributes = {name: value for name, value in old.items() if not name.startswith("_")}
    attributes |= _renamed(old, "nodes", "ms", "seeds_globals")
    return {"arguments": arguments, "attributes": attributes, "streams": old["_streams"]}


def _one_game_env(old: Attributes) -> Saved:
    episode = old.pop("episode")
    is_playing = old.pop("_is_playing", False)
    batch = _batch([episode], episode._options, old.pop("_referee"), is_playing)
    position = episode._position, getattr(episode, "_script", ())
    history = {
        "seed": episode._seed,
        "position": None if episode._position is None else position,
        "actions": episode.actions,
    }
    _drop(old, "_mask", "_seats", "_sizes", "_reward", "_forfeits", "_rewards", "_scores")
    return {"episode": batch | history, "attributes": old}


def _vector_env(old: Attributes) -> Saved:
    batches = [shard.batch for shard in old.pop("_shards")]
    most_steps, steps_left = old.pop("_most_steps", None), old.pop("_steps_left", None)
    _drop(old, "_observations")
    old.setdefault("copy", True)
    return {
        "batch": _batch(batches, old.pop("_options"), old.pop("_referee"), old.pop("_is_playing")),
        "threads": old.pop("_threads").arguments[0],
        "max_episode_steps": most_steps,
        "steps": most_steps - steps_left if most_steps else 0,
        "ended": old.pop("_ended"),
        "is_seeded": old.pop("_is_seeded"),
        "own_values": old.pop("_attributes", {}),
        "attributes": old,
    }


def _sb3_env(old: Attributes) -> Saved:
    batches, is_playing = [batch for batch, _ in old.pop("_groups")], old.pop("_masks") is not None
    _drop(old, "_opened_at")
    return {
        "batch": _batch(batches, old.pop("_rules"), old.pop("_referee"), is_playing),
        "returns": old.pop("_returns", 0),
        "lengths": old.pop("_lengths", 0),
        "actions": old.pop("_actions", 0),
        "attributes": old,
    }


def _recorder(old: Attributes) -> Saved:
    return {
        "path": old.pop("_log").path,
        "players": old.pop("_players"),
        "has_played": old.pop("_played"),
        "is_written": old.pop("_saved"),
        "attributes": old,
    }


def _batch(batches: list[Any], options: Any, referee: Any, is_playing: bool) -> Saved:
    """An env's games were split among several batches, each with opponents of its own."""
    opponents = list(dict.fromkeys(each for batch in batches for each in batch._opponents))
    lineups = [_lineup(batch) for batch in batches]
    episodes, scripts = list[Any](), dict[int, Any]()
    for number, batch in enumerate(batches):
        first_row = sum(len(each) for each in episodes)
        scripts |= {first_row + row: each for row, each in getattr(batch, "scripts", {}).items()}
        episodes.append(_episodes(batch, number, opponents))
    return {
        "options": options._replace(opponents=())._asdict(),
        "opponents": opponents,
        "lineups": lineups,
        "states": np.concatenate([batch.states for batch in batches], dtype=STATE),
        "episodes": np.concatenate(episodes),
        "streams": np.concatenate([batch._streams for batch in batches]),
        "scripts": scripts,
        "is_playing": is_playing,
        "has_logged": referee.has_logged,
    }


def _lineup(batch: Any) -> tuple[dict[Any, float], ...]:
    """Bit `d` of an opponent's entry said that it sat `d` seats after the caller."""
    return tuple(
        {opponent: 1.0}
        for distance in range(1, batch.setting.num_players)
        for opponent, bits in batch._opponents.items()
        if bits >> distance & 1
    )


def _episodes(batch: Any, lineup: int, opponents: list[Any]) -> Any:
    episodes = np.zeros(len(batch.episodes), EPISODE)
    for name in batch.episodes.dtype.names:
        episodes[name] = batch.episodes[name]
    episodes["next_seat"], episodes["lineup"] = batch._seat, lineup
    for distance, (opponent,) in enumerate(_lineup(batch), 1):
        episodes["opponents"][:, distance] = 1 + opponents.index(opponent)
    return episodes


def _renamed(old: Attributes, *names: str) -> Attributes:
    """Those of these private attributes that are there, without their underscores."""
    return {name: old[f"_{name}"] for name in names if f"_{name}" in old}


def _drop(old: Attributes, *names: str) -> None:
    for name in names:
        old.pop(name, None)
