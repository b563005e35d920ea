"""Record a small database of this release, and its answers, for every later release to open.

python -m tests.stored.record
"""

import csv
import gzip
import io
import json
from pathlib import Path

from hinsight.storage.backup import back_up
from hinsight.storage.embedded import embedded_postgres
from hinsight.storage.model_file import FORMAT_VERSION
from hinsight_core.arrays import LAYOUTS, pack
from hinsight_core.model.warmup import sample_model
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
# Since format 2.
TIMED_QUESTIONS = [
    ("/links", {"node": "user:4", "edge_type": "rated", "k": 3}),
    ("/links", {"node": "user:4", "edge_type": "rated", "only_linked": True, "k": 3}),
    ("/links", {"node": "user:4", "edge_type": "rated", "method": "trending", "k": 3}),
    ("/neighbors", {"node": "item:1", "where": "price<20", "fields": "*", "k": 3}),
    ("/vectors", {"node": "item:new"}),
]
EXPORTS = ("/edges", "/nodes/export")
START, HOUR = 1_700_000_000, 3600


def answers(api, version):
    questions = QUESTIONS + TIMED_QUESTIONS * (version > 1)
    found = {"replies": [api.get(route, **params) for route, params in questions], "edges": sorted(api.edges().items())}
    if version > 1:
        texts = (api.send("GET", route).content.decode("utf-8-sig") for route in EXPORTS)
        found["exports"] = [sorted(csv.DictReader(io.StringIO(text)), key=str) for text in texts]
    return found


def layout(model):
    """The stored names of each kind that `model` has, with the type and the dimensions of each array."""
    outline, arrays = pack(model)
    kinds = {}

    def visit(value):
        match value:
            case {"array": position}:
                return {f"{arrays[position].dtype}[{arrays[position].ndim}]"}
            case {"kind": kind, "fields": fields}:
                for name, each in fields.items():
                    kinds.setdefault(kind, {}).setdefault(name, set()).update(visit(each))
            case {"pairs": items} | [*items]:
                return set().union(*map(visit, items))
        return set()

    visit(outline)
    return {kind: {name: " ".join(sorted(each)) for name, each in names.items()} for kind, names in kinds.items()}


def present_layout():
    """Kinds that the sample model lacks are listed by their names alone."""
    declared = {kind: dict.fromkeys(each.fields, "") for kind, each in LAYOUTS.items() if not kind.startswith("test.")}
    return declared | layout(sample_model())


def describe(api, items):
    colours = ("red", "blue", "green", "white")
    nodes = [
        {"type": "item", "id": name, "price": at + 0.5, "hidden": at == 6, "colour": colours[at % 4]}
        | {"about": f"A {colours[at % 4]} mug", "photo": [at % 4, 1.5], "added": "2023-11-01T10:00:00Z"}
        for name, at in items
    ]
    params = {"attributes": ["price", "hidden", "colour", "added"], "text": "about", "vector_column": "photo"}
    api.send("POST", "/nodes", params=params, json={"nodes": nodes})


def fill(api):
    """A trained model, and after it every kind of change."""
    follows = [(f"user:{user}", "follows", f"user:{(user + 4) % 40}", 1 + user % 3) for user in range(40)]
    api.upload([*planted_edges(users=40, items=28), *follows], directed="follows")
    pairs = [(user, item) for user, kind, item in planted_edges(40, 28, seed=1) if kind == "bought"]
    ratings = [(user, "rated", item, 1 + at % 5, START + at * 37 % 320 * HOUR) for at, (user, item) in enumerate(pairs)]
    api.upload(ratings, dislike_below=2, retention_days=14)
    api.upload([("user:4", "returned", "item:8")], negative="returned")
    describe(api, [(str(item), item) for item in range(28)])
    api.train(hin2vec={"dimensions": 8, "max_hops": 2}, threads=1)
    api.upload([("user:new", "bought", "item:1", 2), ("user:1", "bought", "item:2", 0)])
    api.upload([("user:4", "rated", f"item:{item}", item, START + 340 * HOUR) for item in (1, 4)])
    api.upload(follows[:1], "/edges/delete")
    api.upload(ratings[5:6], "/edges/delete")
    api.upload([("user:3", "bought", "item:7")], mode="replace_sources")
    api.upload([(f"item:{item}", "made_by", f"brand:{item % 4}") for item in range(28)], mode="replace")
    api.post("/nodes", nodes=[{"type": "item", "id": "5", "name": "Kettle"}])
    describe(api, [("new", 1), ("3", 30)])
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
        record.with_suffix(".json").write_text(json.dumps(answers(api, FORMAT_VERSION)) + "\n")
    record.with_suffix(".layout.json").write_text(json.dumps(present_layout(), indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
