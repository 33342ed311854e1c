"""A program that speaks the protocol, as an agent: `cmd:./engine --depth 3`."""

import contextlib
import os
import shlex
import shutil
import sysconfig
import weakref
from collections.abc import Iterator
from pathlib import Path

from azul_env.agents.engines import VERSION
from azul_env.agents.engines.connection import Connection, read_values
from azul_env.agents.protocol import Actions, AgentError, BatchAgent, Rows, Streams
from azul_env.rules.game import Game, game_view
from azul_env.rules.move import Move
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import Setting
from azul_env.rules.state import States
from azul_env.support.child import Child
from azul_env.support.errors import AzulError, quote
from azul_env.support.printing import printable

_MOST_IDLE = 32  # processes that wait for another game, of all engines together
_MOST_ECHOED = 1 << 16  # bytes of an engine's standard error
_all_idle: "weakref.WeakValueDictionary[int, Connection]" = weakref.WeakValueDictionary()


class Engine(BatchAgent):
    """It starts a process for each game that is played at once, and keeps those for later games.

    `choose` and `analyse` know nothing of earlier moves, so each position is a new game there.
    """

    slow = True
    title: str | None = None  # the name that it gives itself
    settings = ""  # those that it plays, such as "2-coloured 3-coloured"; if empty, all
    failure: str | None = None  # why it cannot start

    def __init__(self, spec: str, folder: Path, seed: int | None = None) -> None:
        super().__init__(seed)
        self.name = self._spec = spec
        self._folder, self._echo = folder, _Echo(spec)
        self._idle: list[Connection] = []

    def meet(self) -> None:
        """Start it for the first time, and learn what it says of itself."""
        connection, said = self._start()
        self.title, self.settings = said.get("name"), said.get("settings", "")
        self.analysis = said["values"] if said.get("values") in ("points", "probability") else None
        self._keep(connection)

    def check(self, setting: Setting) -> None:
        if self.settings and f"{setting.num_players}-{setting.wall}" not in self.settings.split():
            raise AzulError(f"{self.name} plays {quote(self.settings)}, and not {setting}.")

    def weights_hash(self, setting: Setting) -> str | None:
        return self.title

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        for row in rows.tolist():
            game = game_view(states[row : row + 1])
            seat = game.current_player
            streams[row, seat] = seed = derive_seed(int(streams[row, seat]))
            try:
                with self.playing(game, seat, seed) as connection:
                    actions[row] = game.to_action(connection.ask(game, ())[0])
            except AgentError as error:
                error.row = row
                raise

    def analyse(self, game: Game) -> dict[Move, float]:
        self._playable(game)
        seat = game.current_player
        with self.playing(game, seat, derive_seed(int(self._streams[0, seat]))) as connection:
            return read_values(connection.ask(game, (), analyse=True)[1], game)

    @contextlib.contextmanager
    def playing(self, game: Game, seat: int, seed: int) -> Iterator[Connection]:
        """A process that is ready for this game, and plays no other until the block ends."""
        if not (connection := self._reuse(game, seat, seed)):
            connection, _ = self._start()
            connection.new_game(game, seat, seed)
        try:
            yield connection
        finally:
            self._keep(connection)

    def stop(self) -> None:
        """End the processes that wait. Another game starts a new one."""
        while self._idle:
            self._idle.pop().child.stop()

    def _reuse(self, game: Game, seat: int, seed: int) -> Connection | None:
        """One that has failed since its last game is not at fault in this one."""
        with contextlib.suppress(IndexError, AgentError):
            connection = self._idle.pop()
            _all_idle.pop(id(connection), None)
            if connection.child.is_ours:
                connection.new_game(game, seat, seed)
                return connection
        return None

    def _keep(self, connection: Connection) -> None:
        if connection.child.is_ours:
            _all_idle[id(connection)] = connection
            self._idle.append(connection)
            if len(_all_idle) > _MOST_IDLE:
                _all_idle.pop(next(iter(_all_idle))).child.stop()

    def _start(self) -> tuple[Connection, dict[str, str]]:
        if self.failure:
            raise AgentError(self.failure, kind="load")
        try:
            connection = Connection(self.name, self._launch())
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise AgentError(f"{self.name} cannot be started: {reason}.", kind="load") from None
        said = connection.shake_hands()
        if (version := said.get("version", str(VERSION))) != str(VERSION):
            message = f"{self.name} speaks version {quote(version)} of the protocol, not {VERSION}."
            raise AgentError(message, kind="load")
        return connection, said

    def _launch(self) -> Child:
        line = self._spec.partition(":")[2]
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
        if not words:
            raise ValueError("write a command after the colon, as in cmd:./engine")
        program = os.path.expanduser(words[0])  # noqa: PTH111  (this never raises)
        if not shutil.which(program):  # such as `azul`, in an environment that is not activated
            program = shutil.which(program, path=sysconfig.get_path("scripts")) or program
        return self._run([program, *words[1:]])

    def _run(self, command: list[str]) -> Child:
        """In the folder where it was loaded, which another node of a cluster may lack."""
        return Child(command, self._folder if self._folder.is_dir() else None, self._echo.write)


class _Echo:
    """Passes on an engine's standard error, up to a limit."""

    def __init__(self, name: str) -> None:
        self._room = _MOST_ECHOED
        self._notice = f"\n{printable(name)} prints too much. The rest is not shown.\n".encode()

    def write(self, data: bytes) -> None:
        if self._room > 0:
            shown, self._room = data[: self._room], self._room - len(data)
            with contextlib.suppress(OSError):
                os.write(2, shown if self._room > 0 else shown + self._notice)
