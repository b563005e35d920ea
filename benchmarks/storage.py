"""A first start, the bytes kept in Postgres, upkeep under a stream of small writes, and deleting a graph.

python -m benchmarks.storage [EDGES]
"""

import os
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import psutil
import psycopg

from benchmarks.harness import HINSIGHT, Server, post, started, streaming
from benchmarks.shops import write_shop
from benchmarks.tables import print_header, print_row
from hinsight.client import Client
from hinsight.storage.embedded import shared_embedded_postgres

_STREAM_SECONDS = 60
_WRITES_PER_SECOND = 50


def cpu_seconds(server: Server, command: str) -> float:
    (process,) = (each for each in psutil.Process(server.pid).children() if each.cmdline()[-1] == command)
    return sum(process.cpu_times()[:2])


def stored_megabytes(data_dir: Path, table: str) -> str:
    with shared_embedded_postgres(data_dir) as url, psycopg.connect(url) as connection:
        ((size,),) = connection.execute(f"SELECT sum(octet_length(data)) FROM {table}")
    return f"{size / 1e6:.1f} MB"


def under_a_stream(server: Server) -> None:
    head = b"source,source_type,target,target_type,edge_type\n"
    writes = (post("/v1/graphs/shop/edges", head + b"%d,user,%d,item,bought" % (at, at * 7 % 997)) for at in count())
    with streaming(server, writes, _WRITES_PER_SECOND):
        # The first rounds load the kernels, and score more events than the later ones.
        time.sleep(_STREAM_SECONDS / 2)
        before = {command: cpu_seconds(server, command) for command in ("api", "worker")}
        time.sleep(_STREAM_SECONDS)
        for command, seconds in before.items():
            share = (cpu_seconds(server, command) - seconds) / _STREAM_SECONDS
            print_row(f"The {command} under {_WRITES_PER_SECOND} single writes a second", f"{share:.0%} of a core")


def main(edges: str = "1000000") -> None:
    print_header("What", "Result")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
        with started(*HINSIGHT, "serve", "--data-dir", folder / "data") as server:
            print_row("From a first `hinsight serve` to ready", f"{server.start_seconds:.1f} s")
            begun, client = time.perf_counter(), Client(server.url)
            client.graph("tiny").upload(write_shop(folder / "tiny.csv", 2000))
            client.graph("tiny").train()
            print_row("To a first tiny model", f"{server.start_seconds + time.perf_counter() - begun:.1f} s")
            client.graph("tiny").delete()

            shop = client.graph("shop")
            shop.upload(write_shop(folder / "shop.csv", int(edges)))
            print_row(f"A model of {int(edges):,} edges, as a file", f"{shop.train()['bytes'] / 1e6:.1f} MB")
            print_row("The model in Postgres", stored_megabytes(folder / "data", "model_chunks"))
            print_row("The log in Postgres", stored_megabytes(folder / "data", "revision_chunks"))
            under_a_stream(server)
            begun = time.perf_counter()
            shop.delete()
            print_row("Deleting the graph", f"{time.perf_counter() - begun:.3f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
