import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hinsight_core.errors import TrainingFailed
from hinsight_core.graph.walking import keep_largest
from hinsight_core.ranking.evaluation import Answers, evaluate
from hinsight_core.ranking.learning import Lesson, gradient
from hinsight_core.ranking.query import Query, Snapshot, Subject, links_of
from hinsight_core.ranking.scorer import Network, Scorer, score
from hinsight_core.ranking.signals import als, ease, ease_solver
from hinsight_core.ranking.signals.protocol import Feature, Inputs
from hinsight_core.ranking.signals.walks import Walks
from tests.graphs import graph_of, planted_edges, small_graphs


def fitted(signal, graph, hop):
    inputs = Inputs(graph, [hop], None, None, 0, frozenset(), {}, np.random.default_rng(0), 1)
    return signal.fit(inputs, {})[hop.number]


def hop_of(graph, edge_type="bought"):
    return next(hop for hop in graph.schema.hops.values() if hop.edge_type == edge_type)


def dense(graph, hop):
    return (graph.matrix(hop).toarray() > 0).astype(float)


def walked_from(graph, hop, row):
    """The walks of a hop's ranker, and the share of its peak that each brings to every target."""
    walks, query = fitted(Walks, graph, hop), Query.of(Snapshot.of(graph, None, None), hop, Subject(row))
    found = np.zeros((len(walks.features), query.row_count), np.float32)
    walks.read(query).compute(np.arange(query.row_count, dtype=np.int32), found)
    assert not query.scratch.sums.any()
    return walks, found**2, query.free_rows()


@pytest.mark.parametrize("items", [60, 1000])
def test_ease_matches_its_closed_form(items):
    graph = graph_of(planted_edges(users=400, items=items, per_user=12))
    hop = hop_of(graph)
    solved, links = ease_solver.solve(graph, hop), dense(graph, hop.number)
    degrees = links.sum(axis=1)
    links = links[:, solved.head]
    gram = links.T @ (links * (degrees**-0.5 * degrees.sum() / np.sqrt(degrees).sum())[:, None])
    inverse = np.linalg.inv(gram + np.diag(120 + 0.6 * gram.diagonal()))
    weights = np.eye(len(gram)) - inverse / inverse.diagonal()

    linked = np.sort(solved.head[::2])
    centred = np.resize(np.array([-1, 0, 1, 0], np.float32), len(linked))
    said, found = weights[solved.places[linked]], np.zeros((5, len(gram)), np.float32)
    ease.add_links(*solved[1:], linked, np.exp(centred).repeat(3), 3, found)
    faded = np.array([0.99 ** np.arange(len(linked)), np.full(len(linked), 2)], np.float32)
    ease.add_history(*solved[1:], linked[:100], faded, found[3:])
    expected = [3 * said.sum(axis=0), 3 * centred @ said, said.max(axis=0).clip(0)]
    expected += [faded[0, :100] @ said[:100], said[:100].sum(axis=0)]
    assert_allclose(found, expected, atol=0.03 * expected[0].max())


def test_a_matrix_that_cannot_be_inverted_fails_the_training():
    with pytest.raises(TrainingFailed, match="LAPACK"):
        ease_solver._inverse(-np.eye(700, dtype=np.float32))


def test_folding_in_solves_the_least_squares_of_als():
    graph = graph_of(planted_edges())
    hop = hop_of(graph)
    factors = fitted(als.Als, graph, hop)
    linked = links_of(graph, hop.number, 0).targets
    own = factors.factors[linked]
    expected = np.linalg.solve(factors.gram + 3 * own.T @ own, 4 * own.sum(axis=0))
    with_a_new_row = np.append(linked, np.int32(len(factors.factors)))
    assert_allclose(als.fold_in(factors.factors, factors.gram, with_a_new_row, 1)[0], expected, atol=1e-3)


@given(small_graphs())
def test_walks_match_matrix_products(graph):
    for hop in graph.schema.hops.values():
        walks, found, free = walked_from(graph, hop, 0)
        for metapath, arrived in zip(walks.metapaths, found, strict=True):
            values = dense(graph, metapath.numbers[0])[0]
            for at, step in enumerate(metapath.hops[1:], 2):
                matrix = dense(graph, step.number)
                values /= np.sqrt(np.maximum(matrix.sum(axis=1), 1))
                if at == 3:
                    values **= 2
                    values[0] *= step.source_type != hop.source_type
                values = values @ matrix
            assert_allclose(arrived, np.minimum(values / values[free].max(initial=1e-12), 4), rtol=1e-5)


def test_hubs_are_sampled_or_taken_backwards():
    size = 12_000
    edges = [(f"user:{at}", "bought", f"item:{at}") for at in range(size)]
    edges += [(f"user:{at}", "lives_in", "city:one") for at in range(size)]
    edges += [(f"item:{at}", "has", f"genre:{at % 2}") for at in range(size)]
    graph = graph_of(edges)
    walks, found, _ = walked_from(graph, hop_of(graph), 0)
    by_middle = {each.hops[1].edge_type: at for at, each in enumerate(walks.metapaths)}
    assert 0 < np.count_nonzero(found[by_middle["lives_in"]]) <= max(way.budget for way in walks.ways[1:]) < size / 4
    is_even = np.array(graph.nodes["item"].id_column().to_pylist(), int) % 2 == 0
    assert_allclose(found[by_middle["has"]], is_even)


@given(st.lists(st.integers(0, 15), max_size=40), st.integers(1, 20))
def test_the_largest_values_are_kept(numbers, keep):
    rows, values = np.arange(len(numbers), dtype=np.int32), np.array(numbers, float)
    count = keep_largest(rows, values, len(rows), keep, np.empty(64, np.int64))
    assert rows[:count].tolist() == sorted(np.argsort(-np.array(numbers), kind="stable")[:keep])
    assert values[:count].tolist() == [numbers[row] for row in rows[:count]]


def random_scorer(rng, dtype):
    return Network(*(rng.standard_normal(shape).astype(dtype) for shape in (5, (5, 7), (2, 7), 7, 7)))


def network(scorer, features, context):
    units = np.maximum(features @ scorer.inputs + context @ scorer.contexts + scorer.biases, 0)
    return features @ scorer.direct + units @ scorer.outputs


def test_scores_and_shares_match_the_network():
    rng = np.random.default_rng(0)
    scorers = [random_scorer(rng, np.float32), Network.linear(np.ones(5, np.float32), 2)]
    features, context = rng.random((45, 5), np.float32), rng.random(2, np.float32)
    expected = np.mean([network(each, features, context) - network(each, 0 * features, context) for each in scorers], 0)
    mean = Network.mean(scorers)
    assert_allclose(score(*mean, features.T.copy(), context), expected, atol=1e-5)
    assert (
        score(*mean, features[40:].T.copy(), context).tolist() == score(*mean, features.T.copy(), context)[40:].tolist()
    )

    along = np.linspace(0, 1, 4001)[:, None] * features[0]
    slopes = [
        (network(mean, along + 1e-6 * step, context) - network(mean, along, context)) / 1e-6 for step in np.eye(5)
    ]
    assert_allclose(mean.shares(features.T, context)[0], features[0] * np.mean(slopes, axis=1), atol=5e-3)


def test_a_scorer_finds_its_features_by_name():
    network = random_scorer(np.random.default_rng(0), np.float32)
    scorer = Scorer(tuple(f"a/{at}" for at in range(5)), ("x", "y"), network)
    found = scorer.reading([Feature("a", "3"), Feature("new", "one", prior=2), Feature("a", "0")], ["y", "z"])
    assert_allclose(found.direct, [network.direct[3], 2, network.direct[0]])
    assert_allclose(found.inputs, [network.inputs[3], np.zeros(7), network.inputs[0]])
    assert_allclose(found.contexts, [network.contexts[1], np.zeros(7)])


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    scorer = random_scorer(rng, float)
    gains = [np.array(each, float) for each in ([1, 0, 1, 0, 0, 1], [0, 0.3, 0, 0], [0, 0, 0, 0, 1])]
    lessons = [Lesson(rng.random((len(each), 5)), rng.random(2), rng.random(len(each)), each, 4) for each in gains]

    def loss():
        total = 0
        for features, context, offsets, wanted, new in lessons:
            for end in (new, None):
                scores = (network(scorer, features, context) + offsets)[:end]
                total -= wanted[:end] @ (scores - np.logaddexp.reduce(scores)) / max(wanted[:end].sum(), 1) ** 0.5 / 2
        return total

    for values, slopes in zip(scorer, gradient(scorer, lessons), strict=True):
        for place in np.ndindex(values.shape):
            before = loss()
            values[place] += 1e-7
            assert slopes[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-4)


def test_quality_is_measured_on_the_hidden_links():
    hidden = graph_of([("user:0", "bought", "item:1"), ("user:1", "bought", "item:0")], lone=["item:2", "item:3"])
    answers = [
        Answers(0, np.array([1]), {"ranker": np.array([2, 1])}),
        Answers(1, np.array([0]), {"ranker": np.array([2])}),
    ]
    quality = evaluate(hop_of(hidden), 4, False, answers, []).methods["ranker"]
    expected = {"ndcg10": 0.5 / np.log2(3), "recall10": 0.5, "recall100": 0.5, "map": 0.25, "coverage": 0.5}
    assert quality.model_dump(exclude={"ndcg10_interval"}) == pytest.approx(expected)


def test_a_rare_edge_type_among_many_keeps_its_own_metapath():
    rng = np.random.default_rng(0)
    edges = [(f"user:{user}", f"kind{kind}", f"item:{item}") for user, item, kind in rng.integers(30, size=(3000, 3))]
    graph = graph_of(edges + [(f"user:{at % 3}", "bought", f"item:{at // 2}") for at in range(8)])
    metapaths = fitted(Walks, graph, hop_of(graph)).metapaths
    assert len(metapaths) == 20
    assert [hop.edge_type for hop in metapaths[0].hops] == ["bought"] * 3
