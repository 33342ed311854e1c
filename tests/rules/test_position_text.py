import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import azul_env
from azul_env import Game
from azul_env.support.errors import AzulError
from tests.playing import in_every_setting, positions
from tests.replaying import SAMPLE, sample_records

STORED = (SAMPLE.parents[1] / "positions" / "version-1.txt").read_text().strip()


def test_the_stored_line_still_reads_and_is_written():
    position = sample_records()[2]["position"]
    assert Game.from_text(STORED).to_dict() == position
    assert Game.from_dict(position).to_text() == STORED


@in_every_setting
@pytest.mark.filterwarnings("error::UserWarning")
def test_every_position_comes_back(setting):
    for game in positions(setting, 1, first_player=1):
        assert Game.from_text(game.to_text()).to_dict() == game.to_dict()


@pytest.mark.parametrize(
    "typed",
    [
        "bbyr kk|12 b//rr .X/X kk|0 - - 1|ROUND=3 LID=wbb",
        " BBYR / - KK |\n 12 B/-/RR .Y.../W..../..... KK | - - - 1 | lid = BBW round=3",
    ],
)
def test_a_position_is_easy_to_type(typed):
    assert Game.from_text(typed).to_text() == STORED


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("BBYR//// KKWW | 0 | 0 - - 1", "BBYR KKWW | 0 | 0 - - 1"),
        ("BBYR/ KKWW | 0 | 0", "BBYR KKWW | 0 | 0"),
        ("BBYR | 3 /YY /x | 0 R/ x/ KK", "BBYR | 3 -/YY -/x | 0 R/- x/- KK"),
        ("BBYR | 0 //// //// KK | 0", "BBYR | 0 - - KK | 0"),
        ("BBYR / / KKWW / - / RRYY B | 0 | 0", "BBYR/-/KKWW/-/RRYY B | 0 | 0"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_slash_with_a_space_on_one_side_joins_no_fields(typed, meant):
    assert Game.from_text(typed).to_dict() == Game.from_text(meant).to_dict()


def test_a_list_with_a_space_after_each_slash_is_read_with_a_warning():
    with pytest.warns(UserWarning, match="The table is read as 'BBYR/KKWW/RRYY B'"):
        game = Game.from_text("BBYR/ KKWW/ RRYY B | 0 | 0")
    assert game.to_dict()["factories"] == ["BBYR", "KKWW", "YYRR", "", ""]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("BBYR", "is not a position"),
        (None, "is not a position"),
        ("BBYR | 0 | round=2", "number of players"),
        ("BBYR KKWW RRRR | 0 | 0", "The table has 3 fields"),
        ("B/B/B/B/B/B | 0 | 0", "6 factories, but room for 5"),
        ("BBYR | B/RR | 0", "score must be a whole number"),
        ("BBYR | 0 - x | 0 | wall=grey", "each tile needs its colour"),
        ("BBYR | 0 - Y | 0", "another colour's"),
        ("BBYR | 0 - xxxxxx | 0", "must be 5 letters or dots"),
        ("BBYR 1 | 0 - - 1 | 0", "marker, 1, in 2 places"),
        ("BBYR | 0 | 0 | tomove=1", "Did you mean 'to_move'"),
        ("BBYR | 0 | 0 | round=1 round=2", "round twice"),
        ("BBYR | 0 | 0 round=2", "key of a position: '0'"),
    ],
)
def test_a_slip_gets_its_reason(typed, message):
    with pytest.raises(AzulError, match=message):
        Game.from_text(typed)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, len(STORED)), st.integers(0, 3), st.text("BxK19-./|= ²ß", max_size=3))
@pytest.mark.filterwarnings("ignore:The position has no 'lid'", "ignore:.* is read as")
def test_a_damaged_line_is_read_or_refused(place, cut, added):
    with contextlib.suppress(AzulError):
        game = Game.from_text(STORED[:place] + added + STORED[place + cut :])
        assert Game.from_text(game.to_text()).to_dict() == game.to_dict()


def test_an_env_starts_from_text_on_its_own_wall():
    env = azul_env.env(wall="grey")
    env.reset(options={"position": "BBYR | 3 - R | 0"})
    assert env.unwrapped.game.to_text() == Game.from_text("BBYR | 3 - R | 0 | wall=grey").to_text()
