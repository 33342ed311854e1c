"""Stopping before a deal, and dealing it tile by tile."""

import pickle
import random

import numpy as np
import pytest

from azul_env import Game, IllegalMoveError, playouts
from azul_env.support.errors import AzulError
from tests.playing import in_every_setting, positions, tidy_move
from tests.rules.test_deals import BAG_NEARLY_EMPTY, DEAL


def awaiting(position):
    """The position after its last tile, a white one in the centre, goes to the floor."""
    game = Game.from_dict(position, seed=0)
    game.play("CWF", deal=False)
    return game


@in_every_setting
def test_stopping_before_each_deal_changes_nothing(setting):
    game, rng = Game(*setting, seed=4, deal=False), random.Random(4)
    deals = 0
    for expected in positions(setting, 4):
        if game.awaits_deal:
            assert (game.legal_moves(), game.is_over, game.round) == ([], False, expected.round)
            by_tile = game.copy()
            for letter in "".join(expected.to_dict()["factories"]):
                if not by_tile.tile_probs()["BYRKW".index(letter)]:
                    break  # the lid is poured in this factory, so the order of its tiles matters
                by_tile.deal_tile(letter)
            else:
                assert by_tile.key() == expected.key()
            game.deal()
            deals += 1
        assert game.key() == expected.key()
        if not game.is_over:
            game.play(tidy_move(game, rng), deal=False)
    assert deals == game.round
    assert not game.awaits_deal


def test_the_odds_are_the_bags_and_then_the_lids():
    game = awaiting(BAG_NEARLY_EMPTY)
    assert game.tile_probs() == (0.5, 0.5, 0, 0, 0)
    game.deal_tile("y")
    assert game.tile_probs() == (1, 0, 0, 0, 0)
    with pytest.raises(AzulError, match="the bag has no red tile"):
        game.deal_tile(2)
    game.deal_tile(np.int8(0))
    assert game.tile_probs() == (19 / 98, 19 / 98, 20 / 98, 20 / 98, 20 / 98)
    for _ in range(18):
        assert game.awaits_deal
        game.deal_tile("W")
    assert game.to_dict()["factories"] == ["BYWW", "WWWW", "WWWW", "WWWW", "WWWW"]
    assert (game.awaits_deal, game.current_player, len(game.legal_moves())) == (False, 0, 42)


def test_a_deal_ends_when_bag_and_lid_run_out():
    lines = [["", "B", "BB", "BBB", "BBBB"], ["", "Y", "YY", "YYY", "YYYY"]] * 2
    wall = ["..RKW", "W..RK", "KW..R", "RKW..", ".RKW."]
    boards = [{"lines": each, "wall": wall} for each in lines]
    boards[0]["lines"] = ["", "", "BB", "BBB", "BBBB"]
    game = Game.from_dict({"awaits_deal": True, "players": boards})
    assert game.tile_probs() == (1, 0, 0, 0, 0)
    drawn = game.copy()
    game.deal_tile("B")
    drawn.deal()
    assert game.to_dict()["factories"] == ["B"] + [""] * 8
    assert (game.key(), game.awaits_deal) == (drawn.key(), False)


def test_a_given_deal_is_checked_and_takes_a_scripted_ones_place():
    other = DEAL[::-1]
    for fill in (
        lambda game: game.deal(other),
        lambda game: list(map(game.deal_tile, "".join(other))),
    ):
        game, rng = Game(deals=[["BYRK"] * 5, DEAL], deal=False), random.Random(0)
        fill(game)
        assert game.to_dict()["factories"] == other
        while not game.awaits_deal:
            game.play(tidy_move(game, rng), deal=False)
        before = game.key()
        with pytest.raises(AzulError, match="factory 5 cannot get BBBB"):
            game.deal(["BBBB"] * 5)
        assert game.key() == before
        game.deal()
        assert game.to_dict()["factories"] == DEAL


def test_a_deal_that_is_begun_is_finished_at_random():
    game = Game(seed=0, deals=[DEAL], deal=False)
    for letter in "KKKKK":
        game.deal_tile(letter)
    with pytest.raises(AzulError, match="Some tiles of this deal are out"):
        game.deal(DEAL)
    with pytest.raises(IllegalMoveError, match="1K1 is not allowed: the game awaits a deal"):
        game.play("1K1")
    assert game.legal_moves() == []
    assert playouts(game, 2, seed=0).shape == (2, 2)
    game.deal()
    first, second, *others = game.to_dict()["factories"]
    assert (first, "K" in second, len("".join([second, *others]))) == ("KKKK", True, 16)


def test_nothing_is_dealt_unless_a_deal_is_due():
    game = Game(seed=0)
    for call in (game.deal, game.tile_probs, lambda: game.deal_tile(0)):
        with pytest.raises(AzulError, match="No deal is due"):
            call()
    with pytest.raises(AzulError, match="deal must be True or False"):
        game.play(game.legal_moves()[0], deal=DEAL)
    with pytest.raises(AzulError, match="deal must be True or False"):
        Game(deal=[DEAL])


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_game_that_awaits_a_deal_is_stored_and_drawn():
    game = awaiting(BAG_NEARLY_EMPTY)
    for letter in "BYRKWW":
        game.deal_tile(letter)
        copies = Game.from_text(game.to_text()), pickle.loads(pickle.dumps(game))
        assert [each.key() for each in copies] == [game.key()] * 2
    assert game.to_text().startswith("BYRK/WW/-/-/- - | 0 ")
    assert "awaits_deal=True" in game.to_text()
    assert "Fill the factories for round 2." in str(game)
    assert "awaiting a deal" in repr(game)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("- B | 0 | 0", "the centre has tiles"),
        ("- | 0 | 0 B", "a line is full"),
        ("- | 0 - - 1 | 0", "a floor has tiles or the marker"),
        ("BBBB/YYYY/RRRR/KKKK/WWWW | 0 | 0", "the factories are full"),
        ("BBB/Y | 0 | 0", "not filled in order"),
        ("-/YYYY | 0 | 0", "not filled in order"),
        ("BBBB/Y/R | 0 | 0", "not filled in order"),
    ],
)
def test_a_position_that_cannot_await_a_deal_is_refused(text, problem):
    with pytest.raises(AzulError, match=problem):
        Game.from_text(f"{text} | awaits_deal=true")
