"""Time the query routes while events stream in, and the writes while queries run. Prints a Markdown table.

Each GRAPH is a number of edges to generate, a five-column edge file, or a folder to search for `edges.*` files.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import HINSIGHT, Load, Server, api_process, empty_route, get, load, post, started, streaming
from benchmarks.shops import write_shop
from benchmarks.tables import print_row
from hinsight import Client
from hinsight.client import Graph, ServiceError

G = "/v1/graphs/bench"
SAMPLE = 1000
SETTLING_SECONDS = 4  # After a start or a large write, while the worker is busy with it.
EARLIER_EVENTS = 20_000  # Written after training, before any query is timed.
EVENTS_PER_SECOND = 20  # Written one by one, while queries are timed.
MANY_EVENTS = 250_000
BATCH, BATCHES_PER_SECOND = 100, 50
NO_RETRAINING = ["HINSIGHT_FRESH_EDGES=1000000000", "HINSIGHT_FRESH_SHARE=1000"]

Figures = dict[str, str]


class Workload:
    """Random nodes from both ends of the graph's largest edge type, and new events between them."""

    def __init__(self, graph: Graph) -> None:
        largest = max(graph.info()["edge_types"], key=lambda each: each["edges"] or 0)
        self.edge_type, self.types = largest["edge_type"], (largest["source_type"], largest["target_type"])
        self.rng = np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as folder:
            graph.export_edges(Path(folder, "edges.parquet"))
            table = pq.read_table(Path(folder, "edges.parquet"), filters=[("edge_type", "==", self.edge_type)])
        self.ends = [table[end].combine_chunks() for end in ("source", "target")]
        self.ids = [pc.unique(end) for end in self.ends]
        newest = pc.max(table["time"]).as_py() if "time" in table.column_names else None
        self.clock = count(int(newest.timestamp() * 1000) + 1) if newest else None
        self.users, self.items, self.others = (self.nodes(end, 20 * SAMPLE) for end in (0, 1, 1))

    def nodes(self, end: int, size: int) -> list[str]:
        ids = self.ids[end].take(self.rng.integers(len(self.ids[end]), size=size))
        return [f"{self.types[end]}:{each}" for each in ids.to_pylist()]

    def attributes(self) -> pa.Table:
        size = len(self.ids[1])
        return pa.table({"id": self.ids[1], "price": 100 * self.rng.random(size), "family": np.arange(size) % 20})

    def queries(self) -> dict[str, list[bytes]]:
        """A second random node in a query keeps replies from repeating."""
        triples = list(zip(self.users, self.items, self.others, strict=True))
        return {
            "vectors": [get(f"{G}/vectors", node=item) for item in self.items],
            "neighbors": [get(f"{G}/neighbors", node=item, exclude=other) for _, item, other in triples],
            "links": [self._links(node=user, exclude=item) for user, item, _ in triples],
            "relevance": [get(f"{G}/relevance", source=item, target=other) for _, item, other in triples],
            "related": [get(f"{G}/related", node=item, exclude=other) for _, item, other in triples],
        }

    def link_variants(self) -> dict[str, list[bytes]]:
        users = self.users[: 2 * SAMPLE]
        arranged = {
            "edge_type": self.edge_type,
            "boosts": [{"where": ["price>80"], "factor": 2}],
            "promote": [{"where": ["family=1"], "share": 0.2}],
        }
        return {
            "`where` that 0.1% pass": [self._links(node=user, where="price<0.1") for user in users],
            "`where` that half pass": [self._links(node=user, where="price<50") for user in users],
            "`max_per`": [self._links(node=user, max_per="family:1") for user in users],
            "a boost and a promotion": [post(f"{G}/links", orjson.dumps({"nodes": [u], **arranged})) for u in users],
            "a history of 10": [self._links(history=self.nodes(1, 10)) for _ in users],
            "a basket of 3": [self._links(node=user, history=self.nodes(1, 3)) for user in users],
            "buy again": [self._links(node=user, only_linked="true") for user in users],
            "trending": [self._links(node=user, method="trending") for user in users],
            "from the item's end": [self._links(node=item) for item in self.items[: 2 * SAMPLE]],
            "explained": [self._links(node=user, explain="true") for user in users],
        }

    def events(self, size: int) -> list[dict[str, Any]]:
        """New pairs, in which each node is as busy as it was."""
        types = {"source_type": self.types[0], "target_type": self.types[1], "edge_type": self.edge_type}
        sources, targets = (end.take(self.rng.integers(len(end), size=size)).to_pylist() for end in self.ends)
        return [
            {"source": source, "target": target, **types, **({"time": next(self.clock)} if self.clock else {})}
            for source, target in zip(sources, targets, strict=True)
        ]

    def writes(self, size: int) -> Iterator[bytes]:
        while True:
            yield post(f"{G}/edges", orjson.dumps({"edges": self.events(size)}))

    def write_and_wait(self, graph: Graph, size: int) -> None:
        graph.vector(self.users[0], min_revision=graph.upload(self.events(size))["revision"])
        time.sleep(SETTLING_SECONDS)

    def _links(self, **params: object) -> bytes:
        return get(f"{G}/links", edge_type=self.edge_type, **params)


def upload(graph: Graph, path: Path) -> int:
    # Where a file leaves a direction open, take it as directed.
    try:
        return graph.upload(path)["rows"]
    except ServiceError:
        return graph.upload(path, directed=["*"])["rows"]


def write_cost(server: Server, work: Workload, seconds: float) -> tuple[float, float]:
    """Milliseconds until one event is acknowledged, and of the CPU that also brings the view up to date."""
    api = api_process(server)
    before = sum(api.cpu_times()[:2])
    with streaming(server, work.writes(1), EVENTS_PER_SECOND / 4) as times:
        time.sleep(seconds)
    return 1e3 * float(np.median(times)), 1e3 * (sum(api.cpu_times()[:2]) - before) / len(times)


def querying(server: Server, work: Workload, peer: Load, seconds: float) -> Figures:
    figures = {}
    with streaming(server, work.writes(1), EVENTS_PER_SECOND):
        for route, requests in work.queries().items():
            rate, _, p99 = load(server, requests, until=seconds)
            figures[f"GET `{route}`"] = f"{rate:,.0f}/s ({rate / peer.per_second:.2f}), p99 {p99:.1f} ms"
        for variant, requests in work.link_variants().items():
            alone, crowded = load(server, requests, 1, seconds / 2), load(server, requests, until=seconds / 2)
            figures[f"`links`, {variant}"] = (
                f"{crowded.per_second:,.0f}/s, p99 {crowded.p99_ms:.1f} ms; "
                f"alone {alone.median_ms:.1f} ms, p99 {alone.p99_ms:.1f} ms"
            )
    return figures


def ingesting(server: Server, work: Workload, minutes: float) -> Figures:
    """Stream batches while `links` is asked without pause. The graph retrains meanwhile, as its settings say."""
    api, requests, loads, private = api_process(server), work.queries()["links"], [], []
    begun = time.perf_counter()
    with streaming(server, work.writes(BATCH), BATCHES_PER_SECOND) as times:
        for _ in range(5):
            loads.append(load(server, requests, 2, 12 * minutes))
            memory = api.memory_info()
            private.append(memory.rss - getattr(memory, "shared", 0))
    taken = BATCH * len(times) / (time.perf_counter() - begun)
    title = f"{BATCH * BATCHES_PER_SECOND:,} events a second, in batches of {BATCH}"
    return {
        f"Offered {title}": f"{taken:,.0f}/s taken, p99 {1e3 * np.percentile(times, 99):.0f} ms",
        "`links` meanwhile": f"{np.mean([each.per_second for each in loads]):,.0f}/s, "
        f"p99 {max(each.p99_ms for each in loads):.1f} ms",
        f"The API's own memory, every {minutes / 5:g} min": ", ".join(f"{size / 1e6:,.0f}" for size in private) + " MB",
    }


def run(path: Path, folder: Path, peer: Load, options: argparse.Namespace) -> Figures:
    serve = [*HINSIGHT, "serve", "--data-dir", folder]
    # A retraining would empty the patch, whose size is what is varied here.
    with started("env", *NO_RETRAINING, *serve) as server:
        graph = Client(server.url).graph("bench")
        upload(graph, path)
        work = Workload(graph)
        graph.upload_names(work.attributes(), type=work.types[1], attributes=["price", "family"])
        graph.train(links={"edge_types": [work.edge_type]})
        time.sleep(SETTLING_SECONDS)
        costs = {0: write_cost(server, work, options.seconds)}
        work.write_and_wait(graph, EARLIER_EVENTS)
        figures = querying(server, work, peer, options.seconds)
        work.write_and_wait(graph, MANY_EVENTS - EARLIER_EVENTS)
        costs[MANY_EVENTS] = write_cost(server, work, options.seconds)
        for fresh, (wait_ms, cpu_ms) in costs.items():
            figures[f"One event after {fresh:,} fresh ones"] = f"{wait_ms:.1f} ms, {cpu_ms:.1f} ms of CPU"
    with started(*serve) as server:
        figures |= ingesting(server, work, options.minutes)
        Client(server.url).graph("bench").delete()
    return figures


def graph_files(arguments: list[str], folder: Path, timed: bool = False) -> Iterator[tuple[str, Path]]:
    for argument in arguments:
        if argument.isdigit():
            yield f"shop, {int(argument):,}", write_shop(folder / "shop.csv", int(argument), timed=timed)
        else:
            for path in sorted(Path(argument).rglob("edges.*")) if Path(argument).is_dir() else [Path(argument)]:
                yield path.absolute().parent.name if path.name.startswith("edges.") else path.name, path


def compare(graphs: list[str], timed: bool, measure: Callable[[Path, Path, Load], Figures]) -> None:
    """Print a column of figures for each graph."""
    os.environ["HINSIGHT_LOG_LEVEL"] = "warning"
    peer, table = empty_route(), defaultdict(list)
    print(f"A FastAPI route that does nothing: {peer.per_second:,.0f}/s. Shares of that are in brackets.\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="hinsight-bench-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for title, path in graph_files(graphs, folder, timed):
            for row, figure in {"": title, "---": "---", **measure(path, folder / "data", peer)}.items():
                table[row].append(figure)
    for row, figures in table.items():
        print_row(row, *figures)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.service", description=__doc__)
    parser.add_argument("graphs", metavar="GRAPH", nargs="*", default=["1000000"])
    parser.add_argument("--timed", action="store_true", help="give the purchases of generated shops times")
    parser.add_argument("--seconds", type=float, default=3, help="how long each kind of request is timed")
    parser.add_argument("--minutes", type=float, default=0.5, help="how long batches of events stream in")
    options = parser.parse_args()
    compare(options.graphs, options.timed, lambda path, folder, peer: run(path, folder, peer, options))


if __name__ == "__main__":
    main()
