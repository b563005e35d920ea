"""Ask every kind of question of a tiny model, so that no user waits for a kernel to compile or load."""

from functools import partial
from typing import get_args

from hinsight.formats.warmup import warm_up_reading
from hinsight.serving.answers import answer
from hinsight_core.model.model import Model
from hinsight_core.model.view import View
from hinsight_core.model.warmup import SCHEMA, sample_changes, sample_model
from hinsight_core.ranking.config import Method


def warm_up(model: Model | None = None) -> None:
    """A sample `model` from an earlier start spares loading the kernels that only training needs."""
    model = model or sample_model()
    warm_up_reading()
    view = View(model).patched(SCHEMA, sample_changes(240, 240))
    ask, users = partial(answer, view), view.graph.nodes["user"]
    for user in (f"user:{users.id(0)}", f"user:{users.id(len(users) - 1)}"):
        ask("vectors", {"node": user})
        ask("neighbors", {"node": user, "not_linked_to": ["item:1"], "exclude": [f"user:{at}" for at in range(80)]})
        ask("neighbors", {"node": user, "candidates": ["user:1"], "linked_to": ["item:1"]})
        ask("links", {"node": user, "edge_type": "bought", "explain": True})
        ask("links", {"node": user, "edge_type": "bought", "only_linked": True, "max_per": "user:2"})
        ask("links", {"history": ["item:1"], "edge_type": "bought", "explain": True})
        ask("links", {"node": user, "edge_type": "bought", "where": "price<0.1", "history": ["item:1"]})
        for method in get_args(Method):
            ask("links", {"node": user, "edge_type": "bought", "method": method})
        ask("relevance", {"source": user, "target": "user:1", "explain": True})
        ask("relevance", {"pairs": [(user, "user:1")], "measure": "pathsim"}, batch=True)
        ask("related", {"node": user})
        ask("related", {"node": user, "measure": "pathsim"})
