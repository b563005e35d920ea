"""Compile or load every kernel by using it on a tiny graph, so that no user waits for it."""

import numpy as np
import pyarrow as pa

from hinsight_core.graph.building import build_graph
from hinsight_core.graph.changes import Action, attribute_changes, changes
from hinsight_core.graph.schema import Attribute, Relation, Schema
from hinsight_core.model.model import Model
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.progress import finish

_BOUGHT, _KNOWS = Relation("bought", "user", "item", dislike_below=2), Relation("knows", "user", "user")
_ABOUT, _PRICE = Attribute("item", "about", "words"), Attribute("item", "price", "number")
SCHEMA = Schema(("item", "user"), (_BOUGHT, _KNOWS), (_ABOUT, _PRICE))

_GROUPS = ("red mug", "blue plate", "green cup", "white bowl")


def sample_changes(nodes: int, edges: int) -> pa.Table:
    """Timed edges with dislikes, untimed ones, and attributes whose words tell who links to what."""
    rng, ids = np.random.default_rng(0), pa.array(map(str, range(nodes)))
    tables = [
        attribute_changes(_ABOUT, ids, pa.array(_GROUPS[node % len(_GROUPS)] for node in range(nodes))),
        attribute_changes(_PRICE, ids, pa.array(rng.random(nodes))),
    ]
    for relation in SCHEMA.relations:
        sources = rng.integers(nodes, size=edges)
        targets = (sources + len(_GROUPS) * rng.integers(nodes, size=edges)) % nodes
        tables.append(
            changes(
                Action.SET_EDGE,
                edge_type=relation.edge_type,
                source_type=relation.source_type,
                target_type=relation.target_type,
                source=ids.take(sources),
                target=ids.take(targets),
                weight=rng.integers(1, 9, size=edges).astype(np.float32),
                time=np.arange(edges) * 3_600_000_000 if relation == _BOUGHT else None,
            )
        )
    return pa.concat_tables(tables)


def sample_model() -> Model:
    return finish(train_model(build_graph(SCHEMA, sample_changes(80, 1200)), TrainingRequest(), threads=1)).model
