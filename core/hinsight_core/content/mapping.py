"""The map from a node's content to the direction of its HIN2Vec vector."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from hinsight_core.arrays import Floats, Ints, stored
from hinsight_core.content.features import Features, fit_features
from hinsight_core.content.regression import Regression, examples_among, fit_regression
from hinsight_core.graph.graph import Graph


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
        return features.predicted(graph, regression, rows)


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
