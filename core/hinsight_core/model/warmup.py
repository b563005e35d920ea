"""Compile or load every kernel by using it on a tiny graph, so that no user waits for it."""

import numpy as np
import pyarrow as pa

from hinsight_core.graph.building import build_graph
from hinsight_core.graph.changes import Action, changes
from hinsight_core.graph.schema import Relation, Schema
from hinsight_core.model.model import Model
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.progress import finish

SCHEMA = Schema(("item", "user"), (Relation("bought", "user", "item"), Relation("knows", "user", "user")))


def sample_changes(nodes: int, edges: int) -> pa.Table:
    rng = np.random.default_rng(0)
    return pa.concat_tables(
        changes(
            Action.SET_EDGE,
            edge_type=relation.edge_type,
            source_type=relation.source_type,
            target_type=relation.target_type,
            source=pa.array(map(str, rng.integers(nodes, size=edges))),
            target=pa.array(map(str, rng.integers(nodes, size=edges))),
            weight=rng.integers(1, 5, size=edges).astype(np.float32),
        )
        for relation in SCHEMA.relations
    )


def sample_model() -> Model:
    return finish(train_model(build_graph(SCHEMA, sample_changes(40, 300)), TrainingRequest(), threads=1)).model
