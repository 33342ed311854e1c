import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from azul_env import Game
from azul_env.support.errors import AzulError

SAMPLE = json.loads((Path(__file__).parents[1] / "data/positions/version-1.json").read_text())


def table(**changes):
    return {"centre": "W", "players": [{}, {}], **changes}


def board(**fields):
    return table(players=[fields, {}])


def rows(*first):
    return [*first, *["....."] * (5 - len(first))]


def test_a_stored_version_1_position_opens():
    game = Game.from_dict(SAMPLE)
    assert game.to_dict() == SAMPLE
    assert (game.round, game.current_player, game.scores) == (3, 0, (12, 9))


def test_every_key_but_players_has_a_default():
    empty = {"score": 0, "lines": [""] * 5, "wall": rows(), "floor": ""}
    assert Game.from_dict(table()).to_dict() == {
        "version": 1,
        "wall": "coloured",
        "round": 1,
        "to_move": 0,
        "starter": 0,
        "marker": None,
        "end_reason": None,
        "factories": [""] * 5,
        "centre": "W",
        "lid": "",
        "players": [empty, empty],
    }


def test_tiles_are_read_in_any_order_and_case():
    assert Game.from_dict(table(centre="wkRyb")).to_dict()["centre"] == "BYRKW"


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ([], "must be an object"),
        ({}, "needs 'players'"),
        (table(players=[{}]), "players must be a whole number from 2 to 4, not 1"),
        (table(version=2, colour_blind=True), "version 2.*Upgrade"),
        (table(center="B"), "unknown key 'center'. Did you mean 'centre'"),
        (board(scores=1), "Player 0 has an unknown key 'scores'. Did you mean 'score'"),
        (table(wall="greay"), "Did you mean 'gr[ae]y'"),
        (table(round=0), "round must be"),
        (table(to_move=2), "to_move must be a whole number from 0 to 1"),
        (table(starter=-1), "starter must be"),
        (table(marker=True), "marker must be"),
        (table(end_reason="won"), "Unknown end_reason 'won'"),
        (table(end_reason="row"), "tiles are still on the table"),
        (table(centre=""), "no tiles on the table"),
        (table(centre="", wall="grey"), "no tiles on the table"),
        (table(centre="BX"), "centre must be letters from BYRKW"),
        (table(centre="B" * 21), "21 blue tiles"),
        (table(centre="B" * 64), "64 blue tiles"),
        (table(centre="B" * 10, lid="B" * 10, players=[{"floor": "B"}, {}]), "21 blue tiles"),
        (table(factories=["B"]), "must be a list of 5 strings"),
        (table(factories=["BBBBB", "", "", "", ""]), "factory 1 has 5 tiles"),
        (board(score=1000), "from 0 to 999"),
        (board(score=-1), "from 0 to 999"),
        (board(floor="BBBBYYYY"), "floor has 8 tiles"),
        (board(lines=["BB", "", "", "", ""]), "line 1 has 2 tiles"),
        (board(lines=["", "BY", "", "", ""]), "line 2 mixes colours"),
        (board(lines=["B", "", "", "", ""], wall=rows("B....")), "its wall row already has"),
        (board(wall=rows("B...")), "must be 5 letters or dots"),
        (board(wall=rows("Y....")), "yellow in column 1, which is another colour's"),
        ({**board(wall=rows("BB...")), "wall": "grey"}, "row 1 has blue twice"),
        ({**board(wall=rows("B....", "B....")), "wall": "grey"}, "column 1, which already has it"),
    ],
)
def test_a_bad_position_is_refused_with_its_cause(position, message):
    with pytest.raises(AzulError, match=message):
        Game.from_dict(position)


letters = st.text("BYRKWb.xß", max_size=6)
values = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-1, 4),
    st.integers(),
    st.floats(),
    letters,
    st.sampled_from(["grey", "row"]),
    st.lists(letters, min_size=5, max_size=5),
    st.lists(st.dictionaries(letters, letters, max_size=1) | st.none(), max_size=5),
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([*SAMPLE, *(f"0.{key}" for key in SAMPLE["players"][0])]), values)
def test_a_damaged_position_is_refused_or_playable(key, value):
    position = json.loads(json.dumps(SAMPLE))
    (position["players"][0] if "." in key else position)[key.removeprefix("0.")] = value
    game = None
    with contextlib.suppress(AzulError):
        game = Game.from_dict(position, seed=0, max_rounds=5)
    while game and not game.is_over:
        game.play(game.legal_moves()[0])
    assert game is None or game.winners
