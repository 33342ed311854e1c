"""The one way to run tasks in parallel: here, in local processes, or on a Ray cluster.

    with open_workers(jobs=4) as workers:
        weights = workers.share(arrays)  # a task calls `weights()` to get them
        for index, result in workers.map(function, [(weights, seed) for seed in seeds]):
            ...

A task may be run again if its worker dies, so its result should follow from the task alone.
"""

import contextlib
from collections.abc import Iterator

from azul_env.parallel.processes import Processes
from azul_env.parallel.tasks import Workers
from azul_env.support.errors import AzulError, whole_number

MOST_JOBS = 512


@contextlib.contextmanager
def open_workers(*, jobs: int = 1, ray: str | None = None) -> Iterator[Workers]:
    """Workers for `--jobs` or `--ray`. When the block ends, tasks that still run are stopped."""
    jobs = whole_number("The number of jobs", jobs, 1, MOST_JOBS)
    if ray is not None and jobs > 1:
        raise AzulError("Give --jobs or --ray, not both: Ray uses all of the cluster's CPUs.")
    workers = _join_cluster(ray) if ray is not None else Processes(jobs) if jobs > 1 else Workers()
    with contextlib.closing(workers):
        yield workers


def _join_cluster(address: str) -> Workers:
    try:
        from azul_env.parallel.cluster import Cluster
    except ModuleNotFoundError as error:
        if error.name != "ray":
            raise
        raise AzulError(
            '--ray needs Ray. In a clone of azul-env, install it with: pip install ".[ray]"'
        ) from None
    return Cluster(address)
