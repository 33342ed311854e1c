"""The viewer: one game on the screen, moved through with keys."""

import contextlib
import queue
import sys
import time
from collections.abc import Callable

from azul_env.cli.flags import FASTEST, SLOWEST
from azul_env.cli.viewer.browsing import FileBrowser, GameScenes
from azul_env.cli.viewer.terminal import (
    Screen,
    current_ink,
    fitted,
    print_scene,
    say,
    terminal_size,
)
from azul_env.render.ink import ACCENT, BAD, FAINT
from azul_env.render.layout import width_of, wrapped
from azul_env.render.scene import Kind, Scene
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable
from azul_env.support.signals import ending_with

_POLL = 0.2  # seconds between looks at the terminal's size
_QUIT = ("q", "Q", "escape", "c-d")
_HELP = """\
Keys

  right, left    l, h    one move forward, back
  down, up       j, k    one round forward, back
  home, end      g, G    first, last
  space                  play, pause
  +, -                   faster, slower
  n, p                   next, previous game in the file
  a                      analysis on, off
  m                      next marked mistake
  s                      whose mistakes: each seat's in turn, then everyone's
  t                      the position as one line of text
  ?                      this help
  q                      quit

Tiles: B blue, Y yellow, R red, K black, W white; 1 is the first-player marker.
<R> has just been placed, and r marks an empty place.

Press any key."""


class Viewer:
    """A `browser` leads to a file's other games. A live game plays itself, and leaves at its end.

    With a `seat`, the key for the next mistake keeps to that player's.
    """

    def __init__(
        self,
        shown: GameScenes,
        speed: float,
        browser: FileBrowser | None = None,
        seat: int | None = None,
    ) -> None:
        self._shown, self._speed, self._browser, self._seat = shown, speed, browser, seat
        self._is_live = shown.replay is None
        self._index, self._playing = 0, self._is_live
        self._helping, self._shows_text, self._notice = False, False, ""
        self._stepped_at = time.monotonic()
        actions: dict[tuple[str, ...], Callable[[], None]] = {
            ("right", "l", "enter", "c-j"): lambda: self._go(self._index + 1),
            ("left", "h", "backspace"): lambda: self._go(self._index - 1),
            ("down", "j", "pagedown"): lambda: self._run_to(Kind.TURN, +1),
            ("up", "k", "pageup"): lambda: self._run_to(Kind.TURN, -1),
            ("home", "g"): lambda: self._go(0),
            ("end", "G"): lambda: self._run_to(Kind.SUMMARY, +1),
            (" ",): self._play_or_pause,
            ("+", "="): lambda: self._change_speed(2),
            ("-", "_"): lambda: self._change_speed(0.5),
            ("n",): lambda: self._change_game(+1),
            ("p",): lambda: self._change_game(-1),
            ("a",): self._switch_analysis,
            ("m",): self._next_mistake,
            ("s",): self._next_seat,
            ("t",): self._switch_text,
        }
        self._actions = {key: action for keys, action in actions.items() for key in keys}
        self._screen = Screen([*self._actions, *_QUIT, "?"])

    def run(self, index: int = 0) -> None:
        """Show the game until the user leaves, and keep the last scene on the normal screen."""
        self._index = index
        self._shown.has(index)  # takes the scenes up to it
        self._screen.take()
        with ending_with(self._screen.give_back):
            while self._tick():
                pass
        print_scene(self._scene)
        if self._shows_text:
            say(self._position_text())  # in one piece, to be copied

    @property
    def _scene(self) -> Scene:
        return self._shown.scenes[self._index]

    def _tick(self) -> bool:
        """Draw, then take one key or one step. False to leave."""
        self._draw()
        running = self._playing and not self._helping
        due = self._stepped_at + self._scene.beats / self._speed
        wait = min(_POLL, max(0, due - time.monotonic())) if running else _POLL
        with contextlib.suppress(queue.Empty):
            return self._press(self._screen.pressed.get(timeout=wait))
        if running and time.monotonic() >= due:
            self._stepped_at = time.monotonic()
            self._playing = self._shown.has(self._index + 1)
            self._index += self._playing
        ended = self._scene.kind == (Kind.SUMMARY if self._shown.review else Kind.RESULT)
        if running and ended:
            self._playing = False
        return not (running and ended and self._is_live)

    def _press(self, key: str) -> bool:
        self._notice = ""
        if self._helping or key == "?":
            self._helping = not self._helping
        elif key in _QUIT:
            return False
        elif key in self._actions:
            self._actions[key]()
        return True

    def _go(self, index: int) -> None:
        self._playing = False
        if self._shown.has(index):
            self._index = index

    def _run_to(self, kind: Kind, step: int) -> None:
        """To the next, or the last, scene of a kind. Where there is none, to that end."""
        self._playing = False
        while self._shown.has(self._index + step):
            self._index += step
            if self._scene.kind == kind:
                break

    def _play_or_pause(self) -> None:
        self._playing, self._stepped_at = not self._playing, time.monotonic()
        if self._playing and not self._shown.has(self._index + 1):
            self._index = 0

    def _change_speed(self, factor: float) -> None:
        self._speed = min(max(self._speed * factor, SLOWEST), FASTEST)

    def _change_game(self, step: int) -> None:
        browser = self._browser
        if browser is None or browser.number + step < 1:
            self._notice = "This is the first game." if browser else "This is the only game."
            return
        if self._open(browser, browser.number + step):
            self._index = 0

    def _switch_analysis(self) -> None:
        if (browser := self._browser) is None:
            self._notice = self._is_live * "To analyse this game, use --save, and then azul replay."
            return
        browser.analysing, moves_played = not browser.analysing, self._scene.moves_played
        if self._open(browser, browser.number):
            self._index = self._shown.index_of_move(moves_played)
        browser.analysing = self._shown.review is not None

    def _open(self, browser: FileBrowser, number: int) -> bool:
        def tell(done: int, total: int) -> None:
            self._notice = f"Analysing move {done + 1} of {total}..."
            self._draw()

        try:
            self._shown, self._notice = browser.open(number, tell), ""
        except AzulError as error:
            self._notice = printable(error)
        return not self._notice

    def _next_mistake(self) -> None:
        review = self._shown.review
        if review is None:
            self._notice = "Press a to analyse first."
            return
        self._shown.has(sys.maxsize)  # takes every scene
        places = [
            place
            for place, scene in enumerate(self._shown.scenes)
            if scene.kind == Kind.MISTAKE and self._seat in (None, scene.mover)
        ]
        if places:
            self._go(next((place for place in places if place > self._index), places[0]))
        else:
            self._notice = f"No mistake of {self._whose()} is marked."

    def _next_seat(self) -> None:
        seat = 0 if self._seat is None else self._seat + 1
        self._seat = seat if seat < len(self._scene.boards) else None
        self._notice = f"m goes to the mistakes of {self._whose()}."

    def _whose(self) -> str:
        names = {seat: board.name for seat, board in enumerate(self._scene.boards)}
        return "any player" if self._seat is None else names.get(self._seat, f"seat {self._seat}")

    def _switch_text(self) -> None:
        self._shows_text = not self._shows_text

    def _position_text(self) -> str:
        game = self._scene.game
        return game.to_text() if game else "There is no position while a round is scored."

    def _draw(self) -> None:
        (width, height), ink = terminal_size(), current_ink()
        if self._helping:
            lines = _HELP.splitlines()[:height]
        else:
            below = wrapped(self._position_text(), width) if self._shows_text else []
            below += [ink.styled(line, BAD) for line in wrapped(self._notice, width)]
            reserve = 1 if self._shown.review is None else 5
            lines = fitted(self._scene, [*below, self._footer(width)], reserve)
        lines[-1:-1] = [""] * (height - len(lines))
        self._screen.draw(lines[-height:])

    def _footer(self, width: int) -> str:
        ink, replay = current_ink(), self._shown.replay
        move = f"move {self._scene.moves_played}"
        parts = [
            self._browser.place if self._browser else "live" if self._is_live else "review",
            f"{move}/{len(replay.moves)}" if replay else move,
            f"{'playing' if self._playing else 'paused'} {self._speed:.4g}/s",
        ]
        state = ink.styled("  ".join(parts), ACCENT)
        keys = f"arrows step  space {'pause' if self._playing else 'play'}  ? help  q quit"
        if width_of(state) + len(keys) + 2 >= width:
            keys = "? help"
        gap = max(2, min(width, 80) - 1 - width_of(state) - len(keys))
        return state + " " * gap + ink.styled(keys, FAINT)
