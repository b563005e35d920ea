"""Train over TLS between two network namespaces, and kill a Dask worker in every stage.

python -m tests.dask_chaos

It needs Linux, `openssl`, `ip`, and the right to make namespaces. Neither of them has a route to anything else.
"""

import os
import signal
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from hinsight.cluster import open_cluster
from hinsight.settings import Settings
from hinsight_core.errors import TrainingFailed
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.progress import finish
from tests import services
from tests.core.test_stages import assert_same
from tests.dask_cluster import dask_cluster
from tests.graphs import graph_of, planted_edges

HERE, THERE = "10.77.0.1", "10.77.0.2"
MANUAL = Path(__file__).parents[1] / "docs/cluster.md"


def shell(script, **options):
    subprocess.run(["sh", "-ec", script], check=True, capture_output=True, **options)


def certificates(folder):
    """Made by the manual's commands."""
    folder.mkdir()
    shell(MANUAL.read_text().split("## Certificates")[1].split("```")[1].removeprefix("sh"), cwd=folder)
    files = {"ca": "ca.pem", "cert": "node.pem", "key": "node.key"}
    return {f"dask_tls_{name}": folder / "certificates" / file for name, file in files.items()}


def join_namespace(process):
    """Link this namespace to that of `process`, and return the prefix that runs a command there."""
    own = Path("/proc/self/ns/net").readlink()
    services.eventually(lambda: Path(f"/proc/{process.pid}/ns/net").readlink() != own)
    enter = f"nsenter --target {process.pid} --net"
    shell(f"""
        ip link add here type veth peer name there netns {process.pid}
        ip address add {HERE}/24 dev here; ip link set here up; ip link set lo up
        {enter} sh -ec 'ip address add {THERE}/24 dev there; ip link set there up; ip link set lo up'
    """)
    return enter.split()


def die_the_first_time(mark, function, *inputs, **options):
    if not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return function(*inputs, **options)


class Killing:
    def __init__(self, runner, folder):
        self.runner, self.folder, self.marks = runner, folder, []

    def events(self, stages, wanted, seed):
        for number, stage in enumerate(stages):
            self.marks.append(self.folder / f"died-{number}")
            object.__setattr__(stage, "function", partial(die_the_first_time, self.marks[-1], stage.function))
        return self.runner.events(stages, wanted, seed)


def check(folder, there):
    own, foreign = certificates(folder / "own"), certificates(folder / "foreign")
    flags = [f"--tls-{flag}={path}" for flag, path in zip(("ca-file", "cert", "key"), own.values(), strict=True)]
    graph, request = graph_of(planted_edges()), TrainingRequest()
    expected = finish(train_model(graph, request, 1))
    with dask_cluster(0, host=HERE, protocol="tls", flags=flags) as cluster:
        for _ in range(2):
            cluster.add_worker(THERE, there, restarts=True)
        with open_cluster(Settings(dask_scheduler=cluster.address, **own), None) as runner:
            killing = Killing(runner, folder)
            trained = finish(train_model(graph, request, 1, runner=killing))
            services.eventually(
                lambda: not runner.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
            )
        assert all(mark.exists() for mark in killing.marks)
        assert_same(trained.model, expected.model)
        print(f"A worker was killed in each of {len(killing.marks)} stages, and the model is the same.")

        try:
            stranger = foreign | {"dask_tls_ca": own["dask_tls_ca"]}
            with open_cluster(Settings(dask_scheduler=cluster.address, **stranger), None):
                raise AssertionError("A certificate of another authority was let in.")
        except TrainingFailed as error:
            print(f"A certificate of another authority is refused: {error}")


def main():
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(["unshare", "--net", "sleep", "infinity"]) as holder:
        try:
            check(Path(folder), join_namespace(holder))
        finally:
            holder.kill()


if __name__ == "__main__":
    # Imported by name, so that the workers find its functions.
    inside = [sys.executable, "-c", "from tests.dask_chaos import main; main()"]
    sys.exit(subprocess.call(["unshare", "--net", *(["--map-root-user"] if os.geteuid() else []), *inside]))
