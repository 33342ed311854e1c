"""What a pickle of ours holds: a version, an object's arguments and its arrays.

It holds no private attribute, so a class is free to change them. To change what a class saves, or
the layout of a record, raise `VERSION` and teach azul_env/legacy/pickles.py the old shape.
"""

import pkgutil
from typing import Any

from azul_env.support.errors import AzulError

VERSION = 2

Saved = dict[str, Any]


class Pickled:
    """An object that is pickled, and copied, as `_saved` gives it."""

    __slots__ = ()

    def _saved(self) -> Saved:
        """The keyword arguments of `_restore`."""
        raise NotImplementedError

    def _restore(self, *args: Any, **saved: Any) -> None:
        """Fill a blank object. Arrays must be copied, since Ray unpickles them as read-only."""
        raise NotImplementedError

    def __getstate__(self) -> tuple[int, Saved]:
        return VERSION, self._saved()

    def __setstate__(self, state: Any) -> None:
        if not (isinstance(state, tuple) and isinstance(state[0], int)):  # it has no version
            state = VERSION, pkgutil.resolve_name("azul_env.legacy.pickles:upgrade")(state)
        version, saved = state
        if version > VERSION:
            raise AzulError(
                f"A later release pickled this {type(self).__name__}. Upgrade azul-env."
            )
        self._restore(**saved)
