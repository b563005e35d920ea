"""Positive samples a second: the HIN2Vec kernel beside gensim's skip-gram, on walks of one graph.

    python -m benchmarks.hin2vec_kernel blogcatalog.tsv.gz --ignore member

Both use 128 dimensions, 5 negatives and a reach of 4 hops. Making the walks is timed for HIN2Vec, and not for gensim.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec

from benchmarks.graphs import read_graph
from benchmarks.tables import print_header, print_row
from hinsight_core.graph.graph import Graph
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.network import Network, build_network
from hinsight_core.hin2vec.sampling import Walker
from hinsight_core.hin2vec.training import Descent
from hinsight_core.intrinsics.simd import aligned_rows
from hinsight_core.progress import finish

CONFIG = Hin2VecConfig(walk_length=128, path_shares=(1,), negative_power=0.75, popularity=0)


def timed(work: Callable[[], float]) -> tuple[float, float]:
    """Millions of what `work` counts, for each second on the clock and for each second of CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    millions = work() / 1e6
    return millions / (time.perf_counter() - wall), millions / (time.process_time() - cpu)


def hin2vec(graph: Graph, network: Network, walks: int, threads: int) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    descent = Descent(graph, network, CONFIG.model_copy(update={"walks_per_node": walks}), rng)
    vectors = aligned_rows(len(network.degrees), CONFIG.dimensions)
    vectors[:] = rng.normal(0, 0.1, vectors.shape)
    path_vectors = np.ones((len(descent.table.paths) + 1, CONFIG.dimensions), np.float32)
    next(descent.run(vectors, path_vectors, 1))  # Loads the kernels.
    return timed(lambda: finish(descent.run(vectors, path_vectors, threads)).sum())


def gensim(network: Network, walks: int, threads: int) -> tuple[float, float]:
    origins = np.tile(np.flatnonzero(network.degrees), walks)
    nodes, hops = Walker(network).walk(origins, CONFIG.walk_length, np.random.default_rng(0))
    # With a fixed window and no downsampling, each pair within reach is a sample in both directions.
    samples = 2 * sum(hops[reach:].size for reach in range(CONFIG.max_hops))
    model = Word2Vec(
        vector_size=CONFIG.dimensions,
        window=CONFIG.max_hops,
        negative=CONFIG.negatives,
        sg=1,
        sample=0,
        shrink_windows=False,
        min_count=1,
        workers=threads,
    )
    with tempfile.NamedTemporaryFile() as corpus:
        np.savetxt(corpus.name, nodes.T, fmt="%d")
        model.build_vocab(corpus_file=corpus.name)

        def train() -> float:
            words, _ = model.train(corpus_file=corpus.name, total_words=nodes.size, epochs=1)
            return samples * words / nodes.size

        return timed(train)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", type=Path)
    parser.add_argument("--ignore", action="append", default=[], help="an edge type to leave out; repeatable")
    parser.add_argument("--walks", type=int, default=2, help="from each node")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    args = parser.parse_args()
    graph = read_graph(args.edges).without(args.ignore)
    network = build_network(graph, graph.schema.hops, CONFIG.damp_weights)
    print_header("Trainer", "Threads", "Million samples a second", "a CPU second")
    for threads in args.threads:
        rates = {
            "HIN2Vec": hin2vec(graph, network, args.walks, threads),
            "gensim": gensim(network, args.walks, threads),
        }
        for name, (by_clock, by_cpu) in rates.items():
            print_row(name, str(threads), f"{by_clock:.2f}", f"{by_cpu:.2f}")


if __name__ == "__main__":
    main()
