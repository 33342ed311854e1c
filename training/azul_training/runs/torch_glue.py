"""What both learners ask of torch: its threads, stored weights, and tables of facts."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats, local_floats, local_ints
from azul_env.compiled.vectors import LANES, add_scaled, copy_vector
from azul_env.encoding.facts import NOTHING, PLACES
from azul_env.networks.checkpoint import Tensors
from azul_env.networks.layers import MARGIN_UNIT, MOST_MARGIN
from azul_env.networks.policies import one_blas_thread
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


def read_afterstates(network: Any, facts: NDArray[np.int16], margins: Tensor) -> Tensor:
    """The outputs of `search/layers.py`, for facts and margins by position and seat."""
    boards = sum_rows(network.facts, facts.reshape(-1, PLACES)).relu()
    weights = network.boards.flatten(0, 1)
    hidden = torch.addmm(network.biases[0], boards.view(len(facts), len(weights)), weights)
    margins = margins.clamp(-MOST_MARGIN, MOST_MARGIN) / MARGIN_UNIT
    hidden = hidden.addmm_(margins, network.margins).relu_()
    for layer in range(len(network.deeper)):
        hidden = torch.addmm(network.biases[layer + 1], hidden, network.deeper[layer]).relu_()
    return hidden @ network.output


def sum_rows(table: Tensor, facts: NDArray[np.int16]) -> Tensor:
    """For each list of facts, the sum of its rows but NOTHING. The width is a multiple of LANES.

    This is torch's `embedding_bag`, whose backward pass is many times slower on a CPU.
    """
    if table.is_cpu:
        return _SumOfRows.apply(table, np.ascontiguousarray(facts))
    rows = torch.as_tensor(facts, dtype=torch.int64, device=table.device)
    return torch.nn.functional.embedding_bag(rows, table, mode="sum", padding_idx=NOTHING)


class _SumOfRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, facts: NDArray[np.int16]) -> Tensor:
        context.facts, context.shape = facts, table.shape
        sums = torch.zeros(len(facts), table.shape[1])
        _add_rows(facts, _in_blocks(table), _in_blocks(sums), True)
        return sums

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        table = torch.zeros(context.shape)
        _add_rows(context.facts, _in_blocks(table), _in_blocks(gradients[0]), False)
        return table, None


def _in_blocks(matrix: Tensor) -> Floats:
    return matrix.detach().contiguous().numpy().reshape(-1, matrix.shape[1] // LANES, LANES)


@kernel
def _add_rows(facts: NDArray[np.int16], table: Floats, sums: Floats, into_sums: bool) -> None:
    rows, total, one = local_ints(PLACES), local_floats(LANES), np.float32(1)
    for board in range(len(facts)):
        count = 0
        for fact in facts[board]:  # without a branch, which could not be predicted
            rows[count] = fact
            count += fact != NOTHING
        for block in range(table.shape[1]):
            copy_vector(total, sums[board, block], LANES)
            if into_sums:
                for index in range(count):
                    add_scaled(total, table[np.uint32(rows[index]), block], one, LANES)
                copy_vector(sums[board, block], total, LANES)
            else:
                for index in range(count):
                    add_scaled(table[np.uint32(rows[index]), block], total, one, LANES)
