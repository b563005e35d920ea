"""Answers from the paths between nodes."""

from collections import defaultdict
from functools import cache

import numpy as np

from hinsight.serving.describing import describe_node, describe_path
from hinsight.serving.filters import LOOK_UP_SECONDS
from hinsight.serving.lists import similar_nodes
from hinsight.serving.questions import (
    MOST_EXPLAINED,
    MeasureOptions,
    RelatedBatch,
    RelatedQuestion,
    RelevanceBatch,
    RelevanceQuestion,
)
from hinsight.serving.replies import EntryError, ListAnswer, ListsAnswer, Relevance, ScoresAnswer
from hinsight.serving.rules import Scorer
from hinsight.serving.work import Cost, Work, answer_each
from hinsight_core.errors import InvalidInput, NotFound
from hinsight_core.graph.nodes import Node
from hinsight_core.model.lineage import remembered_metapath
from hinsight_core.model.view import View
from hinsight_core.prep.queries import Scoring

_PAIRS_AT_ONCE = 500


def _scoring(view: View, options: MeasureOptions) -> Scoring:
    text = options.metapath
    metapath = None if text is None else remembered_metapath(view.model, view.graph.schema, text)
    return Scoring(options.measure, metapath, options.weighting)


def relevance(view: View, question: RelevanceQuestion) -> Work[Relevance]:
    return _relevance(view, (question.source, question.target), _scoring(view, question), question.explain)


def _relevance(view: View, pair: tuple[str, str], scoring: Scoring, explain: bool) -> Work[Relevance]:
    graph, queries = view.graph, view.prep
    source, target = graph.node(pair[0]), graph.node(pair[1])
    yield Cost(queries.relevance_cost(source, target, scoring, explain))
    found = queries.relevance(source, target, scoring, explain)
    reply: Relevance = {
        "source": {**describe_node(graph, source), "origin": view.origin(source)},
        "target": {**describe_node(graph, target), "origin": view.origin(target)},
        "score": found.score,
        "metapaths": [
            {"metapath": term.metapath, "count": term.count, "contribution": term.contribution} for term in found.terms
        ],
    }
    if explain:
        reply["paths"] = [describe_path(graph, path) for path in found.paths]
    return reply


def scores(view: View, question: RelevanceBatch) -> Work[ScoresAnswer]:
    if question.explain and len(question.pairs) > MOST_EXPLAINED:
        raise InvalidInput(f"At most {MOST_EXPLAINED} pairs are explained at once; send fewer, or drop explain.")
    queries, scoring, find = view.prep, _scoring(view, question), cache(view.graph.node)
    by_types: dict[tuple[str, str], list[int]] = defaultdict(list)
    errors: list[EntryError] = []
    yield Cost(2 * LOOK_UP_SECONDS * len(question.pairs))
    for index, (one, other) in enumerate(question.pairs):
        try:
            source, target = find(one), find(other)
        except NotFound as error:
            errors.append({"index": index, "detail": str(error)})
        else:
            by_types[source.type, target.type] += index, source.row, target.row
    steps = []
    for types, triples in by_types.items():
        for start in range(0, len(triples), 3 * _PAIRS_AT_ONCE):
            places, *rows = np.array(triples[start : start + 3 * _PAIRS_AT_ONCE], np.int32).reshape(-1, 3).T.copy()
            steps.append((places, (*types, rows[0], rows[1], scoring)))
    found = np.full(len(question.pairs), None, object)
    for at, (places, asked) in enumerate(steps):
        # The rest is estimated after the first step, which pays for whatever is prepared on first use.
        rest = sum(queries.scores_cost(*later) for _, later in steps[2:]) if at == 1 else 0
        yield Cost(queries.scores_cost(*asked), rest)
        found[places] = queries.scores(*asked)
    explanations = None
    if question.explain:
        explanations, _ = yield from answer_each(
            question.pairs,
            lambda pair: _relevance(view, pair, scoring, True),
            lambda pair: queries.relevance_cost(find(pair[0]), find(pair[1]), scoring, True),
        )
    return {"scores": found.tolist(), "errors": errors, "explanations": explanations}


def related(view: View, question: RelatedQuestion | RelatedBatch) -> Work[ListAnswer | ListsAnswer]:
    queries, scoring = view.prep, _scoring(view, question)

    def scorer(node: Node, node_type: str) -> Scorer:
        return Scorer(
            lambda selection: queries.related(node, node_type, selection, scoring),
            lambda selection: queries.related_cost(node, node_type, selection, scoring),
        )

    return similar_nodes(view, question, scoring.metapath, scorer)
