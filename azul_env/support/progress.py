"""How long work shows itself on standard error: a bar in a terminal, and elsewhere lines."""

from typing import Any, Self

from rich import progress
from rich.console import Console
from rich.table import Column

from azul_env.support.printing import printable


class Progress:
    """It shows the share done and the time left or, if `counting`, the count and the time spent."""

    def __init__(self, total: int, done: int, shown: bool, *, counting: bool = False) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._console.width -= 3  # room for the ^C that a terminal echoes, which strands the bar
        self.has_bar = shown and self._console.is_interactive
        self._bar = progress.Progress(
            progress.BarColumn(bar_width=14),
            progress.MofNCompleteColumn() if counting else progress.TaskProgressColumn(),
            progress.TimeElapsedColumn() if counting else progress.TimeRemainingColumn(True),
            progress.TextColumn(
                "{task.description}",
                markup=False,
                table_column=Column(ratio=1, no_wrap=True, overflow="crop"),
            ),
            console=self._console,
            expand=True,
            transient=True,
            redirect_stdout=False,
            disable=not self.has_bar,
        )
        self._task = self._bar.add_task("starting", total=total, completed=done)

    def __enter__(self) -> Self:
        self._bar.__enter__()
        return self

    def __exit__(self, *raised: Any) -> None:
        if self.has_bar:
            self._bar.__exit__(*raised)

    def advance_to(self, done: int, status: str) -> None:
        self._bar.update(self._task, completed=done, description=printable(status))

    def say(self, line: str) -> None:
        self._console.print(printable(line), soft_wrap=True, emoji=False)
