"""The map from a node's content to the direction of its HIN2Vec vector."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from hinsight_core.arrays import Floats, Ints, stored
from hinsight_core.compiled import kernel
from hinsight_core.content.features import MOST_FEATURES, Features, Reader, fit_features, read_features
from hinsight_core.content.regression import Regression, examples_among, fit_regression, predict
from hinsight_core.graph.adjacency import Adjacency
from hinsight_core.graph.graph import Graph
from hinsight_core.intrinsics.borrowing import borrowed


@stored("content.map", "types")
@dataclass(frozen=True)
class ContentMap:
    """It has only the types whose content predicts the vectors of nodes that it was not fitted to."""

    types: dict[str, tuple[Features, Regression]] = field(default_factory=dict)

    def vectors(self, graph: Graph, node_type: str, rows: Ints) -> Floats | None:
        """(rows, d): predictions of unit vectors, so shorter the less the content says, and zeros for no content."""
        if node_type not in self.types:
            return None
        features, regression = self.types[node_type]
        return _predicted(features.reader(graph), graph.adjacency, regression, rows)


def fit_content_map(graph: Graph, vectors: Mapping[str, Floats]) -> ContentMap:
    """`vectors` has a row for each built node of a type, of zeros where the node is untrained."""
    types = {}
    for node_type, trained in vectors.items():
        if features := fit_features(graph, node_type, []):
            lengths = np.sqrt(np.einsum("ij,ij->i", trained, trained))
            rows = examples_among(np.flatnonzero(lengths).astype(np.int32))
            if regression := fit_regression(features.matrix(graph, rows), trained[rows] / lengths[rows, None]):
                types[node_type] = features, regression
    return ContentMap(types)


@kernel
def _predicted(reader: Reader, adjacency: Adjacency, regression: Regression, rows: Ints) -> Floats:
    reader, adjacency, regression = borrowed(reader), borrowed(adjacency), borrowed(regression)
    features, values = np.empty(MOST_FEATURES, np.int32), np.empty(MOST_FEATURES, np.float32)
    vectors = np.empty((len(rows), len(regression.mean)), np.float32)
    for at in range(len(rows)):
        count = read_features(reader, adjacency, rows[at], features, values)
        if not predict(regression, features, values, count, vectors[at]):
            vectors[at] = 0
    return vectors
