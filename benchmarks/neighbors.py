"""The neighbour search in the core: its time, its recall, and the bytes that are stored.

python -m benchmarks.neighbors 10000000 --type item
"""

import argparse
import time

import numpy as np

from benchmarks.graphs import read_graph
from benchmarks.tables import print_header, print_row
from hinsight_core.arrays import pack
from hinsight_core.graph.nodes import Node
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.training import train
from hinsight_core.model.vectors import VectorQueries, index_embedding
from hinsight_core.neighbors import Index, Searcher
from hinsight_core.progress import finish
from hinsight_core.selection import Selection, rows_where

QUERIES = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", help="a five-column edge file, or the number of edges of a shop to generate")
    parser.add_argument("--type", default="item", help="the node type to search")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    graph, rng = read_graph(args.edges), np.random.default_rng(0)
    embedding = finish(train(graph, Hin2VecConfig(), rng, args.threads))
    space = finish(index_embedding(graph, embedding, args.threads))
    print(f"Vectors and indexes: {sum(array.nbytes for array in pack(space)[1]) / 1e6:.0f} MB\n")

    matrix, queries = space.embedding.matrix(args.type), VectorQueries(space, graph)
    exact, asked = Searcher(matrix, Index()), rng.choice(rows_where(matrix.lengths > 0), (QUERIES, 1))
    half = rows_where(rng.random(len(matrix.lengths)) < 0.5)
    print_header("Query", "Microseconds", "Recall")
    for name, size, allowed in [("top 10", 10, None), ("top 100", 100, None), ("top 10 of half the nodes", 10, half)]:
        questions = [(Node(args.type, int(row[0])), args.type, Selection(size, row, allowed)) for row in asked]
        queries.neighbors(*questions[0])
        start = time.perf_counter()
        found = [queries.neighbors(*question).rows for question in questions]
        seconds = (time.perf_counter() - start) / QUERIES
        truths = (exact.search(matrix.rows(row)[0], Selection(size, row, allowed)).rows for row in asked)
        recall = np.mean([np.isin(*pair).mean() for pair in zip(truths, found, strict=True)])
        print_row(name, f"{seconds * 1e6:.0f}", float(recall))


if __name__ == "__main__":
    main()
