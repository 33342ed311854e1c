"""What both learners ask of torch: its threads, and weights into and out of checkpoints."""

import contextlib
from collections.abc import Iterator

import torch

from azul_env.agents.checkpoint import Tensors
from azul_env.agents.networks import one_blas_thread
from azul_env.support.errors import AzulError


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


def tensors_of(module: torch.nn.Module) -> Tensors:
    return {
        name: value.detach().cpu().numpy().copy() for name, value in module.state_dict().items()
    }


def load_tensors(module: torch.nn.Module, tensors: Tensors) -> None:
    try:
        module.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise AzulError(f"The stored weights do not fit the network. {cause}") from None
