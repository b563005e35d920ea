"""What events cost the graph: building it, and patching it as they stream in.

python -m benchmarks.patching [--events 5000000] [--fresh 250000] [--untimed] [--one-pair 100000]
"""

import argparse
import resource
import time

import numpy as np
import psutil
import pyarrow as pa

from benchmarks.tables import print_header, print_row
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.changes import Action, changes
from hinsight_core.graph.patching import patch_graph
from hinsight_core.graph.schema import Relation, Schema

SCHEMA = Schema(("item", "user"), (Relation("bought", "user", "item"),))
BATCH = 100
REPORTS = 5


class Shop:
    """Purchases, a second apart. Popularity falls as 1 / rank, and one buyer in fifty is new."""

    def __init__(self, events: int, timed: bool) -> None:
        self.users, self.items, self.timed = events * 7 // 100, events * 3 // 100, timed
        self.rng, self.clock = np.random.default_rng(0), 0

    def purchases(self, count: int, one_pair: int = 0) -> pa.Table:
        users = self.rng.integers(self.users, size=count)
        items = (self.items ** self.rng.random(count)).astype(np.int64)
        if self.clock:
            users[::50] = self.users + self.clock + np.arange(len(users[::50]))
        users[:one_pair], items[:one_pair] = 0, 1
        times, self.clock = (self.clock + np.arange(count)) * 1_000_000, self.clock + count
        return changes(
            Action.SET_EDGE,
            edge_type="bought",
            source_type="user",
            target_type="item",
            source=pa.array(users).cast(pa.string()),
            target=pa.array(items).cast(pa.string()),
            weight=np.ones(count, np.float32),
            time=times if self.timed else None,
        )


def megabytes() -> float:
    return float(psutil.Process().memory_info().rss) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--fresh", type=int, default=250_000)
    parser.add_argument("--one-pair", type=int, default=0, help="Events of one pair, which then has one a batch.")
    parser.add_argument("--untimed", action="store_true")
    options = parser.parse_args()

    small = Shop(100_000, not options.untimed)
    patch_graph(build_graph(SCHEMA, small.purchases(100_000)), SCHEMA, small.purchases(BATCH)).before(0)
    shop, idle = Shop(options.events, not options.untimed), megabytes()
    table, started = shop.purchases(options.events, options.one_pair), time.process_time()
    graph = build_graph(SCHEMA, table)
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3 - idle
    print(f"Built in {seconds:.2f} s of CPU, with {peak * 1e6 / options.events:.0f} bytes an event at the peak.\n")
    del table

    print_header("Fresh events", f"Mean ms for {BATCH}", "Median ms", "Slowest ms", "Median ms for one", "Added MB")
    _, built = graph.now, megabytes()
    for report in range(REPORTS + 1):
        costs: dict[int, list[float]] = {1: [], BATCH: []}
        for size in [BATCH] * (options.fresh // BATCH // REPORTS if report else 20) + [1] * 50:
            table, started = shop.purchases(size, min(options.one_pair, 1)), time.process_time()
            graph = patch_graph(graph, SCHEMA, table)
            costs[size].append(1000 * (time.process_time() - started))
        figures = np.mean(costs[BATCH]), np.median(costs[BATCH]), max(costs[BATCH]), np.median(costs[1])
        print_row(
            f"{shop.clock - options.events:,}", *(f"{each:.2f}" for each in figures), f"{megabytes() - built:.0f}"
        )


if __name__ == "__main__":
    main()
