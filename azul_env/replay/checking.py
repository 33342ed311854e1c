"""From a game's JSON to a `Replay`, by playing it through."""

import dataclasses
import re
from itertools import combinations_with_replacement
from typing import Any

from azul_env.replay.recording import checked_names
from azul_env.replay.replay import FORMAT, VERSION, Replay, Round, scripted_start
from azul_env.rules.game import Game, checked_max_rounds
from azul_env.rules.heaps import letters_of
from azul_env.rules.move import Move
from azul_env.rules.position import read_factories, read_list
from azul_env.rules.setting import (
    COLOUR_LETTERS,
    DEFAULT_MAX_ROUNDS,
    FACTORY_SIZE,
    MOST_ROUNDS,
    Setting,
)
from azul_env.support.errors import AzulError, IllegalMoveError, quote, whole_number

_FULL_FACTORIES = {*map("".join, combinations_with_replacement(COLOUR_LETTERS, FACTORY_SIZE))}
_WITH_SEAT = re.compile(r"\s*[pP]\s*([0-9])\s*(@.*)")  # such as p1@3
_Seats = list[int | None]  # for each move of a round, the seat that it names


class _RoundError(AzulError):
    """An error whose message begins with its round."""


def checked_replay(record: object, name: str) -> Replay:
    """`name`, such as "games.jsonl, game 3", begins each error message."""
    fields = checked_format(record, name)
    try:
        return _play_through(_read(fields), fields)
    except _RoundError as error:
        raise AzulError(f"{name}, {error}") from None
    except AzulError as error:
        raise AzulError(f"{name}: {error}") from None


def checked_format(record: object, name: str) -> dict[str, Any]:
    """The record, if it claims to be a replay of a version that we read."""
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise AzulError(f'{name} is not a replay: it lacks "format": "{FORMAT}".')
    version = whole_number(f"{name}: version", record.get("version"), 1)
    if version > VERSION:
        raise AzulError(
            f"{name} is {FORMAT} version {quote(version)}, but this azul-env reads up to "
            f"version {VERSION}. Upgrade azul-env."
        )
    return record


def read_start(position: Any) -> Game:
    """A position for a replay or a command to start from."""
    if (game := Game.from_dict(position)).awaits_deal:
        raise AzulError("The position awaits a deal. Fill its factories, and drop awaits_deal.")
    return game


def _read(fields: dict[str, Any]) -> Replay:
    """The replay as written, still without its result."""
    players, rounds = fields.get("players"), fields.get("rounds")
    if not isinstance(players, list):
        raise AzulError(f"players must be a list of names, not {quote(players)}.")
    if not isinstance(rounds, list) or not 0 < len(rounds) <= MOST_ROUNDS:
        raise AzulError(f"rounds must be a list of 1 to {MOST_ROUNDS} rounds, not {quote(rounds)}.")
    start = None if fields.get("position") is None else read_start(fields["position"])
    setting = Setting.checked(len(players), fields.get("wall", start.wall if start else "coloured"))
    if start and (shown := Setting(start.num_players, start.wall)) != setting:
        raise AzulError(f"The replay is for {setting}, but its position is for {shown}.")

    last_seat, forfeit = setting.num_players - 1, fields.get("forfeit")
    first_player = whole_number("first_player", fields.get("first_player", 0), 0, last_seat)
    return Replay(
        players=checked_names(players, setting.num_players),
        wall=setting.wall,
        rounds=tuple(
            _read_round(each, number, setting, dealt=not start or number > start.round)
            for number, each in enumerate(rounds, start.round if start else 1)
        ),
        scores=(),
        winners=(),
        first_player=start.current_player if start else first_player,
        max_rounds=checked_max_rounds(fields.get("max_rounds", DEFAULT_MAX_ROUNDS)),
        forfeit=None if forfeit is None else whole_number("forfeit", forfeit, 0, last_seat),
        position=start.to_dict() if start else None,
    )


def _read_round(fields: object, number: int, setting: Setting, *, dealt: bool) -> Round:
    place = f"round {number}"
    try:
        if not isinstance(fields, dict) or not isinstance(fields.get("moves"), list):
            raise AzulError(f"A round must be an object with a list of moves, not {quote(fields)}.")
        factories = _read_deal(fields.get("factories"), setting) if dealt else None
        scores = _read_numbers("scores", fields.get("scores"))
        moves = []
        for count, notation in enumerate(fields["moves"], 1):
            place = f"round {number}, move {count}"
            moves.append(Move.parse(_split_seat(notation, setting.wall)[1]))
    except AzulError as error:
        raise _RoundError(f"{place}: {error}") from None
    return Round(factories, tuple(moves), scores)


def _split_seat(notation: Any, wall: str) -> tuple[int | None, Any]:
    """The seat that a column move names, if any, and the move."""
    found = wall == "grey" and isinstance(notation, str) and _WITH_SEAT.fullmatch(notation)
    return (int(found[1]), found[2]) if found else (None, notation)


def _read_deal(factories: Any, setting: Setting) -> tuple[str, ...]:
    given = read_list("factories", factories, setting.factories)
    if all(isinstance(tiles, str) and tiles in _FULL_FACTORIES for tiles in given):  # as we write
        return tuple(factories)
    return tuple(map(letters_of, read_factories("factories", factories, setting)))


def _read_numbers(name: str, numbers: object) -> tuple[int, ...] | None:
    if numbers is None:
        return None
    if not isinstance(numbers, list) or any(type(each) is not int for each in numbers):
        raise AzulError(f"{name} must be a list of whole numbers, not {quote(numbers)}.")
    return tuple(numbers)


def _play_through(replay: Replay, fields: dict[str, Any]) -> Replay:
    game = scripted_start(replay)
    rounds: list[Round] = []
    for number, written in enumerate(replay.rounds, game.round):
        if rounds and game.is_over:
            raise _RoundError(f"round {number}: The game ended in round {game.round}.")
        if game.round != number:
            raise _RoundError(f"round {game.round}: Its moves stop short, but a round follows.")
        notations = fields["rounds"][len(rounds)]["moves"]
        seats = [_split_seat(each, replay.wall)[0] for each in notations]
        rounds.append(_play_round(game, written, seats))

    written_winners = fields.get("winners")
    winners = _read_numbers("winners", written_winners)
    if winners is not None and tuple(sorted(winners)) != game.winners:
        truth = f"the rules give {list(game.winners)}" if game.is_over else "the game is unfinished"
        raise AzulError(f"The winners are written as {quote(written_winners)}, but {truth}.")
    if replay.forfeit is not None and game.is_over:
        raise AzulError("The game has a forfeit, but was played to its end.")
    return dataclasses.replace(
        replay, rounds=tuple(rounds), scores=game.scores, winners=game.winners
    )


def _play_round(game: Game, written: Round, seats: _Seats) -> Round:
    """Play a round's moves, and return them in the order of play, with any scores."""
    number, waiting, played = game.round, list(range(len(seats))), []
    while waiting:
        index = waiting[0]
        try:
            if game.round != number:
                raise IllegalMoveError(f"{written.moves[index]} comes after the end of the round.")
            if seats[index] is not None:
                index = _movers_column(game, waiting, seats)
            game.play(written.moves[index])
        except IllegalMoveError as error:
            raise _RoundError(f"round {number}, move {index + 1}: {error}") from None
        waiting.remove(index)
        played.append(written.moves[index])
    finished = bool(written.moves) and (game.is_over or game.round != number)
    scores = game.scores if finished else None
    if written.scores not in (None, scores):
        truth = f"the rules give {list(game.scores)}" if finished else "its moves stop short"
        given = quote(list(written.scores or ()))
        raise _RoundError(f"round {number}: The scores are written as {given}, but {truth}.")
    return Round(written.factories, tuple(played), scores)


def _movers_column(game: Game, waiting: list[int], seats: _Seats) -> int:
    """Of the moves that are waiting, the first that names the mover's seat."""
    named = [seats[index] for index in waiting]
    if None in named:
        raise IllegalMoveError("It names its seat, so every later move of the round must too.")
    if game.current_player in named:
        return waiting[named.index(game.current_player)]
    if game.is_over:
        return waiting[0]  # which the rules will refuse
    raise IllegalMoveError(
        f"It is for seat {named[0]}, but seat {game.current_player} still has a move to make, "
        "and the round gives none. Seats count from 0."
    )
