"""What the PReP benchmarks share: reading a graph, fitting it, and the variants to compare."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np

from hinsight.cli import evaluate
from hinsight_core.graph.graph import Graph
from hinsight_core.prep.config import PrepConfig
from hinsight_core.prep.fitting import fit
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.progress import finish

VARIANTS: dict[str, dict[str, Any]] = {
    "PReP, No-NV": {"visibility": False},
    "PReP, No-PS": {"selectivity": False},
    "PReP, No-CS": {"synergy": False},
    "PReP, untempered": {"synergy_strength": 1},
    "PReP": {},
}


def read_graph(path: Path, directed: Sequence[str] = ()) -> Graph:
    return evaluate.read_graph(path, urlencode({"directed": directed}, doseq=True), set())


def fitted(graph: Graph, threads: int = 1, **options: Any) -> PrepQueries:
    return PrepQueries(finish(fit(graph, PrepConfig(**options), np.random.default_rng(0), threads)), graph)


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells: str | float) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:.4f}" for cell in cells), "|", flush=True)
