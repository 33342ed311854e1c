"""From moves to scenes.

The rules play a move and all that follows from it at once. To show the steps between, the
narrator runs the same functions one at a time on a copy of the state.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, SupportsIndex

from azul_env.render import words
from azul_env.render.preview import apply_move
from azul_env.render.scene import MARKER, NO_TILE, Board, Kind, Scene
from azul_env.replay.replay import Replay, scripted_start
from azul_env.rules.board import floor_cost
from azul_env.rules.ending import charge_floor, line_to_place, tile_until_choice
from azul_env.rules.game import Game, states_of
from azul_env.rules.heaps import letters_of
from azul_env.rules.move import Move
from azul_env.rules.position import write_position
from azul_env.rules.setting import CENTRE, COLOUR_NAMES, FLOOR_SLOTS, LINES
from azul_env.rules.state import NOBODY, State
from azul_env.rules.wall import bonuses, full_colours, new_tile_points
from azul_env.support.errors import AzulError

AnyMove = Move | str | SupportsIndex


def scene_of(
    game: Game,
    *,
    start: Game | None = None,
    moves: Sequence[AnyMove] = (),
    names: Sequence[str] | None = None,
    forfeit: int | None = None,
) -> Scene:
    """The table as it stands. If `moves` led to it from `start`, the last is shown and told."""
    narrator, scenes = Narrator(game, names), []
    if start is not None and (last_round := _last_round(start, moves, game)):
        narrator = Narrator(last_round[0], names)
        for move in last_round[1]:
            scenes = narrator.play(move)
    scene = _merged(scenes) if scenes else narrator.scene()
    return scene if forfeit is None else _forfeited(scene, forfeit)


def scenes_so_far(replay: Replay, names: Sequence[str] | None = None) -> list[Scene]:
    """A game that may go on."""
    narrator = Narrator(scripted_start(replay), names or replay.players)
    scenes = [narrator.scene()]
    for move in replay.moves:
        scenes += narrator.play(move)
    if replay.rounds[-1].scores is not None and not replay.winners:
        scenes.pop()  # a deal that the replay does not hold
    return scenes


def scenes_of(replay: Replay, names: Sequence[str] | None = None) -> list[Scene]:
    """A whole replay. If the game did not end, its last scene says why."""
    scenes = scenes_so_far(replay, names)
    if replay.forfeit is not None:
        scenes[-1] = _forfeited(scenes[-1], replay.forfeit)
    elif replay.moves and scenes[-1].kind != Kind.RESULT:
        scenes[-1] = replace(scenes[-1], status=f"{scenes[-1].status} The replay stops here.")
    return scenes


def _forfeited(scene: Scene, seat: int) -> Scene:
    boards = tuple(replace(board, to_move=False) for board in scene.boards)
    return replace(scene, boards=boards, status=f"{boards[seat].name} forfeits the game.")


class Narrator:
    """Plays moves on its own copy of a game, and returns the scenes that each brings."""

    def __init__(self, game: Game, names: Sequence[str] | None = None) -> None:
        self.game = game.copy()
        self.names = words.seat_names(names, game.num_players)
        self.moves_played = 0
        self._begin_round()

    def scene(self) -> Scene:
        """The table now, with no move shown."""
        scene = self._table(self._state())
        if self.game.awaits_deal:
            return replace(scene, status=f"Fill the factories for round {self.game.round}.")
        return self._result(scene) if self.game.is_over else self._awaiting(scene)

    def play(self, move: AnyMove, *, deal: bool = True) -> list[Scene]:
        """The move's scene. One that ends a round adds its scoring, then the deal or the result."""
        action = self.game.to_action(move)
        state, number = self._state(), self.game.round
        self.game.play(action, deal=deal)
        self.moves_played += 1
        scene = self._move(state, self.game.to_move(action))
        if self.game.round == number and not self.game.is_over:
            return [self._awaiting(self._with_fallen_lines(scene, state))]
        scoring = self._scoring(state)
        self._begin_round()
        return [replace(scene, status=f"Round {number} is over."), scoring, self.scene()]

    def _state(self) -> State:
        return states_of(self.game).repeat(1)[0]

    def _begin_round(self) -> None:
        self._round_start = self._state()
        self._floors = [""] * self.game.num_players

    def _table(self, state: State) -> Scene:
        position = write_position(state)
        marker = MARKER if state["marker"] == NOBODY and state["on_table"] else ""
        return Scene(
            round=position["round"],
            grey=bool(state["grey"]),
            factories=tuple(position["factories"]),
            centre=marker + position["centre"],
            bag=letters_of(state["bag"]),
            lid=letters_of(state["lid"]),
            boards=tuple(
                self._board(state, seat, board) for seat, board in enumerate(position["players"])
            ),
            moves_played=self.moves_played,
        )

    def _board(self, state: State, seat: int, board: dict[str, Any]) -> Board:
        """The state does not keep a floor's order, so new tiles go after those already seen."""
        marker = MARKER if state["marker"] == seat and len(board["floor"]) < FLOOR_SLOTS else ""
        arrived = Counter(marker + board["floor"]) - Counter(self._floors[seat])
        self._floors[seat] += "".join(arrived.elements())
        lines, wall = tuple(board["lines"]), tuple(board["wall"])
        return Board(self.names[seat], board["score"], lines, wall, self._floors[seat])

    def _move(self, state: State, move: Move) -> Scene:
        """Apply the move to `state`, and show what it has moved."""
        seat, before = int(state["to_move"]), state.copy()
        floor = self._table(state).boards[seat].floor
        done = apply_move(state, move, self.game.to_action(move))
        table = self._table(state)
        scene = _with_board(
            table,
            seat,
            new_on_line=(move.line or 0, done.fits),
            new_on_floor=len(table.boards[seat].floor) - len(floor),
            new_on_wall=new_tile_points(int(before["wall"][seat]), int(state["wall"][seat])),
        )
        if move.source not in (None, CENTRE):
            scene = replace(scene, taken_from=letters_of(before["sources"][move.source]))
        told = f"{self.names[seat]} {done.words}."
        return replace(scene, kind=Kind.MOVE, move=move, player=seat, source=move.source, told=told)

    def _with_fallen_lines(self, scene: Scene, before: State) -> Scene:
        """On the grey wall, lines may fall between one move and the next."""
        now = self._state()
        if not (fallen := self._fallen(before, now)):
            return scene
        table = self._table(now)
        for seat, board in enumerate(table.boards):
            scene = _with_board(scene, seat, lines=board.lines, floor=board.floor, new_on_floor=0)
        return replace(scene, lid=table.lid, told=f"{scene.told} {fallen}")

    def _fallen(self, before: State, after: State) -> str:
        return " ".join(
            f"{name}'s line {line + 1} has no column, and falls to the floor."
            for seat, name in enumerate(self.names)
            for line in range(LINES)
            if before["line_count"][seat, line] > after["line_count"][seat, line] and after["grey"]
        )

    def _scoring(self, state: State) -> Scene:
        before = state.copy()
        for seat in range(self.game.num_players):
            tile_until_choice(state, seat)
        scene, gains = self._table(state), []
        for seat, name in enumerate(self.names):
            cost = floor_cost(int(state["floor_slots"][seat]))
            charge_floor(state, seat)
            score = int(state["score"][seat])
            gain = score - int(self._round_start["score"][seat])
            placed = new_tile_points(int(self._round_start["wall"][seat]), int(state["wall"][seat]))
            changes = {"score": score, "gain": gain, "new_on_wall": placed, "floor_cost": cost}
            scene = _with_board(scene, seat, **changes)
            is_spared = gain > sum(placed.values()) - cost
            gains.append(f"{name} {gain:+}" + is_spared * " (a score stops at 0)")
        status = f"Round {scene.round} is scored: {', '.join(gains)}."
        return replace(scene, told=self._fallen(before, state), status=status, kind=Kind.SCORING)

    def _awaiting(self, scene: Scene) -> Scene:
        state, seat = self._state(), self.game.current_player
        scene = replace(scene, game=self.game.copy())
        if state["on_table"]:
            scene = _with_board(scene, seat, to_move=True)
            return replace(scene, status=f"{self.names[seat]} to move.")
        row = line_to_place(state, seat)
        choices = frozenset((row, move.column) for move in self.game.legal_moves())
        colour = COLOUR_NAMES[state["line_colour"][seat, row]]
        status = f"{self.names[seat]} to choose a column for {colour} in row {row + 1}."
        return replace(_with_board(scene, seat, to_move=True, choices=choices), status=status)

    def _result(self, scene: Scene) -> Scene:
        state = self._state()
        for seat in range(self.game.num_players):
            earned = bonuses(int(state["wall"][seat]), full_colours(state, seat))
            won = seat in self.game.winners
            scene = _with_board(scene, seat, bonuses=earned, gain=sum(earned), won=won)
        finishers = [b.name for b in scene.boards if any(NO_TILE not in row for row in b.wall)]
        told = words.tell_ending(self.game, finishers)
        status = words.tell_result(self.game, self.names)
        return replace(scene, told=told, status=status, kind=Kind.RESULT, game=self.game.copy())


def _with_board(scene: Scene, seat: int, **changes: Any) -> Scene:
    boards = list(scene.boards)
    boards[seat] = replace(boards[seat], **changes)
    return replace(scene, boards=tuple(boards))


def _merged(scenes: list[Scene]) -> Scene:
    """One picture for a move that ends a round: the table after it, with the round's points."""
    if len(scenes) == 1:
        return scenes[0]
    move, scoring, scene = scenes
    for seat, (scored, board) in enumerate(zip(scoring.boards, scene.boards, strict=True)):
        gain = (scored.gain or 0) + (board.gain or 0)
        points = {"new_on_wall": scored.new_on_wall, "floor_cost": scored.floor_cost, "gain": gain}
        scene = _with_board(scene, seat, **points)
    told = " ".join(filter(None, (move.told, scoring.told, scene.told or scoring.status)))
    return replace(scene, told=told)


def _last_round(
    start: Game, moves: Sequence[AnyMove], end: Game
) -> tuple[Game, Sequence[AnyMove]] | None:
    """The game as the last move's round began, and the moves since. None if they miss `end`."""
    game, began, skipped = start.copy(), start, 0
    try:
        for index, move in enumerate(moves):
            if game.round != began.round:
                began, skipped = game.copy(), index
            game.play(move)
    except AzulError:
        return None
    return (began, moves[skipped:]) if game.to_dict() == end.to_dict() else None
