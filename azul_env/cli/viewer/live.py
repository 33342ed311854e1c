"""A game being played by agents and people, with its record."""

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace

from azul_env.agents.protocol import BatchAgent
from azul_env.agents.specs import batch_agent
from azul_env.cli.viewer.terminal import encodable
from azul_env.render.narrator import Narrator
from azul_env.render.scene import Scene
from azul_env.replay.reading import read_position_file
from azul_env.replay.recording import record_game
from azul_env.replay.replay import Deals, Replay, deals_of, scripted_start
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError, IllegalMoveError, whole_number


def chosen_seed(seed: int | None) -> int:
    return secrets.randbits(48) if seed is None else whole_number("The seed", seed, 0)


def new_game(players: int | None, wall: str | None, seed: int, position: str | None) -> Game:
    """From the first deal or from a position, which must agree with what else is given."""
    if position is None:
        return Game(2 if players is None else players, wall or "coloured", seed=seed)
    game = read_position_file(position, seed=seed)
    held = Setting(game.num_players, game.wall)
    wanted = Setting.checked(held.num_players if players is None else players, wall or held.wall)
    if wanted != held:
        raise AzulError(f"That is a position for {held}, not for {wanted}.")
    return game


class LiveGame:
    """`specs` has an agent's spec for each seat, or None for a person.

    If it `asks_deals`, each new round waits until `deal` is called.
    """

    def __init__(
        self,
        start: Game,
        names: Sequence[str],
        specs: Sequence[str | None],
        seed: int,
        *,
        allow_code: bool,
        asks_deals: bool = False,
    ) -> None:
        self.asks_deals = asks_deals
        self.names, self.specs, self.seed = list(names), list(specs), seed
        self.setting = Setting(start.num_players, start.wall)
        self._agents: dict[int, BatchAgent] = {}
        for seat, spec in enumerate(specs):
            if spec is not None:
                own_seed = derive_seed(seed, "seat", seat)
                self._agents[seat] = batch_agent(spec, seed=own_seed, allow_code=allow_code)
                self._agents[seat].check(self.setting)
        self.deals: Deals = []  # those that `start` takes from a replay, and not from the seed
        self.restart(start, ())

    @property
    def game(self) -> Game:
        return self._narrator.game

    @property
    def awaits_deal(self) -> bool:
        return self.game.awaits_deal

    @property
    def agent_to_move(self) -> bool:
        waiting = self.game.is_over or self.awaits_deal
        return not waiting and self.game.current_player in self._agents

    @property
    def agent(self) -> BatchAgent:
        """The agent that is to move."""
        return self._agents[self.game.current_player]

    def restart(self, start: Game, moves: Sequence[Move], *, deal: bool = True) -> None:
        """Go to the position that these moves lead to or, with `deal=False`, to before its deal."""
        first = (
            start
            if deal or moves
            else Game(*self.setting, deal=False, first_player=start.current_player)
        )
        narrator = Narrator(first, [encodable(name) for name in self.names])
        scene, turns = narrator.scene(), []
        for move in moves:
            turns.append((narrator.game.current_player, move))
            scene = narrator.play(move, deal=deal or len(turns) < len(moves))[-1]
        self.start, self.turns, self.scene, self._narrator = start, turns, scene, narrator

    def take_up(self, replay: Replay, deals: Deals = ()) -> None:
        """Go on from a replay: with `deals` and the seed if they gave it, or else with its own."""
        for script in (deals, deals_of(replay)):
            seed = derive_seed(self.seed, "round", len(script)) if script else self.seed
            with contextlib.suppress(AzulError):
                start = scripted_start(replay, seed=seed, deals=script)
                if record_game(start, replay.moves).rounds == replay.rounds:
                    break
        self.deals = script
        self.restart(start, replay.moves)

    def go_back(self, number: int) -> None:
        """To the position after so many moves. The deals stay as they were."""
        self.restart(self.start, [move for _, move in self.turns[:number]])

    def play(self, move: Move) -> list[Scene]:
        seat = self.game.current_player
        try:
            scenes = self._narrator.play(move, deal=not self.asks_deals)
        except IllegalMoveError:
            raise
        except AzulError:  # after an undo, other moves have left the lid without the next deal
            self.take_up(self.replay())
            scenes = self._narrator.play(move)
        self.turns.append((seat, move))
        self.scene = scenes[-1]
        return scenes

    def await_deal(self) -> None:
        """Take back the deal that the round has just begun with."""
        self.restart(self.start, [move for _, move in self.turns], deal=False)

    def deal(self, factories: Sequence[str]) -> None:
        replay = self._record()
        deals = [*deals_of(replay)[:-1], factories]
        self.restart(scripted_start(replay, seed=self.seed, deals=deals), replay.moves)
        self.deals = deals

    def agents_scenes(self) -> Iterator[Scene]:
        """Let the agents play until a person is to move or the game ends."""
        while self.agent_to_move:
            yield from self.play(self.agent.act(self.game))

    def replay(self, *, forfeit: int | None = None) -> Replay:
        replay = self._record(forfeit)
        return replace(replay, rounds=replay.rounds[:-1]) if self.awaits_deal else replay

    def _record(self, forfeit: int | None = None) -> Replay:
        played = [move for _, move in self.turns]
        return record_game(
            self.start, played, players=self.names, forfeit=forfeit, deal=not self.awaits_deal
        )
