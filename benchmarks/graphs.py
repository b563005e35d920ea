"""Read the graph that a benchmark is given."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.shops import write_shop
from hinsight.local import LocalGraph
from hinsight_core.graph.graph import Graph


def read_graph(source: Path | str, directed: Sequence[str] = ()) -> Graph:
    """`source` is a five-column edge file, or the number of edges of a shop to generate."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_shop(Path(folder, "edges.csv"), int(str(source))) if str(source).isdigit() else Path(source)
        graph = LocalGraph()
        graph.upload(path, directed=list(directed), mutual="*")
    return graph.build()
