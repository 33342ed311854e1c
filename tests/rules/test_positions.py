import contextlib
import json
import random
import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from azul_env import Game
from azul_env.support.errors import AzulError
from tests.playing import in_every_setting, positions, tidy_move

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


@in_every_setting
def test_all_that_follows_from_the_highest_score_can_be_read(setting):
    start, rng = Game(*setting, seed=0).to_dict(), random.Random(0)
    start["players"][0] |= {"score": 1000, "lines": ["B", "YY", "RRR", "KKKK", "WWWWW"]}
    start["factories"] = ["B"] + [""] * (setting.factories - 1)
    game, highest = Game.from_dict(start, seed=0), 0
    while not game.is_over:
        game.play(tidy_move(game, rng))
        assert Game.from_dict(game.to_dict()).to_dict() == game.to_dict()
        highest = max(highest, game.scores[0])
    assert highest > 1000


def test_a_later_round_without_a_lid_gets_a_warning_that_says_what_to_add():
    position = table(round=3, centre="", factories=["BYRK"] * 5)
    with pytest.warns(UserWarning, match="gets 80 tiles, .* holds 40. Add 'lid' .* the 40 other"):
        Game.from_dict(position)
    with warnings.catch_warnings(action="error", category=UserWarning):
        for change in ({"round": 1}, {"round": 6}, {"lid": "BYRKW" * 8}):
            Game.from_dict(position | change)


def test_words_are_read_in_any_case():
    assert Game(2, "Grey").wall == Game.from_dict(table(wall="GRAY")).wall == "grey"


@in_every_setting
def test_keys_are_equal_just_when_positions_are(setting):
    games = list(positions(setting, seed=1))
    assert len({game.key() for game in games}) == len(games)
    for game in games:
        assert Game.from_dict(game.to_dict(), seed=2, max_rounds=9).key() == game.key()
    assert games[0].copy() != games[0]


def test_moves_in_another_order_give_the_same_key():
    games = [Game(seed=seed, deals=[["BBBB", "YYYY", "RRRR", "KKKK", "WWWW"]]) for seed in range(3)]
    for game, moves in zip(games, ["1B4 2Y4 3R5", "3R5 2Y4 1B4", "1B5 2Y4 3R4"], strict=True):
        for move in moves.split():
            game.play(move)
    assert games[0].key() == games[1].key() != games[2].key()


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
        (board(score=1001), "from 0 to 1000"),
        (board(score=-1), "from 0 to 1000"),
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
