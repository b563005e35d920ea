"""Ask a view what the query routes ask it, with no server, budget or deadline."""

from collections.abc import Callable, Mapping
from typing import Any

import orjson
from pydantic import ValidationError

from hinsight.serving import links, relevance, vectors
from hinsight.serving import questions as ask
from hinsight.serving.describing import invalid_input, to_json
from hinsight.serving.work import Work, complete
from hinsight_core.model.view import View

# By route, and by whether it is the POST that takes a batch.
QUERIES: dict[tuple[str, bool], tuple[type[ask.Question], Callable[[View, Any], Work[Any]]]] = {
    ("links", False): (ask.LinksQuestion, links.links),
    ("links", True): (ask.LinksBatch, links.links),
    ("neighbors", False): (ask.NeighborsQuestion, vectors.neighbors),
    ("neighbors", True): (ask.NeighborsBatch, vectors.neighbors),
    ("vectors", False): (ask.VectorQuestion, vectors.vector),
    ("vectors", True): (ask.VectorsQuestion, vectors.vectors),
    ("relevance", False): (ask.RelevanceQuestion, relevance.relevance),
    ("relevance", True): (ask.RelevanceBatch, relevance.scores),
    ("related", False): (ask.RelatedQuestion, relevance.related),
    ("related", True): (ask.RelatedBatch, relevance.related),
}


def answer(
    view: View, route: str, parameters: Mapping[str, Any], batch: bool = False, model_id: str = "local"
) -> dict[str, Any]:
    """The route's reply, as a client would have parsed it."""
    kind, work = QUERIES[route, batch]
    try:
        question = kind.model_validate(parameters)
    except ValidationError as error:
        raise invalid_input(error, kind, "field" if batch else "parameter") from None
    return {"model": model_id, "revision": 0, "stale": False, **orjson.loads(to_json(complete(work(view, question))))}
