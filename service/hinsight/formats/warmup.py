"""Read a tiny file, so that no upload waits for a kernel to compile or load."""

from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight_core.graph.schema import Schema


def warm_up_reading() -> None:
    options = EdgeOptions(source_type="user", target_type="user", edge_type="knows")
    read_edges(b'source,target\na,b\n"b",a\n', options, Schema(), Limits())
