"""`Replay`: one recorded game. It holds the deals, so it needs no random generator."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.encoding.observation import action_mask, observe
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS

FORMAT = "azul-replay"
VERSION = 1
Deals = Sequence[Sequence[str]]


class Round(NamedTuple):
    factories: tuple[str, ...] | None  # None if the game began here, from a position
    moves: tuple[Move, ...]
    scores: tuple[int, ...] | None  # None if the round is unfinished


class Step(NamedTuple):
    """One decision: the position, and what the mover did in it."""

    game: Game
    player: int
    move: Move
    action: int

    @property
    def observation(self) -> NDArray[np.float32]:
        return observe(self.game)

    @property
    def action_mask(self) -> NDArray[np.int8]:
        return action_mask(self.game)


@dataclass(frozen=True, kw_only=True, repr=False)
class Replay:
    """A recorded game, finished or not. `read_replays` gives them."""

    players: tuple[str, ...]
    wall: str
    rounds: tuple[Round, ...]
    scores: tuple[int, ...]  # where the recording stops
    winners: tuple[int, ...]  # empty if the game is unfinished
    first_player: int = 0
    max_rounds: int = DEFAULT_MAX_ROUNDS
    forfeit: int | None = None
    position: dict[str, Any] | None = field(default=None, hash=False)

    @property
    def moves(self) -> list[Move]:
        return [move for each in self.rounds for move in each.moves]

    def positions(self) -> Iterator[Game]:
        """The game before each move, and after the last. None knows the deals to come."""
        game = scripted_start(self)
        yield game.copy(seed=0)
        for number, move in enumerate(self.moves, 1):
            game.play(move)
            yield game.copy(seed=number)

    def steps(self) -> Iterator[Step]:
        """Each move with its position, observation and mask, as imitation learning needs them."""
        for move, game in zip(self.moves, self.positions(), strict=False):
            yield Step(game, game.current_player, move, game.to_action(move))

    def to_dict(self) -> dict[str, Any]:
        """The game as plain JSON: one line of a replay file."""
        return _given(
            format=FORMAT,
            version=VERSION,
            wall=self.wall,
            players=list(self.players),
            first_player=self.first_player,
            max_rounds=None if self.max_rounds == DEFAULT_MAX_ROUNDS else self.max_rounds,
            position=copy.deepcopy(self.position),
            rounds=[_round_to_dict(each) for each in self.rounds],
            winners=list(self.winners) or None,
            forfeit=self.forfeit,
        )

    def __repr__(self) -> str:
        return f"<Replay: {self.players}, {len(self.moves)} moves, scores {self.scores}>"

    def _repr_html_(self) -> str:
        from azul_env.render.display import replay_html

        return replay_html(self)


def scripted_start(replay: Replay, *, seed: int = 0, deals: Deals | None = None) -> Game:
    """The game before its first move. It deals as recorded, or `deals`, and then from `seed`."""
    deals = deals_of(replay) if deals is None else deals
    options: dict[str, Any] = {"seed": seed, "deals": deals, "max_rounds": replay.max_rounds}
    if replay.position is not None:
        return Game.from_dict(replay.position, **options)
    return Game(len(replay.players), replay.wall, first_player=replay.first_player, **options)


def deals_of(replay: Replay) -> Deals:
    return [list(each.factories) for each in replay.rounds if each.factories is not None]


def _round_to_dict(played: Round) -> dict[str, Any]:
    factories, _, scores = (None if each is None else list(each) for each in played)
    return _given(factories=factories, moves=list(map(str, played.moves)), scores=scores)


def _given(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
