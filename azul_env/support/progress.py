"""How long work shows itself on standard error: a bar in a terminal, and elsewhere lines."""

import contextlib

from rich import progress
from rich.console import Console
from rich.table import Column

from azul_env.support.printing import printable


class Progress(progress.Progress):
    """It shows the share done and the time left or, if `counting`, the count and the time spent."""

    def __init__(
        self, total: int | None, done: int, shown: bool, *, counting: bool = False
    ) -> None:
        console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        console.width -= 3  # room for the ^C that a terminal echoes, which strands the bar
        self.has_bar = shown and console.is_interactive
        super().__init__(
            progress.BarColumn(bar_width=14),
            progress.MofNCompleteColumn() if counting else progress.TaskProgressColumn(),
            progress.TimeElapsedColumn() if counting else progress.TimeRemainingColumn(True),
            progress.TextColumn(
                "{task.description}",
                markup=False,
                table_column=Column(ratio=1, no_wrap=True, overflow="crop"),
            ),
            console=console,
            expand=True,
            transient=True,
            redirect_stdout=False,
            disable=not self.has_bar,
        )
        self._task = self.add_task("starting", total=total, completed=done)

    def stop(self) -> None:
        if self.has_bar:  # some versions of rich print a blank line
            with contextlib.suppress(OSError):  # the terminal may have gone
                super().stop()

    def advance_to(self, done: int, status: str) -> None:
        self.update(self._task, completed=done, description=printable(status))

    def say(self, line: str) -> None:
        with contextlib.suppress(OSError):
            self.console.print(printable(line), soft_wrap=True, emoji=False)
