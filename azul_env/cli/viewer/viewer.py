"""The viewer: one film on the screen, moved through with keys."""

import time
from collections.abc import Callable

from azul_env.cli.viewer.film import Film
from azul_env.cli.viewer.library import Library
from azul_env.cli.viewer.output import current_ink, fitted, print_scene, terminal_size
from azul_env.cli.viewer.screen import Screen
from azul_env.cli.viewer.viewer_flags import FASTEST, SLOWEST
from azul_env.render.ink import ACCENT, BAD, FAINT, clipped, width_of, wrapped
from azul_env.render.scene import Kind
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable

_POLL = 0.2  # seconds between looks at the terminal's size
_QUIT = ("q", "Q", "\x1b", "\x04")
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
    """With a `library` it shows a file. Without, it plays a live game and leaves at its end."""

    def __init__(self, film: Film, speed: float, library: Library | None = None) -> None:
        self._film, self._speed, self._library = film, speed, library
        self._index, self._playing = 0, library is None
        self._helping, self._notice = False, ""
        self._screen = Screen()
        self._shown_at = time.monotonic()
        actions: dict[tuple[str, ...], Callable[[], None]] = {
            ("right", "l", "\n", "\r"): lambda: self._go(self._index + 1),
            ("left", "h", "\x7f"): lambda: self._go(self._index - 1),
            ("down", "j"): lambda: self._run_to_round(+1),
            ("up", "k"): lambda: self._run_to_round(-1),
            ("home", "g"): lambda: self._go(0),
            ("end", "G"): self._run_to_end,
            (" ",): self._play_or_pause,
            ("+", "="): lambda: self._change_speed(2),
            ("-", "_"): lambda: self._change_speed(0.5),
            ("n",): lambda: self._change_game(+1),
            ("p",): lambda: self._change_game(-1),
            ("a",): self._switch_analysis,
            ("m",): self._next_mistake,
        }
        self._actions = {key: action for keys, action in actions.items() for key in keys}

    def run(self, index: int = 0) -> None:
        """Show the film until the user leaves, and keep the last scene on the normal screen."""
        self._index = index
        with self._screen:
            while self._tick():
                pass
        print_scene(self._film.scenes[self._index], self._film.notes(self._index))

    def _tick(self) -> bool:
        """Draw, then take one key or one step. False to leave."""
        self._draw()
        running = self._playing and not self._helping
        due = self._shown_at + self._film.scenes[self._index].beats / self._speed
        key = self._screen.key(min(_POLL, max(0, due - time.monotonic())) if running else _POLL)
        if key is not None:
            return self._press(key)
        if running and time.monotonic() >= due:
            self._shown_at = time.monotonic()
            self._playing = self._film.has(self._index + 1)
            self._index += self._playing
        is_result = self._film.scenes[self._index].kind == Kind.RESULT
        if running and is_result:
            self._playing = False
        return not (running and is_result and self._library is None)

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
        if self._film.has(index):
            self._index = index

    def _run_to_round(self, step: int) -> None:
        """To the next, or the last, deal. Where there is none, to that end of the film."""
        self._playing = False
        while self._film.has(self._index + step):
            self._index += step
            if self._film.scenes[self._index].kind == Kind.TURN:
                break

    def _run_to_end(self) -> None:
        self._playing = False
        while self._film.has(self._index + 1):
            self._index += 1

    def _play_or_pause(self) -> None:
        self._playing, self._shown_at = not self._playing, time.monotonic()
        if self._playing and not self._film.has(self._index + 1):
            self._index = 0

    def _change_speed(self, factor: float) -> None:
        self._speed = min(max(self._speed * factor, SLOWEST), FASTEST)

    def _change_game(self, step: int) -> None:
        library = self._library
        if library is None or library.number + step < 1:
            self._notice = "This is the first game." if library else "This is the only game."
            return

        def change() -> None:
            self._film, self._index = library.open(library.number + step), 0

        self._try(change, "Analysing..." if library.analysing else "")

    def _switch_analysis(self) -> None:
        if (library := self._library) is None:
            self._notice = "To analyse this game, use --save, and then azul replay."
            return
        if library.analysing:
            self._film.analysis = None
        else:
            self._try(lambda: library.analyse(self._film), "Analysing...")
        library.analysing = self._film.analysis is not None

    def _next_mistake(self) -> None:
        analysis = self._film.analysis
        if analysis is None or not analysis.mistakes:
            self._notice = "No mistake is marked." if analysis else "Press a to analyse first."
            return
        places = sorted(map(self._film.index_of_move, analysis.mistakes))
        self._go(next((place for place in places if place > self._index), places[0]))

    def _try(self, work: Callable[[], None], meanwhile: str) -> None:
        self._notice = meanwhile
        self._draw()
        try:
            work()
            self._notice = ""
        except AzulError as error:
            self._notice = printable(error)

    def _draw(self) -> None:
        (width, height), ink = terminal_size(), current_ink()
        if self._helping:
            lines = [clipped(line, width) for line in _HELP.splitlines()[:height]]
        else:
            notes = self._film.notes(self._index)
            notes += [ink.styled(line, BAD) for line in wrapped(self._notice, width)]
            reserve = 1 if self._film.analysis is None else 4
            lines = fitted(self._film.scenes[self._index], [*notes, self._footer(width)], reserve)
        lines[-1:-1] = [""] * (height - len(lines))
        self._screen.draw(lines[-height:])

    def _footer(self, width: int) -> str:
        ink, replay = current_ink(), self._film.replay
        move = f"move {self._film.scenes[self._index].moves_played}"
        parts = [
            self._library.place if self._library else "live",
            f"{move}/{len(replay.moves)}" if replay else move,
            f"{'playing' if self._playing else 'paused'} {self._speed:.4g}/s",
        ]
        state = ink.styled("  ".join(parts), ACCENT)
        keys = f"arrows step  space {'pause' if self._playing else 'play'}  ? help  q quit"
        if width_of(state) + len(keys) + 2 >= width:
            keys = "? help"
        gap = max(2, min(width, 80) - 1 - width_of(state) - len(keys))
        return state + " " * gap + ink.styled(keys, FAINT)
