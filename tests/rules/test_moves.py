import dataclasses

import numpy as np
import pytest

from azul_env import Game, IllegalMoveError, Move

DRAFTING = {
    "factories": ["BBYR", "", "", "", ""],
    "players": [
        {"lines": ["B", "Y", "", "", ""], "wall": [*["....."] * 2, "..B..", *["....."] * 2]},
        {},
    ],
}
CHOOSING = {
    "wall": "grey",
    "players": [{"lines": ["B", "", "", "", ""], "wall": ["Y....", ".B...", *["....."] * 3]}, {}],
}


@pytest.mark.parametrize(
    ("notation", "move", "action"),
    [
        ("CB1", Move(0, 0, 0), 0),
        ("3R2", Move(3, 2, 1), 103),
        ("CKF", Move(0, 3, 5), 23),
        ("5WF", Move(5, 4, 5), 179),
        ("@1", Move(column=0), 180),
        ("@5", Move(column=4), 184),
    ],
)
def test_notation_and_numbering(notation, move, action):
    assert str(move) == notation
    assert Move.parse(notation) == Move.parse(f" {' '.join(notation.lower())}\n") == move
    assert Game(2, "grey").to_action(move) == action


@pytest.mark.parametrize("text", ["", "3R", "0B1", "3X2", "3R6", "@0", "@6", "3R2 1", "３R2", None])
def test_malformed_notation_is_explained(text):
    with pytest.raises(ValueError, match=r"is not a move.*as in 3R2"):
        Move.parse(text)


@pytest.mark.parametrize(
    "fields", [(), (1, 2), (10, 0, 0), (0, 5, 0), (0, 0, 6), (0, 0, 0, 0), (1.0, 0, 0), (-1, 0, 0)]
)
def test_a_move_checks_its_fields(fields):
    with pytest.raises(ValueError, match="A move"):
        Move(*fields)


def test_a_move_is_an_immutable_value():
    move = Move.parse("@2")
    assert (move.source, move.colour, move.line, move.column) == (None, None, None, 1)
    assert {move: 1}[Move(column=np.int8(1))] == 1
    assert eval(repr(move)) == move
    with pytest.raises(dataclasses.FrozenInstanceError):
        move.column = 3


@pytest.mark.parametrize("move", [Move(1, 1, 1), "1y2", 37, np.int64(37), np.array(37)])
def test_play_takes_a_move_a_notation_or_an_action(move):
    game = Game.from_dict(DRAFTING)
    game.play(move)
    assert game.to_dict()["players"][0]["lines"][1] == "YY"


@pytest.mark.parametrize(
    ("position", "move", "reason"),
    [
        (DRAFTING, "6B1", "there are only 5 factories"),
        (DRAFTING, "2B1", "factory 2 is empty"),
        (DRAFTING, "CBF", "the centre is empty"),
        (DRAFTING, "1KF", "factory 1 has no black tile"),
        (DRAFTING, "1B1", "line 1 is full"),
        (DRAFTING, "1B2", "line 2 holds yellow"),
        (DRAFTING, "1B3", "wall row 3 already has blue"),
        (DRAFTING, "@1", "only on the grey wall"),
        ({**DRAFTING, "wall": "grey"}, "@1", "there are still tiles to draft"),
        (CHOOSING, "1B2", "line 1 needs a column"),
        (CHOOSING, "@1", "row 1 already has a tile in column 1"),
        (CHOOSING, "@2", "column 2 already has blue"),
        ({"end_reason": "round_limit", "players": [{}, {}]}, "1B1", "the game is over"),
        (DRAFTING, "pass", "is not a move"),
        *[(DRAFTING, action, "from 0 to 179") for action in (-1, 180, 2**70, 37.0, True, None)],
    ],
)
def test_a_refusal_says_why(position, move, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        Game.from_dict(position).play(move)
