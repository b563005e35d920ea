"""The variants of PReP that the benchmarks compare."""

from typing import Any

import numpy as np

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


def fitted(graph: Graph, threads: int = 1, **options: Any) -> PrepQueries:
    return PrepQueries(finish(fit(graph, PrepConfig(**options), np.random.default_rng(0), threads)), graph)
