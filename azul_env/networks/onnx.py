"""A network in an ONNX file, from any library. It runs on onnxruntime, without torch."""

import importlib.util
from pathlib import Path

import numpy as np

from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask, observation_size
from azul_env.networks.policies import ObservationActor
from azul_env.rules.setting import SETTINGS
from azul_env.support.errors import AzulError, quote

_NUMPY_NAMES = {"float": "float32", "double": "float64"}  # where they are not ONNX's


def require_onnx_extra() -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise AzulError(
            "ONNX files need the onnx extra. In a clone of azul-env, install it with: "
            'pip install ".[onnx]"'
        )


def read_onnx(path: Path) -> bytes:
    """The model, with any weights that lie in a file beside it."""
    require_onnx_extra()
    import onnx

    try:
        return onnx.load(path, "protobuf").SerializeToString()
    except OSError:
        raise
    except Exception as error:
        raise AzulError(f"{quote(str(path))} cannot be read as ONNX: {error}") from None


class OnnxNetwork(ObservationActor):
    """It takes the observations and, if it has two inputs, the masks. It gives logits first."""

    def __init__(self, model: bytes, name: str) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # it raises its errors too
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise AzulError(f"{quote(name)} cannot be run as ONNX: {error}") from None
        self._name, self._inputs = name, self._session.get_inputs()
        shapes = [each.shape for each in self._inputs]
        for setting in SETTINGS:
            sizes = [[observation_size(setting)], [setting.num_actions]]
            if [shape[1:] for shape in shapes] in (sizes, sizes[:1]):
                self.setting = setting
                return
        raise AzulError(
            f"{quote(name)} has inputs of the shapes {shapes}. They must be the observations, "
            "(games, size), and then perhaps the masks, (games, actions), of a setting of Azul."
        )

    def logits(self, observations: Floats, masks: Mask) -> Floats:
        games = self._inputs[0].shape[0]
        if not isinstance(games, int):
            return self._run(observations, masks)
        # It was exported for one size of batch, so the last batch is filled up with repeats.
        batches = np.resize(np.arange(len(masks)), (-(-len(masks) // games), games))
        logits = [self._run(observations[rows], masks[rows]) for rows in batches]
        return np.concatenate(logits)[: len(masks)]

    def _run(self, observations: Floats, masks: Mask) -> Floats:
        try:
            feed = {}
            arrays: list[np.ndarray] = [observations, masks]
            for each, array in zip(self._inputs, arrays, strict=False):
                kind = each.type.removeprefix("tensor(").removesuffix(")")
                feed[each.name] = array.astype(_NUMPY_NAMES.get(kind, kind))
            logits = self._session.run(None, feed)[0]
        except Exception as error:
            raise AzulError(f"{quote(self._name)} failed: {error}") from None
        if np.shape(logits) != masks.shape:
            raise AzulError(
                f"The first output of {quote(self._name)} must be logits of the shape "
                f"{masks.shape}, but has the shape {np.shape(logits)}."
            )
        return logits
