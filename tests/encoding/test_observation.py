import json
import re
from pathlib import Path

import numpy as np
import pytest

from azul_env import Game, action_mask, observation_sections, observe
from azul_env.encoding.afterstates import afterstates_of
from azul_env.encoding.observation import (
    TABLE,
    decode,
    encode,
    observation_bounds,
    observation_size,
    write_mask,
    write_observation,
)
from azul_env.rules.game import game_view, states_of
from azul_env.rules.setting import SETTINGS
from azul_env.support.errors import AzulError
from tests.encoding.noise import made_up_observations
from tests.playing import in_every_setting, positions
from tests.rules import plain

ROOT = Path(__file__).parents[2]
UNITS = {entry.name: entry.unit for entry in TABLE}


def sections_of(game, seat=None):
    """Each section, in its shape and its whole numbers."""
    observation = observe(game, seat)
    return {
        name: observation[section.slice].reshape(section.shape) * UNITS[name]
        for name, section in observation_sections(game.num_players, game.wall).items()
    }


def seen_from(position, seat):
    """A position with `seat` renamed 0, and the floors' tiles in the lid."""
    boards, n = position["players"], len(position["players"])
    discards = position["lid"] + "".join(board["floor"] for board in boards)
    seats = {key: position[key] for key in ("to_move", "starter", "marker")}
    return {
        **position,
        **{key: (value - seat) % n for key, value in seats.items() if value is not None},
        "lid": "".join(sorted(discards, key="BYRKW".index)),
        "players": [{**board, "floor": ""} for board in boards[seat:] + boards[:seat]],
    }


@in_every_setting
@pytest.mark.parametrize("seed", range(2))
def test_the_observation_is_lossless(setting, seed):
    for turn, game in enumerate(positions(setting, seed, max_rounds=[50, 3][seed])):
        seat = turn % game.num_players
        rebuilt = game_view(decode(observe(game, seat)[None], setting))
        assert rebuilt.to_dict() == seen_from(game.to_dict(), seat)
        assert rebuilt.max_rounds == game.max_rounds
        assert np.array_equal(action_mask(rebuilt), action_mask(game))
        state, original = states_of(rebuilt)[0], states_of(game)[0]
        assert state["bag"] == original["bag"]
        assert state["floor_slots"][0] == original["floor_slots"][seat]


@in_every_setting
def test_any_numbers_decode_to_a_position_that_breaks_no_rule(setting):
    states = decode(made_up_observations(setting, 25), setting)
    for row in range(len(states)):
        position = game_view(states[row : row + 1]).to_dict()
        assert all(0 <= board["score"] <= 1500 for board in position["players"])
        if states[row]["on_table"]:
            boards = [board | {"score": 0} for board in position["players"]]
            rebuilt = states_of(Game.from_dict(position | {"players": boards}))[0]
            for field in ("allowed", "full_lines", "wall", "on_table"):
                assert np.array_equal(states[row][field], rebuilt[field])

    afterstates, starts = afterstates_of(states)
    masks = encode(states, setting)[1]
    assert masks[np.repeat(np.arange(len(states)), np.diff(starts)), afterstates["action"]].all()


def test_decoding_takes_any_real_array_of_the_right_shape():
    setting = SETTINGS[0]
    seen = np.array([observe(game) for game in positions(setting, 0)])
    expected = decode(seen, setting)
    read_only = np.frombuffer(seen.tobytes(), np.float32).reshape(seen.shape)
    forms = [seen.astype(dtype) for dtype in (np.float16, np.float64, ">f4")]
    for form in [
        *forms,
        read_only,
        np.asfortranarray(seen),
        seen.repeat(2, 1)[:, ::2],
        seen + 1e-3,
    ]:
        assert (decode(form, setting) == expected).all()
    assert len(decode(seen[:0], setting)) == 0
    for wrong in (seen[0], seen[:, 1:], seen[None], seen.astype(complex), seen.astype(str)):
        with pytest.raises(AzulError, match="has 207 real numbers"):
            decode(wrong, setting)


@in_every_setting
def test_the_mask_the_projection_and_the_bounds_hold_throughout(setting):
    low, high = observation_bounds(setting)
    for game in positions(setting, 2):
        mask, observation, seen = action_mask(game), observe(game), sections_of(game)
        assert (mask.dtype, observation.dtype) == (np.int8, np.float32)
        assert [game.to_move(action) for action in mask.nonzero()[0]] == game.legal_moves()
        assert ((low <= observation) & (observation <= high)).all()
        assert np.array_equal(observation, observe(game.copy(seed=1), game.current_player))
        for place in range(game.num_players):
            seat = (game.current_player + place) % game.num_players
            wall, score = plain.projection(game.to_dict(), seat)
            assert set(map(tuple, np.argwhere(seen["projected_wall"][place]))) == set(wall)
            assert seen["projected_score"][place] == score


@in_every_setting
def test_plain_python_writes_every_number_as_compiled_code_does(setting):
    for game in list(positions(setting, 3))[::-9]:
        observation = np.full(observation_size(setting), np.nan, np.float32)
        mask = np.full(setting.num_actions, 7, np.int8)
        write_observation(states_of(game)[0], 1, observation)
        write_mask(states_of(game)[0], mask, True)
        assert np.array_equal(observation, observe(game, 1))
        assert np.array_equal(mask, action_mask(game))


def test_the_sections_of_a_known_position():
    position = json.loads((ROOT / "tests/data/positions/version-1.json").read_text())
    seen = sections_of(Game.from_dict(position), seat=1)
    assert seen["factories"][0].tolist() == [2, 1, 1, 0, 0]
    assert seen["lid"].tolist() == [2, 0, 0, 2, 1]
    assert seen["bag"].tolist() == [13, 17, 15, 15, 13]
    assert seen["lines"][0, 3].tolist() == [0, 0, 0, 0, 3]
    assert (seen["to_move"].tolist(), seen["marker"].tolist()) == ([0, 1], [1, 0])
    assert (seen["round"], seen["rounds_left"]) == (3, 47)
    assert (seen["floor"].tolist(), seen["projected_score"].tolist()) == ([1, 2], [8, 14])


def test_the_grey_wall_shows_the_line_to_place():
    board = {"lines": ["", "YY", "", "", ""]}
    game = Game.from_dict({"wall": "grey", "players": [board, {}]})
    assert sections_of(game)["placing"].tolist() == [0, 1, 0, 0, 0]


def test_a_round_past_the_limit_has_no_rounds_left():
    game = Game.from_dict({"round": 60, "centre": "B", "players": [{}, {}]})
    assert sections_of(game)["rounds_left"] == 0


def test_the_manual_has_the_table_and_the_sizes():
    page = (ROOT / "docs/environment.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| \((.*)\) \| (\d+) \| (.*) \|$", page, re.MULTILINE)
    assert rows == [
        (
            entry.name,
            ", ".join(map(str, entry.shape)),
            str(entry.unit),
            "grey wall only: " * entry.grey_only + entry.meaning,
        )
        for entry in TABLE
    ]
    for setting in SETTINGS:
        sizes = (*setting, observation_size(setting), setting.num_actions)
        assert "| {} | {} | {} | {} |".format(*sizes) in page
