"""Ask every kind of question of a tiny model, so that no user waits for a kernel to compile or load."""

from contextlib import suppress

from hinsight.formats.warmup import warm_up_reading
from hinsight.serving import links, relevance, vectors
from hinsight.serving import questions as ask
from hinsight.serving.served import Served
from hinsight.storage.model_cache import ModelCache
from hinsight_core.model.view import View
from hinsight_core.model.warmup import SCHEMA, sample_changes, sample_model


def warm_up(kept: ModelCache | None = None) -> None:
    """A model that is `kept` from an earlier start spares loading the kernels that only training needs."""
    model = kept.open_any() if kept else None
    if model is None:
        model = sample_model()
        if kept:
            with suppress(OSError):
                kept.write(model)
    warm_up_reading()
    served = Served("sample", View(model).patched(SCHEMA, sample_changes(100, 100)), 0, 0)
    users = served.view.graph.nodes["user"]
    for user in (f"user:{users.id(0)}", f"user:{users.id(len(users) - 1)}"):
        vectors.vector(served, ask.VectorQuestion(node=user), False)
        vectors.neighbors(served, ask.NeighborsQuestion(node=user, not_linked_to=["item:1"]), False)
        vectors.neighbors(served, ask.NeighborsQuestion(node=user, candidates=["user:1"]), False)
        links.links(served, ask.LinksQuestion(node=user, edge_type="bought", explain=True), False)
        links.links(served, ask.LinksBatch(history=["item:1"], edge_type="bought"), False)
        relevance.relevance(served, ask.RelevanceQuestion(source=user, target="user:1", explain=True), False)
        relevance.scores(served, ask.RelevanceBatch(pairs=[(user, "user:1")], measure="pathsim"), False)
        relevance.related(served, ask.RelatedQuestion(node=user), False)
