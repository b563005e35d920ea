"""Time uploads, training, starts, exports, the client and the command line. `benchmarks.service` times queries.

Each GRAPH is a number of edges to generate, a five-column edge file, or a folder to search for `edges.*` files.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import HINSIGHT, Server, load, measured, started
from benchmarks.service import SAMPLE, SETTLING_SECONDS, Figures, Workload, compare, upload
from hinsight import Client
from hinsight.client import Graph
from hinsight_core.model.request import TrainingRequest


def median_ms(call: Callable[[int], object], times: int) -> str:
    seconds = []
    for turn in range(times):
        begun = time.perf_counter()
        call(turn)
        seconds.append(time.perf_counter() - begun)
    return f"{1e3 * np.median(seconds):.1f} ms"


def building(server: Server, graph: Graph, path: Path) -> Figures:
    with measured(server) as uploading:
        rows = upload(graph, path)
    with measured(server) as training:
        model = graph.train()
    info = graph.info()
    edges, nodes = info["edges"], info["nodes"]
    events = sum(each["events"] or 0 for each in info["edge_types"])
    return {
        "Edges / nodes": f"{edges:,} / {nodes:,}",
        "Upload": f"{uploading.seconds:.2f} s, {uploading.gigabytes:.1f} GB",
        "Rows uploaded a second": f"{rows / uploading.seconds:,.0f}",
        "Default model": f"{training.seconds:.1f} s, {training.gigabytes:.1f} GB",
        "Estimated memory": f"{TrainingRequest().peak_bytes(nodes, edges, rows, events) / 1e9:.1f} GB",
        "Stored model": f"{(model['bytes'] or 0) / 1e6:,.0f} MB",
    }


def calling(server: Server, graph: Graph, work: Workload) -> Figures:
    user, edge_type = work.users[0], work.edge_type
    command = [*HINSIGHT, "links", "bench", user, "--edge-type", edge_type, "--url", server.url]
    return {
        "Client: `links`": median_ms(lambda turn: graph.links(work.users[turn], edge_type=edge_type), 200),
        "Client: explained": median_ms(
            lambda turn: graph.links(work.users[turn], edge_type=edge_type, explain=True), 20
        ),
        "Client: 1,000 vectors": median_ms(lambda _: graph.vectors(work.items[:SAMPLE]), 5),
        "Client: find a node": median_ms(lambda turn: graph.find_nodes(work.items[turn].partition(":")[2]), 5),
        "Command line: `links`": median_ms(lambda _: subprocess.run(command, check=True, capture_output=True), 3),
    }


def exporting(graph: Graph, work: Workload, file: Path) -> Figures:
    """The exported vectors also give the true neighbours, of 100 nodes from each end."""
    begun, recalls = time.perf_counter(), []
    graph.export_vectors(file)
    seconds = time.perf_counter() - begun
    for node_type, nodes in zip(work.types, (work.users[:100], work.items[:100]), strict=True):
        table = pq.read_table(file, columns=["vector"], filters=[("type", "==", node_type)])
        vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-20
        for query, found in zip(graph.vectors(nodes), graph.batch_neighbors(nodes), strict=True):
            cosines = vectors @ (query / np.linalg.norm(query)) / lengths
            tenth = np.partition(cosines, -11)[-11]  # The node itself comes first.
            recalls.append(np.mean([item["score"] > tenth - 1e-5 for item in found["items"]]))
    return {"Export of all vectors": f"{seconds:.1f} s", "Recall@10 of `neighbors`": f"{np.mean(recalls):.3f}"}


def changing(server: Server, work: Workload, path: Path) -> Figures:
    requests = work.queries()["neighbors"]
    idle = load(server, requests, until=1.5)
    with ThreadPoolExecutor(1) as pool:
        uploading = pool.submit(upload, Client(server.url).graph("other"), path)
        during = load(server, requests, until=uploading.done)
    Client(server.url).graph("other").delete()
    one, several = (load(server, list(islice(work.writes(1), 5 * SAMPLE)), connections, 2.0) for connections in (1, 8))
    return {
        "p99 during an upload, over idle": f"{during.p99_ms / idle.p99_ms:.1f}x",
        "One-edge write": f"{one.median_ms:.1f} ms, {several.per_second:,.0f}/s",
    }


def run(path: Path, folder: Path) -> Figures:
    serve = [*HINSIGHT, "serve", "--data-dir", folder]
    with started(*serve) as server:
        graph = Client(server.url).graph("bench")
        time.sleep(SETTLING_SECONDS)
        figures = building(server, graph, path)
    with started(*serve) as server:
        figures["`hinsight serve` until it answers"] = f"{server.start_seconds:.1f} s"
        graph = Client(server.url).graph("bench")
        work = Workload(graph)
        time.sleep(SETTLING_SECONDS)
        with started(*HINSIGHT, "api", "--data-dir", folder) as another:
            figures["`hinsight api` until it answers"] = f"{another.start_seconds:.1f} s"
        figures |= calling(server, graph, work) | exporting(graph, work, folder / "vectors.parquet")
        figures |= changing(server, work, path)
        graph.delete()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("graphs", metavar="GRAPH", nargs="*", default=["10000", "1000000"])
    parser.add_argument("--timed", action="store_true", help="give the purchases of generated shops times")
    options = parser.parse_args()
    compare(options.graphs, options.timed, lambda path, folder, _: run(path, folder))


if __name__ == "__main__":
    main()
