"""The workers of one run. They share out its games, and `torch.distributed` averages the gradients.

Worker 0 is the process that started the run. It alone has the run folder, the matches and the
callbacks, and it decides when the others have taken too long.
"""

import contextlib
import os
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import psutil
import torch
import torch.distributed as dist
from torch import Tensor

from azul_env.parallel.workers import LOOPBACK, WorkerDiedError
from azul_env.support.errors import AzulError

PATIENCE = timedelta(seconds=30)  # of worker 0, at each exchange
_TO_START = timedelta(minutes=10)  # and for the first rollout, which includes compiling
_FOR_WORKER_0 = timedelta(days=7)  # whose matches and callbacks may take any time
_INTERFACE = "GLOO_SOCKET_IFNAME"
_READY, _GO = "ready", "go"


class Membership(NamedTuple):
    """What a worker needs to find the others."""

    rank: int = 0
    size: int = 1
    host: str = LOOPBACK  # of worker 0
    port: int = 0


class Group:
    """One worker's end of the group. With a size of 1, there is nothing to exchange.

    All workers must make the same calls in the same order. The first call connects them.
    """

    def __init__(self, membership: Membership) -> None:
        self.rank, self.size, self.membership = membership.rank, membership.size, membership
        self._is_connected = False
        self.while_waiting: Callable[[], None] = lambda: None  # for the others to start; may raise
        if self.size > 1:
            self._open_store()

    def gather(self, numbers: Sequence[float]) -> np.ndarray:
        """(workers, numbers): what each worker gave."""
        table = torch.zeros(self.size, len(numbers), dtype=torch.float64)
        table[self.rank] = torch.tensor(numbers, dtype=torch.float64)
        return self._sum(table).numpy()

    def average_gradients(self, weights: Iterable[Tensor]) -> None:
        if self.size == 1:
            return
        gradients = []
        for each in weights:
            if each.requires_grad:
                each.grad = torch.zeros_like(each) if each.grad is None else each.grad
                gradients.append(each.grad)
        self._sum_into(gradients, 1 / self.size)

    @torch.no_grad()
    def align(self, weights: Sequence[Tensor]) -> None:
        """Take worker 0's weights if any differ, as after a callback or on unlike processors."""
        if self.size > 1 and np.ptp(self.gather([each.sum().item() for each in weights]), 0).any():
            self._sum_into(weights, float(self.rank == 0))

    def close(self) -> None:
        if self._is_connected:
            dist.destroy_process_group()
        vars(self).pop("_store", None)

    def _sum_into(self, tensors: Sequence[Tensor], factor: float) -> None:
        """In one exchange. The networks are small, so that may pass through the CPU's memory."""
        total = self._sum(torch.cat([each.flatten() for each in tensors]).mul_(factor).cpu())
        for each, part in zip(tensors, total.split([t.numel() for t in tensors]), strict=True):
            each.copy_(part.view_as(each))

    def _sum(self, tensor: Tensor) -> Tensor:
        if self.size > 1:
            try:
                if not self._is_connected:
                    self._connect()
                dist.all_reduce(tensor)
            except RuntimeError as error:
                raise WorkerDiedError(
                    f"A worker died, or did not answer for {PATIENCE.seconds} seconds."
                ) from error
        return tensor

    def _open_store(self) -> None:
        """Where the workers meet. Left to itself, torch would listen on every interface."""
        _, size, host, port = self.membership
        if self.rank:
            self._store = dist.TCPStore(host, port, size, timeout=_FOR_WORKER_0)
            return
        if not dist.is_available() or dist.is_initialized():
            raise AzulError("Several workers need torch.distributed, and need it to be unused.")
        listener = socket.create_server((host, 0), backlog=size)
        self.membership = self.membership._replace(port=listener.getsockname()[1])
        self._store = dist.TCPStore(
            host, self.membership.port, size, is_master=True, timeout=PATIENCE,
            wait_for_workers=False, master_listen_fd=listener.detach(),
        )  # fmt: skip

    def _connect(self) -> None:
        store, deadline = self._store, time.monotonic() + _TO_START.seconds
        if self.rank:
            store.add(_READY, 1)
            store.wait([_GO])
        else:
            while store.add(_READY, 0) < self.size - 1:
                self.while_waiting()
                if time.monotonic() > deadline:
                    raise WorkerDiedError(f"A worker did not start in {_TO_START.seconds} seconds.")
            store.set(_GO, "")
        timeout = _FOR_WORKER_0 if self.rank else PATIENCE
        with _on_the_interface_towards(self.membership.host):
            dist.init_process_group(
                "gloo", store=store, rank=self.rank, world_size=self.size, timeout=timeout
            )
        self._is_connected = True


@contextlib.contextmanager
def _on_the_interface_towards(host: str) -> Iterator[None]:
    """Gloo would listen at the address of the machine's name, which may be public or useless."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((host, 1))  # sends nothing
        ours = probe.getsockname()[0]
    interfaces = psutil.net_if_addrs().items()
    name = next(name for name, each in interfaces if ours in (one.address for one in each))
    before = os.environ.get(_INTERFACE)
    os.environ[_INTERFACE] = before if before and host != LOOPBACK else name
    try:
        yield
    finally:
        del os.environ[_INTERFACE]
        if before is not None:
            os.environ[_INTERFACE] = before
