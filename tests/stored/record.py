"""Record a small database of this release, and its answers, for every later release to open.

python -m tests.stored.record
"""

import gzip
import io
import json
from pathlib import Path

from hinsight.storage.backup import back_up
from hinsight.storage.embedded import embedded_postgres
from hinsight.storage.model_file import FORMAT_VERSION
from tests import services
from tests.graphs import planted_edges

FOLDER = Path(__file__).parent
GRAPH = "stored-shop"
QUESTIONS = [
    ("/vectors", {"node": "item:1"}),
    ("/vectors", {"node": "user:new"}),
    ("/neighbors", {"node": "item:1", "k": 3}),
    ("/links", {"node": "user:1", "edge_type": "bought", "k": 3}),
    ("/links", {"node": "user:2", "edge_type": "follows", "k": 3}),
    ("/relevance", {"source": "item:1", "target": "item:5"}),
    ("/related", {"node": "user:1", "k": 3}),
    ("/nodes", {"q": "kettle"}),
]


def answers(api):
    return {"replies": [api.get(route, **params) for route, params in QUESTIONS], "edges": sorted(api.edges().items())}


def fill(api):
    """A trained model, and after it every kind of change."""
    follows = [(f"user:{user}", "follows", f"user:{(user + 4) % 40}", 1 + user % 3) for user in range(40)]
    api.upload([*planted_edges(users=40, items=28), *follows], directed="follows")
    api.train(hin2vec={"dimensions": 8, "max_hops": 2}, threads=1)
    api.upload([("user:new", "bought", "item:1", 2), ("user:1", "bought", "item:2", 0)])
    api.upload(follows[:1], "/edges/delete")
    api.upload([("user:3", "bought", "item:7")], mode="replace_sources")
    api.upload([(f"item:{item}", "made_by", f"brand:{item % 4}") for item in range(28)], mode="replace")
    api.post("/nodes", nodes=[{"type": "item", "id": "5", "name": "Kettle"}])
    api.post("/nodes/delete", nodes=["user:9"])


def main():
    backup = io.BytesIO()
    with (
        services.scratch_folder() as folder,
        embedded_postgres(folder) as database_url,
        services.service(database_url=database_url) as url,
    ):
        api = services.GraphApi(url, GRAPH)
        fill(api)
        back_up(database_url, backup)
        record = FOLDER / f"format-{FORMAT_VERSION}"
        record.with_suffix(".backup.gz").write_bytes(gzip.compress(backup.getvalue()))
        record.with_suffix(".json").write_text(json.dumps(answers(api)) + "\n")


if __name__ == "__main__":
    main()
