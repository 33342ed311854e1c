"""`azul play` in a terminal: draw the table, read a line, answer it."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from azul_env.cli.play.session import Session
from azul_env.cli.viewer import terminal
from azul_env.cli.viewer.browsing import GameScenes
from azul_env.cli.viewer.terminal import current_ink, encodable, print_scene, say, terminal_size
from azul_env.cli.viewer.viewer import Viewer
from azul_env.render.ink import BAD, FAINT
from azul_env.render.layout import wrapped
from azul_env.render.preview import preview
from azul_env.render.scene import Kind, Scene
from azul_env.render.text import note_lines
from azul_env.review.analysis import review_of, reviewed_scenes
from azul_env.rules.move import Move
from azul_env.rules.setting import COLOUR_LETTERS
from azul_env.support.errors import AzulError, quote, suggest
from azul_env.support.printing import printable
from azul_env.support.signals import ending_with

_LONGEST_LINE = 4096  # characters
_COMMANDS = ("moves", "hint", "undo", "position", "save", "help", "quit")
_OTHER_NAMES = {"m": "moves", "u": "undo", "s": "save", "?": "help", "q": "quit", "exit": "quit"}
_HELP = """\
A move is a source, a colour and a line. Case and spaces do not matter.

  source   1-9 a factory, C the centre
  colour   B blue, Y yellow, R red, K black, W white
  line     1-5 a pattern line, F the floor

  3R2      take the red tiles from factory 3 to line 2
  CKF      take the black tiles from the centre to the floor
  @4       on the grey wall, put the tile in column 4

When the table is empty, each full line moves one tile to the wall, where it
scores for the runs that it joins, and the floor costs points. The game ends
after a wall row is finished. Rows add 2, columns 7 and whole colours 10.

  moves        list the legal moves
  hint [MOVE]  ask a strong agent for its move, or what it thinks of yours
  undo         take back your last move, or the deal that you typed
  position     show the position as one line of text
  save [FILE]  save the game
  quit         save and leave, as Ctrl-C and Ctrl-D do
"""


class Conversation:
    def __init__(self, session: Session, speed: float) -> None:
        self._session, self._live, self._speed = session, session.live, speed
        self._on_screen = terminal.is_interactive()
        self._input = terminal.line_editor() if self._on_screen else input
        self._recent: list[str] = []  # what was told since a person last moved
        self._answer: list[str] = []
        self._typed_ahead = ""
        self._printed: Scene | None = None

    def run(self) -> None:
        """Play until the user leaves. However that happens, the game is saved."""
        if self._on_screen:
            print("\n" * terminal_size().lines, end="")  # scroll away what we would draw over
        with ending_with(self._keep), contextlib.suppress(EOFError):
            self._show([self._live.scene] if self._live.agent_to_move else [])
            self._converse()

    def _converse(self) -> None:
        while True:
            self._show(self._live.agents_scenes())
            word, _, rest = (line := self._ask()).partition(" ")
            command = _OTHER_NAMES.get(word.lower(), word.lower())
            if command == "quit" or (not line and self._live.game.is_over):
                return
            try:
                self._obey(command, rest.strip(), line)
            except (ValueError, OSError) as error:  # an AzulError, or a path that cannot be
                self._reply(printable(error), BAD)

    def _obey(self, command: str, argument: str, line: str) -> None:
        if command == "help":
            self._help()
        elif command == "undo":
            self._recent = []
            self._reply(self._session.undo())
        elif command == "save":
            path = os.path.expanduser(argument.strip("'\""))  # noqa: PTH111  (this never raises)
            self._reply(self._session.save(Path(path) if path else None))
        elif self._live.awaits_deal:
            self._deal(line)
        elif command == "moves":
            self._reply(self._legal_moves())
        elif command == "hint":
            self._hint(argument)
        elif command == "review":
            self._review()
        elif command == "position":
            text = self._live.game.to_text()
            self._add_answer(wrapped(text, terminal_size().columns) if self._on_screen else [text])
        elif len(line) > 3 and line.isalpha():
            advice = suggest(line, (*_COMMANDS, "review"))
            raise AzulError(f"{quote(line)} is not a move or a command. {advice}")
        elif line:
            scenes = self._live.play(Move.parse(line))
            self._recent = []
            self._show(scenes)

    def _ask(self) -> str:
        if self._typed_ahead:
            line, self._typed_ahead = self._typed_ahead, ""
            return line
        scene, game = self._live.scene, self._live.game
        if self._on_screen:
            told = [each for each in self._recent[-3:] if each != scene.told]
            self._draw(scene, told, self._answer or [current_ink().styled(self._tip(), FAINT)])
        elif scene is not self._printed:
            print_scene(replace(scene, told="") if scene.told in self._recent else scene)
            say(self._tip())
        self._printed, self._answer = scene, []
        mover = "" if game.is_over else scene.boards[game.current_player].name
        return self._read_line("factories> " if self._live.awaits_deal else f"{mover}> ")

    def _tip(self) -> str:
        if self._live.game.is_over:
            return "Type review to see the mistakes, or undo. Press Enter to save and leave."
        if self._live.awaits_deal:
            count = self._live.setting.factories
            return f"Type the {count} factories, as in BBYR KKWW ..., or: undo, save, help, quit."
        moves = self._live.game.legal_moves()
        return f"Type a move, such as {moves[0]}, or: {', '.join(_COMMANDS)}."

    def _show(self, scenes: Iterable[Scene]) -> None:
        """Show each scene for long enough. The one that a person answers is drawn by `_ask`."""
        live = self._live
        for scene in scenes:
            if scene.kind == Kind.MOVE:
                self._recent.append(scene.told)
            if not self._on_screen:
                if scene.kind == Kind.SCORING:
                    print_scene(scene)
                elif scene.kind == Kind.MOVE:
                    say(scene.told)
            elif scene.kind == Kind.SCORING:
                self._draw(scene, self._recent[-1:], [])
                self._typed_ahead = self._typed_ahead or self._read_line("Press Enter to go on. ")
                self._recent = []
            elif scene is not live.scene or live.agent_to_move:
                self._draw(scene, [], [])
                time.sleep(1 / self._speed)

    def _draw(self, scene: Scene, earlier: list[str], below: list[str]) -> None:
        """Tell `earlier` moves too, as many as fit. The last row is left for the prompt."""
        told = "\n".join([*earlier, scene.told])
        lines = terminal.fitted(replace(scene, told=told), [*below, ""], reserve=3)
        terminal.draw_page(lines[-terminal_size().lines :])

    def _reply(self, text: str, style: str = "0") -> None:
        ink = current_ink()
        self._add_answer(
            [ink.styled(each, style) for each in wrapped(text, terminal_size().columns)]
        )

    def _add_answer(self, lines: list[str]) -> None:
        if self._on_screen:
            self._answer += lines
        else:
            say(*lines)

    def _help(self) -> None:
        if self._on_screen:
            terminal.draw_page([_HELP, ""])
            self._typed_ahead = self._read_line("Press Enter to go on. ")
        else:
            say(_HELP)

    def _legal_moves(self) -> str:
        """Drafts of the same tiles share an entry, such as `3R[1245F]`.

        A colour may go to the same lines from any source, so a screen gets `[23C]R[1245F]`.
        """
        targets: dict[str, str] = {}
        for notation in map(str, self._live.game.legal_moves()):
            targets[notation[:-1]] = targets.get(notation[:-1], "") + notation[-1]
        if self._on_screen and "@" not in targets:
            by_colour = {}
            for colour in COLOUR_LETTERS:
                if sources := "".join(tiles[0] for tiles in targets if tiles[1] == colour):
                    by_colour[f"[{sources}]{colour}"] = targets[sources[0] + colour]
            targets = by_colour
        return " ".join(f"{a}[{b}]" for a, b in targets.items()) or "The game is over."

    def _deal(self, line: str) -> None:
        if not line or line.lower() in (*_COMMANDS, *_OTHER_NAMES):
            raise AzulError(self._tip())
        warning, self._recent = self._session.deal(line), []
        self._reply(warning, BAD)

    def _hint(self, typed: str) -> None:
        """The best move or, if one is `typed`, the verdict on it."""
        game, move = self._live.game, Move.parse(typed) if typed else None
        if game.is_over:
            raise AzulError("The game is over.")
        self._wait("Thinking...")
        if move is None:
            hint, *notes = self._session.hint(game)[0]
            self._reply(f"Hint: {hint.text}")
        else:
            notes = list(self._session.judge_move(game, move))
            self._reply(f"{move} {preview(game, move).words}.")
        self._add_answer(note_lines(notes, current_ink(), terminal_size().columns))

    def _review(self) -> None:
        """In the viewer. A pipe gets the mistakes and the summary."""
        if not self._live.game.is_over:
            raise AzulError("The review comes when the game is over. Until then, try: hint 3R2")
        replay = self._live.replay()
        review = review_of(
            replay,
            self._session.judge,
            lambda done, total: self._wait(f"Analysing move {done + 1} of {total}..."),
        )
        scenes = reviewed_scenes(review, [encodable(name) for name in replay.players])
        if self._on_screen:
            Viewer(GameScenes(scenes, replay, review), self._speed).run(len(scenes) - 1)
            return
        for scene in scenes:
            if scene.kind in (Kind.MISTAKE, Kind.SUMMARY):
                print_scene(scene)

    def _wait(self, words: str) -> None:
        if self._on_screen:
            self._draw(self._live.scene, [], [current_ink().styled(words, FAINT)])

    def _keep(self) -> None:
        with contextlib.suppress(OSError):  # the terminal may have gone
            say("")  # ends the prompt's line
        self._session.keep()

    def _read_line(self, prompt: str) -> str:
        if sys.stdin is None or sys.stdin.closed:  # as `exit()` in a user's judge leaves it
            raise EOFError
        try:
            line = self._input(prompt)
        except UnicodeDecodeError:
            return "\N{REPLACEMENT CHARACTER}"
        line = line[:_LONGEST_LINE].strip().lstrip("\N{BYTE ORDER MARK}")
        if not sys.stdin.isatty():
            say(printable(line))  # so that the output reads as a conversation
        return line
