"""A real two-node Ray cluster that talks to nothing but loopback.

`ray start` would not do. Even with the dashboard and usage reporting off, it starts an API server
that asks cloud metadata services where it runs, and reports that reporting is off.
"""

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil
import pytest

# Ray reads these on import, and the processes that it starts inherit them.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    # On any system, "0" makes a node take 127.0.0.1, not find its address by way of a public one.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_AUTH_MODE="disabled",
)
os.environ.pop("RAY_ADDRESS", None)
ROOT = Path(__file__).parents[2]  # the nodes import tests/ and both packages from this checkout


class Cluster:
    """Nodes of one CPU each. The first is the head."""

    def __init__(self):
        self.nodes = []
        self._folder = tempfile.mkdtemp(prefix="ray")  # short, as it holds Unix sockets

    @property
    def address(self):
        return self.nodes[0].gcs_address

    def add_node(self):
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        head = not self.nodes
        quick_to_notice_a_death = {
            "health_check_initial_delay_ms": 1000,
            "health_check_period_ms": 500,
            "health_check_failure_threshold": 3,
        }
        params = RayParams(
            gcs_address=None if head else self.address,
            node_ip_address="127.0.0.1",
            num_cpus=1,
            num_gpus=0,
            resources={"TPU": 0},  # finding a TPU would ask a metadata service about it
            object_store_memory=100 * 2**20,
            min_worker_port=0,
            max_worker_port=0,
            dashboard_agent_listen_port=0,
            include_dashboard=False,
            include_log_monitor=head,
            no_monitor=True,
            temp_dir=self._folder,
            _system_config=quick_to_notice_a_death if head else None,
        )
        with (
            mock.patch.object(Node, "start_api_server"),
            mock.patch.dict(os.environ, PYTHONPATH=f"{ROOT}{os.pathsep}{ROOT / 'training'}"),
        ):
            self.nodes.append(Node(params, head=head, shutdown_at_exit=False, spawn_reaper=False))
        self._wait_for(self.nodes[-1])

    def kill_last_node(self):
        """As a power cut would: the node's services, and the workers and agents that they began."""
        node = self.nodes.pop()
        (raylet,) = node.all_processes["raylet"]
        children = psutil.Process(raylet.process.pid).children(recursive=True)
        node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()

    def close(self):
        while self.nodes:
            self.kill_last_node()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _wait_for(self, node):
        deadline, client = time.monotonic() + 60, self.nodes[0].get_gcs_client()
        while node.node_id not in {each.hex() for each in client.get_all_node_info()}:
            assert time.monotonic() < deadline, "The node did not join."
            time.sleep(0.1)


@pytest.fixture(scope="session")
def ray_cluster():
    """Give `ray_cluster.address` to `--ray`, to `ray.init`, or to a subprocess as RAY_ADDRESS."""
    cluster = Cluster()
    try:
        cluster.add_node()
        cluster.add_node()
        yield cluster
    finally:
        cluster.close()
