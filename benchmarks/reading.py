"""How much processor time reading an upload takes, with no server: python -m benchmarks.reading"""

import io
import time

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.tables import print_header, print_row
from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight_core.graph.schema import Schema

ROWS = 1_000_000
OPTIONS = EdgeOptions(source_type="user", target_type="item", edge_type="bought")


def files() -> dict[str, tuple[bytes, int]]:
    """Each file with its number of rows."""
    rng = np.random.default_rng(0)
    edges = pa.table({"source": rng.integers(ROWS // 10, size=ROWS), "target": rng.integers(ROWS // 50, size=ROWS)})
    seconds = pa.array(1_600_000_000 + 60 * np.arange(ROWS))
    stamps = seconds.cast(pa.timestamp("s"))
    events = edges.append_column("time", seconds)
    tables = {
        "CSV, no times": edges,
        "CSV, Unix times": events,
        "CSV, ISO 8601": edges.append_column("time", stamps),
        "CSV, 31/01/2024 20:26": edges.append_column("time", pc.strftime(stamps, "%d/%m/%Y %H:%M")),
    }
    found = {"JSON, one event": (orjson.dumps(events[:1].to_pylist()), 1)}
    found["JSON, 100 events"] = orjson.dumps(events[:100].to_pylist()), 100
    for name, table in tables.items():
        pyarrow.csv.write_csv(table, file := io.BytesIO())
        found[name] = file.getvalue(), ROWS
    pq.write_table(tables["CSV, ISO 8601"], file := io.BytesIO())
    return found | {"Parquet, timestamps": (file.getvalue(), ROWS)}


def main() -> None:
    print_header("Upload", "Rows", "Milliseconds", "Rows a second")
    for name, (body, rows) in files().items():
        taken = []
        for _ in range(3 if rows == ROWS else 500):
            start = time.process_time()
            read_edges(body, OPTIONS, Schema(), Limits())
            taken.append(time.process_time() - start)
        print_row(name, f"{rows:,}", f"{np.median(taken) * 1000:,.2f}", f"{rows / np.median(taken):,.0f}")


if __name__ == "__main__":
    main()
