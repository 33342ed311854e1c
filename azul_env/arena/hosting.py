"""A user's Python bot in a process of its own, where a hang or a crash is only its own.

This module is also that process's program. Its first line of input is the bot, pickled.
"""

import contextlib
import pickle
import sys
from typing import Any, TextIO

import cloudpickle

from azul_env.agents.engines.engine import Engine
from azul_env.agents.engines.server import serve
from azul_env.agents.protocol import BatchAgent
from azul_env.rules.setting import Setting
from azul_env.support.child import Child
from azul_env.support.errors import AzulError


class HostedBot(Engine):
    parcel = ""

    def hold(self, entrant: Any) -> None:
        """Take anything that unpickles as an entrant."""
        self.parcel = pickle.dumps((sys.path, cloudpickle.dumps(entrant))).hex()

    def weights_hash(self, setting: Setting) -> None:
        return None

    def _launch(self) -> Child:
        child = self._run([sys.executable, "-P", "-m", __name__])
        child.write(self.parcel)
        return child


def _unpack(requests: TextIO) -> BatchAgent:
    path, entrant = pickle.loads(bytes.fromhex(requests.readline()))
    sys.path += [each for each in path if each not in sys.path]
    return pickle.loads(entrant).agent


if __name__ == "__main__":
    with contextlib.suppress(AzulError):  # the host has been told
        serve(_unpack)
