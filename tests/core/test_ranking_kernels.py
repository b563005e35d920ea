import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hinsight_core.graph.walking import most_rows, scratch_for
from hinsight_core.progress import finish
from hinsight_core.ranking import als, ease
from hinsight_core.ranking.evaluation import evaluate
from hinsight_core.ranking.evidence import links_of
from hinsight_core.ranking.learning import gradient
from hinsight_core.ranking.paths import arrivals, keep_largest, walk
from hinsight_core.ranking.planning import Planner
from hinsight_core.ranking.scorer import Scorer, score
from tests.graphs import graph_of, planted_edges, small_graphs


def hop_of(graph, edge_type="bought"):
    return next(hop for hop in graph.schema.hops.values() if hop.edge_type == edge_type)


def dense(graph, hop):
    return (graph.matrix(hop).toarray() > 0).astype(float)


def walked_from(graph, hop, row):
    """The meta-paths of a hop's ranker, their routes, and what each brings to every target."""
    metapaths, routes, *_ = Planner(graph).plan(hop)
    scratch = scratch_for(most_rows(graph))
    frontiers = walk(graph.adjacency, routes, hop.number, row, links_of(graph, hop.number, row).targets, scratch)
    rows = np.arange(len(graph.nodes[hop.target_type]), dtype=np.int32)
    found = arrivals(graph.adjacency, routes, frontiers, rows, scratch.sums)
    assert not scratch.sums.any()
    return metapaths, routes, found


@pytest.mark.parametrize("items", [60, 1000])
def test_ease_matches_its_closed_form(items):
    graph = graph_of(planted_edges(users=400, items=items, per_user=12))
    hop = hop_of(graph)
    solved, links = ease.solve(graph, hop), dense(graph, hop.number)
    degrees = links.sum(axis=1)
    links = links[:, solved.head]
    gram = links.T @ (links * (degrees**-0.5 * degrees.sum() / np.sqrt(degrees).sum())[:, None])
    inverse = np.linalg.inv(gram + np.diag(120 + 0.6 * gram.diagonal()))
    weights = np.eye(len(gram)) - inverse / inverse.diagonal()

    linked = np.sort(solved.head[::2])
    leanings = np.resize(np.array([-1, 0, 1, 1], np.float32), len(linked))
    said = weights[solved.places[linked]]
    expected = [3 * said.sum(axis=0), 3 * leanings @ said, said.max(axis=0).clip(0)]
    assert_allclose(ease.ease_scores(solved, linked, 3, leanings), expected, atol=0.03 * expected[0].max())


def test_folding_in_solves_the_least_squares_of_als():
    graph = graph_of(planted_edges())
    hop = hop_of(graph)
    factors = finish(als.factorise(graph, hop, np.random.default_rng(0), 1))[hop.number]
    linked = links_of(graph, hop.number, 0).targets
    own = factors.rows[linked]
    expected = np.linalg.solve(factors.gram + 3 * own.T @ own, 4 * own.sum(axis=0))
    with_a_new_row = np.append(linked, np.int32(len(factors.rows)))
    assert_allclose(factors.folded_in(with_a_new_row, 1), expected, atol=1e-3)


@given(small_graphs())
def test_walks_match_matrix_products(graph):
    for hop in graph.schema.hops.values():
        metapaths, _, found = walked_from(graph, hop, 0)
        for metapath, arrived in zip(metapaths, found, strict=True):
            values = dense(graph, metapath.numbers[0])[0]
            for at, step in enumerate(metapath.hops[1:], 2):
                matrix = dense(graph, step.number)
                values /= np.sqrt(np.maximum(matrix.sum(axis=1), 1))
                if at == 3:
                    values **= 2
                    values[0] *= step.source_type != hop.source_type
                values = values @ matrix
            assert_allclose(arrived, values, rtol=1e-5)


def test_hubs_are_sampled_or_taken_backwards():
    size = 12_000
    edges = [(f"user:{at}", "bought", f"item:{at}") for at in range(size)]
    edges += [(f"user:{at}", "lives_in", "city:one") for at in range(size)]
    edges += [(f"item:{at}", "has", f"genre:{at % 2}") for at in range(size)]
    graph = graph_of(edges)
    metapaths, routes, found = walked_from(graph, hop_of(graph), 0)
    by_middle = {each.hops[1].edge_type: at for at, each in enumerate(metapaths)}
    assert 0 < np.count_nonzero(found[by_middle["lives_in"]]) <= routes.budgets[by_middle["lives_in"]] < size / 4
    is_even = np.array(graph.nodes["item"].id_column().to_pylist(), int) % 2 == 0
    assert_allclose(found[by_middle["has"]], is_even)


@given(st.lists(st.integers(0, 15), max_size=40), st.integers(1, 20))
def test_the_largest_values_are_kept(numbers, keep):
    rows, values = np.arange(len(numbers), dtype=np.int32), np.array(numbers, float)
    count = keep_largest(rows, values, len(rows), keep, np.empty(64, np.int64))
    assert rows[:count].tolist() == sorted(np.argsort(-np.array(numbers), kind="stable")[:keep])
    assert values[:count].tolist() == [numbers[row] for row in rows[:count]]


def random_scorer(rng, dtype):
    return Scorer(*(rng.standard_normal(shape).astype(dtype) for shape in (5, (5, 7), (2, 7), 7, 7)))


def network(scorer, features, context):
    units = np.maximum(features @ scorer.inputs + context @ scorer.contexts + scorer.biases, 0)
    return features @ scorer.direct + units @ scorer.outputs


def test_scores_and_shares_match_the_network():
    rng = np.random.default_rng(0)
    scorers = [random_scorer(rng, np.float32), Scorer.linear(np.ones(5, np.float32), 2)]
    features, context = rng.random((45, 5), np.float32), rng.random(2, np.float32)
    expected = np.mean([network(each, features, context) - network(each, 0 * features, context) for each in scorers], 0)
    mean = Scorer.mean(scorers)
    assert_allclose(score(mean, features, context), expected, atol=1e-5)
    assert score(mean, features[40:], context).tolist() == score(mean, features, context)[40:].tolist()

    along = np.linspace(0, 1, 4001)[:, None] * features[0]
    slopes = [
        (network(mean, along + 1e-6 * step, context) - network(mean, along, context)) / 1e-6 for step in np.eye(5)
    ]
    assert_allclose(mean.shares(features, context)[0], features[0] * np.mean(slopes, axis=1), atol=5e-3)


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    scorer, features, contexts = random_scorer(rng, float), rng.random((3, 6, 5)), rng.random((3, 2))
    targets, padding = rng.random((3, 6)) * [1, 0, 1, 0, 0, 0], np.tile([0, 0, 0, 0, 0, -1e9], (3, 1))

    def loss():
        scores = network(scorer, features, contexts[:, None]) + padding
        return -(targets * (scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))).sum() / 3

    for values, slopes in zip(scorer, gradient(scorer, features, contexts, targets, padding), strict=True):
        for place in np.ndindex(values.shape):
            before = loss()
            values[place] += 1e-7
            assert slopes[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-4)


def test_quality_is_measured_on_the_hidden_links():
    hidden = graph_of([("user:0", "bought", "item:1"), ("user:1", "bought", "item:0")], lone=["item:2", "item:3"])
    lists = {"ranker": [np.array([2, 1], np.int32), np.array([2], np.int32)]}
    quality = evaluate(hidden, hop_of(hidden), np.arange(2, dtype=np.int32), lists).methods["ranker"]
    expected = {"ndcg10": 0.5 / np.log2(3), "recall10": 0.5, "recall100": 0.5, "map": 0.25, "coverage": 0.5}
    assert quality.model_dump() == pytest.approx(expected)


def test_a_rare_edge_type_among_many_keeps_its_own_metapath():
    rng = np.random.default_rng(0)
    edges = [(f"user:{user}", f"kind{kind}", f"item:{item}") for user, item, kind in rng.integers(30, size=(3000, 3))]
    graph = graph_of(edges + [(f"user:{at % 3}", "bought", f"item:{at // 2}") for at in range(8)])
    metapaths = Planner(graph).plan(hop_of(graph)).metapaths
    assert len(metapaths) == 20
    assert [hop.edge_type for hop in metapaths[0].hops] == ["bought"] * 3
