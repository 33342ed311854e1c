"""The films in a replay file."""

from azul_env.cli.viewer.analysis import Analysis, load_judge
from azul_env.cli.viewer.film import Film
from azul_env.replay.shelf import Shelf
from azul_env.rules.setting import Setting


class Library:
    """`judge` is a spec, or None for the strongest agent. It speaks while `analysing` is set."""

    def __init__(self, shelf: Shelf, judge: str | None, analysing: bool, allow_code: bool) -> None:
        self.shelf, self.analysing = shelf, analysing
        self._judge, self._allow_code = judge, allow_code
        self.number = 0

    def open(self, number: int) -> Film:
        film = Film.of(self.shelf.get(number))
        if self.analysing:
            self.analyse(film)
        self.number = number
        return film

    def analyse(self, film: Film) -> None:
        assert film.replay is not None
        setting = Setting(len(film.replay.players), film.replay.wall)
        judge = load_judge(self._judge, setting, allow_code=self._allow_code)
        film.analysis = Analysis(judge, film.replay)

    @property
    def place(self) -> str:
        return f"game {self.number}" + (f"/{self.shelf.total}" if self.shelf.total else "")
