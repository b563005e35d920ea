"""Read a tiny file, so that no upload waits for a kernel or a library to load."""

from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight_core.graph.schema import Schema


def warm_up_reading() -> None:
    options = EdgeOptions(source_type="user", target_type="user", edge_type="knows", mutual=["*"])
    read_edges("source,target,time\né,b,1\nb,é,2\n".encode(), options, Schema(), Limits())
