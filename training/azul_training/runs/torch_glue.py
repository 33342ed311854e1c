"""What both learners ask of torch: its threads, its devices and stored weights."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from azul_env.networks.checkpoint import Tensors
from azul_env.networks.policies import one_blas_thread
from azul_env.support.errors import AzulError, quote


class DivergenceError(AzulError):
    """A logit, a loss or a gradient is not finite."""


def refuse_broken_steps(optimizer: torch.optim.Optimizer) -> None:
    """From now on, a gradient whose square is not finite raises before it can spoil the weights."""

    def check(*_: Any) -> None:
        weights = (each for group in optimizer.param_groups for each in group["params"])
        norms = [each.grad.norm() for each in weights if each.grad is not None]
        if not torch.stack(norms).isfinite().all():
            raise DivergenceError("The loss stopped being finite. Try a lower learning_rate.")

    optimizer.register_step_pre_hook(check)


@contextlib.contextmanager
def using_threads(threads: int) -> Iterator[None]:
    """NumPy gets one thread: its idle ones would spin against torch's."""
    before = torch.get_num_threads()
    with one_blas_thread():
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def checked_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise AzulError(f"The device {quote(name)} cannot be used here: {cause}") from None


def as_tensor(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Also for a field of an array of records, whose strides torch cannot follow."""
    return torch.from_numpy(np.array(array, order="C")).to(device)


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """A copy. NumPy has no bfloat16, and float32 holds it exactly."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True).copy()


def tensors_of(module: torch.nn.Module) -> Tensors:
    return {name: as_array(value) for name, value in module.state_dict().items()}


def load_tensors(module: torch.nn.Module, tensors: Tensors) -> None:
    try:
        module.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise AzulError(f"The stored weights do not fit the network. {cause}") from None
