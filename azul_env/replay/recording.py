"""Making a replay of a game that was played."""

from collections.abc import Iterable, Sequence
from typing import SupportsIndex

from azul_env.replay.replay import Replay, Round
from azul_env.rules.game import Game, states_of
from azul_env.rules.move import Move
from azul_env.rules.position import write_factories
from azul_env.rules.setting import FACTORY_SIZE
from azul_env.support.errors import AzulError, quote


def record_game(
    start: Game,
    moves: Iterable[Move | str | SupportsIndex],
    *,
    players: Sequence[str] | None = None,
    forfeit: int | None = None,
    deal: bool = True,
) -> Replay:
    """The replay of `moves` from `start`, which must deal as the game did. It is not changed.

    With `deal=False`, a round that the last move opens is left with empty factories.
    """
    game = start.copy()
    position = None if _is_opening(game) else game.to_dict()
    factories = _factories(game) if position is None else None
    rounds: list[Round] = []
    played: list[Move] = []
    listed = list(moves)
    for count, move in enumerate(listed, 1):
        number, action = game.round, game.to_action(move)
        game.play(action, deal=deal or count < len(listed))
        played.append(game.to_move(action))
        if game.round != number or game.is_over:
            rounds.append(Round(factories, tuple(played), game.scores))
            factories, played = _factories(game), []
    if not game.is_over or not rounds:
        rounds.append(Round(factories, tuple(played), None))
    return Replay(
        players=checked_names(players, game.num_players),
        wall=game.wall,
        rounds=tuple(rounds),
        scores=game.scores,
        winners=game.winners,
        first_player=start.current_player,
        max_rounds=game.max_rounds,
        forfeit=forfeit,
        position=position,
    )


def checked_names(players: object, seats: int) -> tuple[str, ...]:
    if players is None:
        return tuple(f"player_{seat}" for seat in range(seats))
    names = tuple(players) if isinstance(players, list | tuple) else ()
    if len(names) != seats or not all(isinstance(name, str) for name in names):
        raise AzulError(f"players must be a list of {seats} names, not {quote(players)}.")
    return names


def _factories(game: Game) -> tuple[str, ...]:
    return tuple(write_factories(states_of(game)[0]))


def _is_opening(game: Game) -> bool:
    """Whether the first deal and the first player tell all about this position."""
    factories = _factories(game)
    if any(len(tiles) != FACTORY_SIZE for tiles in factories):
        return False
    opening = Game(game.num_players, game.wall, first_player=game.current_player, deals=[factories])
    return opening.to_dict() == game.to_dict()
