"""The viewer: one game on the screen, moved through with keys."""

import contextlib
import queue
import time
from collections.abc import Callable, Iterator

from azul_env.cli.flags import FASTEST, SLOWEST
from azul_env.cli.viewer.browsing import FileBrowser, GameScenes
from azul_env.cli.viewer.terminal import Screen, current_ink, fitted, print_scene, terminal_size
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
  m                      next of the costliest mistakes
  ?                      this help
  q                      quit

Tiles: B blue, Y yellow, R red, K black, W white; 1 is the first-player marker.
<R> has just been placed, and r marks an empty place.

Press any key."""


class Viewer:
    """With a `browser` it shows a file. Without, it plays a live game and leaves at its end."""

    def __init__(self, shown: GameScenes, speed: float, browser: FileBrowser | None = None) -> None:
        self._shown, self._speed, self._browser = shown, speed, browser
        self._index, self._playing = 0, browser is None
        self._helping, self._notice = False, ""
        self._stepped_at = time.monotonic()
        actions: dict[tuple[str, ...], Callable[[], None]] = {
            ("right", "l", "enter", "c-j"): lambda: self._go(self._index + 1),
            ("left", "h", "backspace"): lambda: self._go(self._index - 1),
            ("down", "j", "pagedown"): lambda: self._run_to(Kind.TURN, +1),
            ("up", "k", "pageup"): lambda: self._run_to(Kind.TURN, -1),
            ("home", "g"): lambda: self._go(0),
            ("end", "G"): lambda: self._run_to(Kind.RESULT, +1),
            (" ",): self._play_or_pause,
            ("+", "="): lambda: self._change_speed(2),
            ("-", "_"): lambda: self._change_speed(0.5),
            ("n",): lambda: self._change_game(+1),
            ("p",): lambda: self._change_game(-1),
            ("a",): self._switch_analysis,
            ("m",): self._next_mistake,
        }
        self._actions = {key: action for keys, action in actions.items() for key in keys}
        self._screen = Screen([*self._actions, *_QUIT, "?"])

    def run(self, index: int = 0) -> None:
        """Show the game until the user leaves, and keep the last scene on the normal screen."""
        self._index = index
        self._screen.take()
        with ending_with(self._screen.give_back):
            while self._tick():
                pass
        print_scene(self._scene, self._shown.notes(self._index))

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
        is_result = self._scene.kind == Kind.RESULT
        if running and is_result:
            self._playing = False
        return not (running and is_result and self._browser is None)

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
        with self._working("Analysing..." if browser.analysing else ""):
            self._shown, self._index = browser.open(browser.number + step), 0

    def _switch_analysis(self) -> None:
        if (browser := self._browser) is None:
            self._notice = "To analyse this game, use --save, and then azul replay."
            return
        if browser.analysing:
            self._shown.analysis = None
        else:
            with self._working("Analysing..."):
                browser.analyse(self._shown)
        browser.analysing = self._shown.analysis is not None

    def _next_mistake(self) -> None:
        analysis = self._shown.analysis
        if analysis is None or not analysis.mistakes:
            self._notice = "No mistake is marked." if analysis else "Press a to analyse first."
            return
        places = sorted(map(self._shown.index_of_move, analysis.mistakes))
        self._go(next((place for place in places if place > self._index), places[0]))

    @contextlib.contextmanager
    def _working(self, meanwhile: str) -> Iterator[None]:
        self._notice = meanwhile
        self._draw()
        try:
            yield
            self._notice = ""
        except AzulError as error:
            self._notice = printable(error)

    def _draw(self) -> None:
        (width, height), ink = terminal_size(), current_ink()
        if self._helping:
            lines = _HELP.splitlines()[:height]
        else:
            notes = self._shown.notes(self._index)
            notes += [ink.styled(line, BAD) for line in wrapped(self._notice, width)]
            reserve = 1 if self._shown.analysis is None else 4
            lines = fitted(self._scene, [*notes, self._footer(width)], reserve)
        lines[-1:-1] = [""] * (height - len(lines))
        self._screen.draw(lines[-height:])

    def _footer(self, width: int) -> str:
        ink, replay = current_ink(), self._shown.replay
        move = f"move {self._scene.moves_played}"
        parts = [
            self._browser.place if self._browser else "live",
            f"{move}/{len(replay.moves)}" if replay else move,
            f"{'playing' if self._playing else 'paused'} {self._speed:.4g}/s",
        ]
        state = ink.styled("  ".join(parts), ACCENT)
        keys = f"arrows step  space {'pause' if self._playing else 'play'}  ? help  q quit"
        if width_of(state) + len(keys) + 2 >= width:
            keys = "? help"
        gap = max(2, min(width, 80) - 1 - width_of(state) - len(keys))
        return state + " " * gap + ink.styled(keys, FAINT)
