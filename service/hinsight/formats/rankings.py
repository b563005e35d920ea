"""Every node's best links as a Parquet file."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from hinsight.formats.streaming import parquet_stream
from hinsight_core.graph.schema import Hop
from hinsight_core.ranking.queries import LinkQueries, Seeker, unlinked

_SCHEMA = pa.schema(
    [
        ("source_type", pa.string()),
        ("source", pa.string()),
        ("rank", pa.int32()),
        ("target_type", pa.string()),
        ("target", pa.string()),
        ("score", pa.float64()),
    ]
)
_BATCH_NODES = 2000
_BATCH_ROWS = 100_000


def write_rankings(queries: LinkQueries, hop: Hop, k: int) -> Iterator[bytes]:
    """The file's bytes: for each node that is not erased, the list that a links query gives, with ranks from 1."""
    return parquet_stream(_tables(queries, hop, k), _SCHEMA)


def _tables(queries: LinkQueries, hop: Hop, k: int) -> Iterator[pa.Table]:
    graph, size = queries.graph, min(_BATCH_NODES, _BATCH_ROWS // k)
    present = graph.nodes[hop.source_type].present()
    source_ids, target_ids = (graph.nodes[name].id_column() for name in (hop.source_type, hop.target_type))
    for start in range(0, len(present), size):
        rows = present[start : start + size]
        lists = [queries.rank(hop, Seeker(row), unlinked(graph, hop, row, k)) for row in rows.tolist()]
        lengths = [len(each.rows) for each in lists]
        columns = [
            pa.repeat(hop.source_type, sum(lengths)),
            source_ids.take(np.repeat(rows, lengths)),
            np.concatenate([np.arange(1, length + 1) for length in lengths]),
            pa.repeat(hop.target_type, sum(lengths)),
            target_ids.take(np.concatenate([each.rows for each in lists])),
            np.concatenate([each.scores for each in lists]),
        ]
        yield pa.Table.from_arrays(columns, schema=_SCHEMA)
