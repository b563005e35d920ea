"""Time the service through HTTP, the client and the command line, and print Markdown tables.

Each GRAPH is a number of edges to generate, a five-column edge file, or a folder to search for `edges.*` files.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import orjson
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.service import HINSIGHT, Load, Server, empty_route, get, load, measured, post, started
from benchmarks.shops import write_shop
from benchmarks.tables import print_row
from hinsight import Client
from hinsight.client import Graph, ServiceError
from hinsight_core.model.request import TrainingRequest

G = "/v1/graphs/bench"
FRESH_EDGES = 100_000
SAMPLE = 1000
SETTLING_SECONDS = 4  # After a start or a large write, while the worker is busy with it.

Figures = dict[str, str]


class Workload:
    """Random nodes from both ends of the graph's largest edge type."""

    def __init__(self, graph: Graph) -> None:
        largest = max(graph.info()["edge_types"], key=lambda each: each["edges"] or 0)
        self.edge_type, self.types = largest["edge_type"], (largest["source_type"], largest["target_type"])
        self.rng = np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as folder:
            graph.export_edges(Path(folder, "edges.parquet"))
            table = pq.read_table(Path(folder, "edges.parquet"), filters=[("edge_type", "==", self.edge_type)])
        self.ids = [pc.unique(table[end]) for end in ("source", "target")]
        self.users, self.items, self.others = (self.nodes(end, 20 * SAMPLE) for end in (0, 1, 1))

    def nodes(self, end: int, count: int) -> list[str]:
        ids = self.ids[end].take(self.rng.integers(len(self.ids[end]), size=count))
        return [f"{self.types[end]}:{each}" for each in ids.to_pylist()]

    def queries(self) -> dict[str, list[bytes]]:
        triples = list(zip(self.users, self.items, self.others, strict=True))
        return {
            "vectors": [get(f"{G}/vectors", node=item) for item in self.items],
            "neighbors": [get(f"{G}/neighbors", node=item, exclude=other) for _, item, other in triples],
            "links": [
                get(f"{G}/links", node=user, edge_type=self.edge_type, exclude=item) for user, item, _ in triples
            ],
            "relevance": [get(f"{G}/relevance", source=item, target=other) for _, item, other in triples],
            "related": [get(f"{G}/related", node=item) for item in self.items],
        }

    def histories(self) -> list[bytes]:
        bodies = ({"history": self.nodes(1, 10), "edge_type": self.edge_type} for _ in range(SAMPLE))
        return [post(f"{G}/links", orjson.dumps(body)) for body in bodies]

    def edges(self, count: int) -> list[dict[str, str]]:
        types = {"source_type": self.types[0], "target_type": self.types[1], "edge_type": self.edge_type}
        ends = ([node.partition(":")[2] for node in self.nodes(end, count)] for end in (0, 1))
        return [{"source": source, "target": target, **types} for source, target in zip(*ends, strict=True)]


def median_ms(call: Callable[[int], object], times: int) -> str:
    seconds = []
    for turn in range(times):
        begun = time.perf_counter()
        call(turn)
        seconds.append(time.perf_counter() - begun)
    return f"{1e3 * np.median(seconds):.1f} ms"


def upload(graph: Graph, path: Path, **options: bool) -> int:
    try:
        return graph.upload(path, **options)["rows"]
    except ServiceError as error:
        # Where a file leaves the direction open, take it as directed.
        return graph.upload(path, directed=[error.problem["edge_type"]], **options)["rows"]


def building(server: Server, graph: Graph, path: Path) -> Figures:
    with measured(server) as uploading:
        rows = upload(graph, path)
    with measured(server) as training:
        model = graph.train()
    info = graph.info()
    edges, nodes = info["edges"], info["nodes"]
    return {
        "Edges / nodes": f"{edges:,} / {nodes:,}",
        "Upload": f"{uploading.seconds:.2f} s, {uploading.gigabytes:.1f} GB",
        "Rows uploaded a second": f"{rows / uploading.seconds:,.0f}",
        "Default model": f"{training.seconds:.1f} s, {training.gigabytes:.1f} GB",
        "Estimated memory": f"{TrainingRequest().peak_bytes(nodes, edges, rows) / 1e9:.1f} GB",
        "Stored model": f"{(model['bytes'] or 0) / 1e6:,.0f} MB",
    }


def serving(server: Server, graph: Graph, work: Workload, peer: Load) -> Figures:
    figures = {}
    for route, requests in work.queries().items():
        rate, _, p99 = load(server, requests)
        figures[f"GET {route}"] = f"{rate:,.0f}/s ({rate / peer.per_second:.2f}), p99 {p99:.1f} ms"
    figures["`links` for a history of 10"] = f"{load(server, work.histories(), 1, 1.0).median_ms:.1f} ms"
    user, edge_type = work.users[0], work.edge_type
    command = [*HINSIGHT, "links", "bench", user, "--edge-type", edge_type, "--url", server.url]
    return figures | {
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


def changing(server: Server, graph: Graph, work: Workload, path: Path) -> Figures:
    queries = work.queries()
    before = {route: load(server, requests, until=1.5) for route, requests in queries.items()}
    with ThreadPoolExecutor(1) as pool:
        uploading = pool.submit(upload, Client(server.url).graph("other"), path)
        during = load(server, queries["neighbors"], until=uploading.done)
    Client(server.url).graph("other").delete()

    writes = [post(f"{G}/edges", orjson.dumps({"edges": [edge]})) for edge in work.edges(5 * SAMPLE)]
    one, several = load(server, writes, 1, 2.0), load(server, writes, 8, 2.0)
    graph.vector(work.users[0], min_revision=graph.upload(work.edges(FRESH_EDGES))["revision"])
    time.sleep(SETTLING_SECONDS)
    slowdowns = {route: before[route][0] / load(server, each, until=1.5)[0] for route, each in queries.items()}
    return {
        "p99 during an upload, over idle": f"{during.p99_ms / before['neighbors'].p99_ms:.1f}x",
        "One-edge write": f"{one.median_ms:.1f} ms, {several.per_second:,.0f}/s",
        f"Slowdown by {FRESH_EDGES:,} fresh edges": ", ".join(f"{each:.1f}x" for each in slowdowns.values()),
    }


def run(path: Path, folder: Path, peer: Load) -> Figures:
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
        figures |= serving(server, graph, work, peer) | exporting(graph, work, folder / "vectors.parquet")
        figures |= changing(server, graph, work, path)
        graph.delete()
    return figures


def graph_files(arguments: list[str], folder: Path) -> Iterator[tuple[str, Path]]:
    for argument in arguments:
        if argument.isdigit():
            yield f"shop, {int(argument):,}", write_shop(folder / "shop.csv", int(argument))
        else:
            for path in sorted(Path(argument).rglob("edges.*")) if Path(argument).is_dir() else [Path(argument)]:
                yield path.absolute().parent.name if path.name.startswith("edges.") else path.name, path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("graphs", metavar="GRAPH", nargs="*", default=["10000", "1000000"])
    os.environ["HINSIGHT_LOG_LEVEL"] = "warning"
    graphs, peer, table = parser.parse_args().graphs, empty_route(), defaultdict(list)
    print(f"A FastAPI route that does nothing: {peer.per_second:,.0f}/s. Shares of that are in brackets.\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="hinsight-bench-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for title, path in graph_files(graphs, folder):
            for row, figure in {"": title, "---": "---", **run(path, folder / "data", peer)}.items():
                table[row].append(figure)
    for row, figures in table.items():
        print_row(row, *figures)


if __name__ == "__main__":
    main()
