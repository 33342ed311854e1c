"""Keeping an object's arrays fit for compiled code."""

from typing import Any

import numpy as np


class HoldsBuffers:
    """Its arrays go to kernels. Ray unpickles arrays as read-only, so this copies those."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            is_array = isinstance(value, np.ndarray)
            setattr(self, name, np.require(value, None, ["W", "A"]) if is_array else value)
