"""The modules beside a user's file, kept apart from those of the same name in other folders.

Python has one `helper` for the whole process, but ann/bot.py and bo/bot.py may each bring one.
So while a folder's code runs, its modules hold their names, and any others are set aside.
"""

import contextlib
import importlib.util
import inspect
import sys
import threading
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_OURS = {"azul_env", "azul_training", "__main__"}
_users_folders: set[Path | None] = set()
_set_aside: dict[tuple[Path | None, str], dict[str, ModuleType]] = {}  # by folder and name
_swapping = threading.Lock()


class Neighbours:
    """A folder's modules and packages. One with the name of a library never replaces that."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        _users_folders.update((folder, Path.cwd(), Path(sys.path[0]).resolve()))
        if str(folder) not in sys.path:  # for code that runs outside `in_use`, such as a thread's
            sys.path.append(str(folder))
        names = {inspect.getmodulename(each) or each.name for each in folder.glob("*")}
        self._names = {name for name in names - _OURS if name.isidentifier() and _is_free(name)}

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        holders = self.claim_names()
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name, folder in holders.items():
                _give(name, folder)

    def claim_names(self) -> dict[str, Path | None]:
        """Returns the folder that held each name."""
        return {name: _give(name, self.folder) for name in self._names if name in sys.modules}

    def sources(self) -> list[Path]:
        """The folder's .py files and packages, and any other subfolder that has been imported."""
        files = {self.folder / f"{name}.py" for name in self._names}
        with self.in_use():
            for name in self._names:
                if name in sys.modules or (self.folder / name / "__init__.py").is_file():
                    files.update((self.folder / name).rglob("*.py"))
        return sorted(filter(Path.is_file, files))

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        """Python's hook for finding a module."""
        found = PathFinder.find_spec(name, [str(self.folder)]) if name in self._names else None
        if found and found.submodule_search_locations:  # or a bare folder merges with namesakes
            found.submodule_search_locations = list(found.submodule_search_locations)
        return found


def _is_free(name: str) -> bool:
    """Whether no library has this name."""
    with contextlib.suppress(ValueError):  # a module that a program made by hand
        found = importlib.util.find_spec(name)
        return found is None or _folder_of(found) in _users_folders
    return False


def _folder_of(found: ModuleSpec | None) -> Path | None:
    place = found and next(iter(found.submodule_search_locations or ()), found.origin)
    return Path(place).parent if place else None


def _give(name: str, folder: Path | None) -> Path | None:
    """Let this folder's module have the name, with its submodules. Returns the last holder."""
    with _swapping:
        holder = _folder_of(getattr(sys.modules.get(name), "__spec__", None))
        if holder != folder:
            family = [each for each in list(sys.modules) if f"{each}.".startswith(f"{name}.")]
            _set_aside[holder, name] = {each: sys.modules.pop(each) for each in family}
            sys.modules.update(_set_aside.pop((folder, name), {}))
        return holder
