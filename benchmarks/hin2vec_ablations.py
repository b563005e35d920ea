"""Node classification with one choice of HIN2Vec changed at a time, as in the paper's Figure 6.

python -m benchmarks.hin2vec_ablations blogcatalog.tsv.gz --labels member
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.graphs import read_graph
from benchmarks.tables import print_header, print_row
from hinsight_core.evaluation.classification import classify, labelled_nodes
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.training import train
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.progress import finish

PAPER: dict[str, object] = {"preset": "paper"}
VARIANTS: dict[str, dict[str, object]] = {
    "defaults": {},
    "spectral start alone": {"learning_rate": 1e-6, "popularity": 0},
    "random start": {"start": "random"},
    "paper": PAPER,
    "paper, as its text has it": PAPER | {"cycles": "drop", "replace": "either", "filter_hops": 1},
    "paper, false negatives filtered": PAPER | {"filter_hops": 1},
    "paper, with the offset and steady gates": PAPER | {"offset": True, "steady_gates": True},
    "paper, sigmoid gates": PAPER | {"gate": "sigmoid"},
    "paper, cycles dropped": PAPER | {"cycles": "drop"},
    "paper, negatives of any type": PAPER | {"negative_types": "any"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", type=Path)
    parser.add_argument("--labels", required=True, help="the edge type that links nodes to their labels")
    parser.add_argument("--only", action="append", choices=VARIANTS, help="run this variant; repeatable")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    graph = read_graph(args.edges)
    learned = graph.without({args.labels})
    print_header("Variant", "Weighted F1", "Macro-F1", "Top-k micro-F1")
    for name in args.only or VARIANTS:
        config = Hin2VecConfig.model_validate(VARIANTS[name])
        runs = []
        for rng in map(np.random.default_rng, range(args.seeds)):
            node_type, rows, truth = labelled_nodes(graph, learned, args.labels, None, rng)
            vectors = NodeVectors(finish(train(learned, config, rng, args.threads)), learned)
            runs.append(finish(classify(vectors.of(node_type, rows), truth, rng)))
        means = np.mean([(run.weighted_f1, run.macro_f1, run.top_k_micro_f1) for run in runs], axis=0)
        print_row(name, *means)


if __name__ == "__main__":
    main()
