"""A user's stable-baselines3 callbacks, to which a whole run looks like one call of `learn`."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import configure

from azul_env.support.errors import AzulError, quote


def as_callback(given: Any) -> BaseCallback | None:
    if given is None or isinstance(given, BaseCallback):
        return given
    if isinstance(given, list | tuple):
        return CallbackList([each for each in map(as_callback, given) if each is not None])
    if isinstance(given, type) or not callable(given):
        raise AzulError(
            "callback must be an instance of stable-baselines3's BaseCallback, a function of "
            f"locals and globals, or a list of those, not {quote(given)}."
        )
    return ConvertCallback(given)


class RunCallback(BaseCallback):
    """Passes each update's events on to the user's callback. A stop request ends the rollout."""

    def __init__(self, callback: BaseCallback | None, carry_on: Callable[[], bool]) -> None:
        super().__init__()
        self.is_users, self._callback = callback is not None, callback or CallbackList([])
        self._carry_on = carry_on

    @contextlib.contextmanager
    def around(self, model: BaseAlgorithm, steps: int, folder: Path) -> Iterator["RunCallback"]:
        if self.is_users:
            model.set_logger(configure(str(folder / "tensorboard" / "callback"), ["tensorboard"]))
        self.init_callback(model)
        with contextlib.closing(model.logger):
            self._callback.init_callback(model)
            self._callback.on_training_start({"self": model, "total_timesteps": steps}, {})
            yield self
            self._callback.on_training_end()
            model.logger.dump(model.num_timesteps)

    def record_scores(self, scores: Mapping[str, float]) -> None:
        """They stay in the logger's `name_to_value` until the next rollout has ended."""
        for name, score in scores.items():
            self.logger.record(f"eval/{name}", score)

    def update_child_locals(self, locals_: dict[str, Any]) -> None:
        self._callback.update_locals(locals_)

    def _on_rollout_start(self) -> None:
        self._callback.on_rollout_start()

    def _on_step(self) -> bool:
        return bool(self._callback.on_step()) and self._carry_on()

    def _on_rollout_end(self) -> None:
        self._callback.on_rollout_end()
        self.logger.dump(self.model.num_timesteps)
