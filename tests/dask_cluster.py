"""A real Dask cluster of separate processes, on loopback and with no dashboard."""

import subprocess
import sys
from contextlib import contextmanager

from tests import services

# Dask serves its health routes even with no dashboard, and by default to every address.
QUIET = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskCluster:
    """`flags` go to every process. A worker's `prefix` goes before its command."""

    def __init__(self, host="127.0.0.1", protocol="tcp", flags=(), log=subprocess.DEVNULL):
        self.host, self.port, self.flags, self.log = host, services.free_port(), flags, log
        self.address = f"{protocol}://{host}:{self.port}"
        self.processes, self.workers = [], {}
        self.scheduler = self._start((), "scheduler", "--host", self.address)

    def _start(self, prefix, *arguments):
        command = [*prefix, sys.executable, "-m", "dask", *arguments, *QUIET, *self.flags]
        self.processes.append(subprocess.Popen(command, stderr=self.log))
        return self.processes[-1]

    def add_worker(self, host=None, prefix=(), memory="0", restarts=False):
        name = f"worker-{len(self.workers)}"
        flags = ["--host", host or self.host, "--name", name, "--nthreads", "1", "--memory-limit", memory]
        flags.append("--nanny" if restarts else "--no-nanny")
        self.workers[name] = self._start(prefix, "worker", self.address, *flags)
        return self.workers[name]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


@contextmanager
def dask_cluster(workers, **options):
    cluster = DaskCluster(**options)
    try:
        for _ in range(workers):
            cluster.add_worker()
        yield cluster
    finally:
        cluster.close()
