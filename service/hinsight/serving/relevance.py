"""Answers from the paths between nodes."""

from collections import defaultdict
from functools import cache

import numpy as np

from hinsight.serving.describing import answer_each, describe_node, describe_path, stamp
from hinsight.serving.lists import similar_nodes
from hinsight.serving.questions import (
    MOST_EXPLAINED,
    MeasureOptions,
    RelatedBatch,
    RelatedQuestion,
    RelevanceBatch,
    RelevanceQuestion,
)
from hinsight.serving.replies import EntryError, ListReply, ListsReply, Relevance, RelevanceReply, ScoresReply
from hinsight.serving.served import Served
from hinsight_core.errors import InvalidInput, NotFound, NotQuick
from hinsight_core.graph.metapath import parse_metapath
from hinsight_core.graph.nodes import Node
from hinsight_core.model.view import View
from hinsight_core.prep.queries import Scoring
from hinsight_core.selection import Ranked, Selection


def _scoring(view: View, options: MeasureOptions) -> Scoring:
    metapath = None if options.metapath is None else parse_metapath(view.graph.schema, options.metapath)
    return Scoring(options.measure, metapath, options.weighting)


def relevance(served: Served, question: RelevanceQuestion, hurry: bool) -> RelevanceReply:
    pair, scoring = (question.source, question.target), _scoring(served.view, question)
    return {**stamp(served), **_relevance(served.view, pair, scoring, question.explain, hurry)}


def _relevance(view: View, pair: tuple[str, str], scoring: Scoring, explain: bool, hurry: bool) -> Relevance:
    graph, queries = view.graph, view.prep
    source, target = graph.node(pair[0]), graph.node(pair[1])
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


def scores(served: Served, question: RelevanceBatch, hurry: bool) -> ScoresReply:
    if hurry:
        raise NotQuick
    if question.explain and len(question.pairs) > MOST_EXPLAINED:
        raise InvalidInput(f"At most {MOST_EXPLAINED} pairs are explained at once; send fewer, or drop explain.")
    view, scoring = served.view, _scoring(served.view, question)
    queries, find = view.prep, cache(view.graph.node)
    by_types: dict[tuple[str, str], list[int]] = defaultdict(list)
    errors: list[EntryError] = []
    for index, (one, other) in enumerate(question.pairs):
        try:
            source, target = find(one), find(other)
        except NotFound as error:
            errors.append({"index": index, "detail": str(error)})
        else:
            by_types[source.type, target.type] += index, source.row, target.row
    found = np.full(len(question.pairs), None, object)
    for (source_type, target_type), triples in by_types.items():
        places, sources, targets = np.array(triples, np.int32).reshape(-1, 3).T.copy()
        found[places] = queries.scores(source_type, target_type, sources, targets, scoring)
    explanations = None
    if question.explain:
        explanations, _ = answer_each(question.pairs, lambda pair: _relevance(view, pair, scoring, True, False))
    return {**stamp(served), "scores": found.tolist(), "errors": errors, "explanations": explanations}


def related(served: Served, question: RelatedQuestion | RelatedBatch, hurry: bool) -> ListReply | ListsReply:
    queries, scoring = served.view.prep, _scoring(served.view, question)

    def rank(node: Node, node_type: str, selection: Selection) -> Ranked:
        return queries.related(node, node_type, selection, scoring)

    return similar_nodes(served, question, scoring.metapath, rank, hurry)
