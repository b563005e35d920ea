"""One training on one thread, and on a local Dask cluster: its time, each process's peak memory, and the bytes sent.

SOURCE is a five-column edge file, or the number of edges of a shop to generate. Peaks are read from Linux's /proc.
"""

import argparse
import os
import re
import time
from collections import Counter
from collections.abc import Generator, Sequence
from pathlib import Path

from distributed import Client

from benchmarks.graphs import read_graph
from benchmarks.tables import print_header, print_row
from hinsight_core.cluster import Cluster, Parcel, frames_of
from hinsight_core.graph.graph import Graph
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.model.warmup import sample_model
from hinsight_core.progress import finish
from hinsight_core.stages import Done, Event, Runner, Stage
from tests.dask_cluster import dask_cluster


def megabytes(value: object) -> float:
    return sum(frame.nbytes for frame in frames_of(Parcel(value))[1]) / 1e6


class Measured:
    """Notes the size of each kind of stage's inputs and result. A worker is sent only the inputs that it lacks."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.inputs, self.results = runner, Counter[str](), Counter[str]()

    def events(self, stages: Sequence[Stage], wanted: set[Stage], seed: int) -> Generator[Event, None, None]:
        sizes: dict[Stage, float] = {}
        for stage, event in self.runner.events(stages, wanted, seed):
            if isinstance(event, Done):
                kind, sizes[stage] = stage.name.partition(":")[0], megabytes(event.result)
                inputs = sum(sizes[each] if isinstance(each, Stage) else megabytes(each) for each in stage.inputs)
                self.inputs[kind] = max(self.inputs[kind], inputs)
                self.results[kind] += sizes[stage]
            yield stage, event


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def timed(graph: Graph, runner: Runner | None) -> tuple[float, float]:
    """The seconds, and this process's peak since the graph was built."""
    Path("/proc/self/clear_refs").write_text("5")
    start = time.perf_counter()
    finish(train_model(graph, TrainingRequest(), 1, runner=runner))
    return time.perf_counter() - start, peak_megabytes(os.getpid())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--workers", type=int, default=2, help="Each has one thread.")
    parser.add_argument("--directed", action="append", default=[])
    arguments = parser.parse_args()
    graph = read_graph(arguments.source, arguments.directed)
    print(f"Reading and building the graph peaked at {peak_megabytes(os.getpid()):,.0f} MB.\n")
    sample_model()

    with dask_cluster(arguments.workers) as cluster, Client(cluster.address, timeout=120) as client:
        client.wait_for_workers(arguments.workers)
        client.run(lambda: sample_model() and None)
        measured = Measured(Cluster(client))
        seconds, job = timed(graph, measured)
        scheduler, *workers = (peak_megabytes(process.pid) for process in cluster.processes)
    print_header("Where", "Seconds", "Job, MB", "Largest worker, MB", "Scheduler, MB")
    print_row(
        f"{arguments.workers} Dask workers", *(f"{each:,.0f}" for each in (seconds, job, max(workers), scheduler))
    )
    print_row("One thread", *(f"{each:,.0f}" for each in timed(graph, None)), "", "")
    print()
    print_header("Stage", "Inputs, MB", "Results, MB")
    for kind, inputs in measured.inputs.items():
        print_row(kind, f"{inputs:,.1f}", f"{measured.results[kind]:,.1f}")


if __name__ == "__main__":
    main()
