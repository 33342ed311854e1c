"""A network's table of facts: the sum of the rows that a board selects."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats, Ints, local_floats, local_ints
from azul_env.compiled.vectors import LANES, add_scaled, copy_vector
from azul_env.encoding.facts import NOTHING, PLACES


def sum_rows(table: Tensor, facts: Tensor) -> Tensor:
    """For each list of facts, the sum of its rows but NOTHING: (lists, places) to (lists, width).

    This is torch's `embedding_bag`, whose backward pass is many times slower on a CPU.
    """
    fits_the_kernel = table.is_cpu and table.dtype == torch.float32 and table.shape[1] % LANES == 0
    if fits_the_kernel and facts.dtype == torch.int32 and facts.shape[1] <= PLACES:
        return _SumOfRows.apply(table, facts.contiguous().numpy())
    return torch.nn.functional.embedding_bag(facts, table, mode="sum", padding_idx=NOTHING)


class _SumOfRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, facts: Ints) -> Tensor:
        if facts.view(np.uint32).max(initial=0) >= len(table):
            raise IndexError(f"A fact is not one of the table's {len(table)} rows.")
        context.facts, context.shape = facts, table.shape
        sums = table.new_zeros(len(facts), table.shape[1])
        _add_rows(facts, _in_blocks(table), _in_blocks(sums), True)
        return sums

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        table = gradients[0].new_zeros(context.shape)
        _add_rows(context.facts, _in_blocks(table), _in_blocks(gradients[0]), False)
        return table, None


def _in_blocks(matrix: Tensor) -> Floats:
    return matrix.detach().contiguous().numpy().reshape(-1, matrix.shape[1] // LANES, LANES)


@kernel
def _add_rows(facts: Ints, table: Floats, sums: Floats, into_sums: bool) -> None:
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
