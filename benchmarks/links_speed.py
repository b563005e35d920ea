"""Time a whole default training by stage, and then link queries on each ranker, without HTTP.

GRAPH is a five-column edge file, or a number of edges to generate.
"""

import argparse
import resource
import time
from collections import Counter

import numpy as np

from benchmarks.graphs import read_graph
from benchmarks.tables import print_header, print_row
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.model.model import Model
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.model.view import View
from hinsight_core.model.warmup import sample_model
from hinsight_core.progress import Progress, finish
from hinsight_core.ranking.queries import Subject, unlinked
from hinsight_core.selection import Selection

QUERIES = 500


def timed_training(graph: Graph, threads: int) -> Model:
    seconds: Counter[str] = Counter()
    stage, since = "start", time.perf_counter()

    def report(progress: Progress) -> None:
        nonlocal stage, since
        seconds[stage] += time.perf_counter() - since
        stage, since = progress.stage, time.perf_counter()

    model = finish(train_model(graph, TrainingRequest(), threads), report).model
    report(Progress("end", 1))
    print_header(*seconds, "all, s", "peak, GB")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print_row(*(f"{each:.1f}" for each in (*seconds.values(), seconds.total(), peak)))
    return model


def microseconds(view: View, hop: Hop, questions: list[tuple[Subject, Selection]]) -> str:
    times = []
    for subject, selection in questions:
        start = time.perf_counter()
        view.links.rank(hop, subject, selection)
        times.append((time.perf_counter() - start) * 1e6)
    return f"{np.mean(times[1:]):.0f} / {np.percentile(times[1:], 99):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph")
    parser.add_argument("--directed", action="append", default=[], help="an edge type that has a direction")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    graph = read_graph(args.graph, args.directed)
    sample_model()
    view, rng = View(timed_training(graph, args.threads)), np.random.default_rng(0)
    print()
    print_header("mean / p99, µs", "top 10", "history of 10", "top 1,000")
    for hop in view.links.hops:
        rows = rng.choice(np.flatnonzero(graph.degrees(hop.number)), QUERIES).tolist()
        drawn = rng.integers(len(graph.nodes[hop.target_type]), size=(QUERIES, 10), dtype=np.int32)
        kinds = (
            [(Subject(row), unlinked(graph, hop, row, 10)) for row in rows],
            [(Subject(history=history), Selection(10, history)) for history in map(np.unique, drawn)],
            [(Subject(row), unlinked(graph, hop, row, 1000)) for row in rows[: QUERIES // 10]],
        )
        print_row(str(hop), *(microseconds(view, hop, questions) for questions in kinds))


if __name__ == "__main__":
    main()
