"""Node classification with one choice of HIN2Vec changed at a time, as in the paper's Figure 6.

python -m benchmarks.hin2vec_ablations blogcatalog.tsv.gz --labels member
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.tables import print_header, print_row
from hinsight.cli.evaluate import read_graph
from hinsight_core.evaluation.classification import evaluate_classification
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.progress import finish

# From a spectral start the vectors move little, so the choices of the paper are tried from a random one.
RANDOM = {"start": "random", "walk_length": 128, "walks_per_node": 10}
PAPER = {"offset": False, "steady_gates": False, "replace": "either", "filter_hops": 1, "damp_weights": False}
VARIANTS = {
    "defaults": {},
    "spectral start alone": {"learning_rate": 1e-6, "walks_per_node": 1},
    "random start": RANDOM,
    "random start, sigmoid gates": RANDOM | {"gate": "sigmoid"},
    "random start, cycles kept": RANDOM | {"cycles": "keep"},
    "random start, negatives of any type": RANDOM | {"negative_types": "any"},
    "random start, all three": RANDOM | {"gate": "sigmoid", "cycles": "keep", "negative_types": "any"},
    "random start, no offset": RANDOM | {"offset": False},
    "the paper's model": RANDOM | PAPER,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges", type=Path)
    parser.add_argument("--labels", required=True, help="the edge type that links nodes to their labels")
    parser.add_argument("--params", default="", help="upload parameters, as a query string")
    parser.add_argument("--only", action="append", choices=VARIANTS, help="run this variant; repeatable")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    graph = read_graph(args.edges, args.params, set())
    print_header("Variant", "Weighted F1", "Macro-F1", "Top-k micro-F1")
    for name in args.only or VARIANTS:
        config = Hin2VecConfig.model_validate(VARIANTS[name])
        runs = [
            finish(evaluate_classification(graph, args.labels, None, config, seed, args.threads))
            for seed in range(args.seeds)
        ]
        means = np.mean([(run.weighted_f1, run.macro_f1, run.top_k_micro_f1) for run in runs], axis=0)
        print_row(name, *means)


if __name__ == "__main__":
    main()
