from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hinsight_core.errors import InvalidInput
from hinsight_core.graph.metapath import parse_metapath
from hinsight_core.graph.nodes import Node
from hinsight_core.prep.counts import MOST_STEPS, STEP_SECONDS, Budget, Counter
from hinsight_core.prep.queries import PrepQueries, Scoring
from hinsight_core.prep.simrank import DECAY
from hinsight_core.selection import Selection, best
from tests.graphs import graph_of, patched, planted_edges, small_edges, small_graphs
from tests.walks import all_pairs, count_matrix, fitted, two_way_counts

MEASURES = ["prep", "pathcount", "pathsim", "joinsim", "simrank"]
SHOP_EDGES = planted_edges(users=160, items=80)


@pytest.fixture(scope="module")
def shop():
    return fitted(graph_of(SHOP_EDGES))


def ask(queries, source, target, measure="prep", metapath=None, **options):
    scoring = Scoring(measure, metapath and parse_metapath(queries.graph.schema, metapath))
    return queries.relevance(queries.graph.node(source), queries.graph.node(target), scoring, **options)


def score_matrix(queries, source_type, target_type, scoring):
    scores = queries.scores(source_type, target_type, *all_pairs(queries.graph, source_type, target_type), scoring)
    return scores.reshape(len(queries.graph.nodes[source_type]), -1)


def after(queries, *changes, **named_changes):
    return PrepQueries(queries.model, patched(queries.graph, *changes, **named_changes), queries)


def visibility(queries, node, other_type):
    return {each.type: each.value for each in queries.visibility(queries.graph.node(node))}[other_type]


def test_the_worked_examples_of_the_paper():
    attended = [("Wong", "Berkeley"), ("Mordo", "Berkeley"), ("Mordo", "UIUC")]
    queries = fitted(graph_of([(f"person:{person}", "attends", f"university:{place}") for person, place in attended]))
    scores = [ask(queries, "person:Wong", "person:Mordo", m, "person-university-person").score for m in MEASURES[1:4]]
    assert np.round(scores, 2).tolist() == [1, 0.67, 0.71]


@settings(max_examples=30)
@given(small_graphs(), st.lists(small_edges(), max_size=5), st.lists(small_edges(), max_size=5))
def test_scores_follow_from_listed_walks_and_the_readable_parameters(graph, added, deleted):
    queries = after(fitted(graph, max_metapaths=6), added, deleted, directed=["follows"])
    for pair in (pair for pair in queries.model.pairs if pair.metapaths):
        ends = [
            [
                next(each.value for each in queries.visibility(Node(own, row)) if each.type == other)
                for row in range(len(queries.graph.nodes[own]))
            ]
            for own, other in (pair.types, pair.types[::-1])
        ]
        counts = np.stack([two_way_counts(queries.graph, each) for each in pair.metapaths], axis=-1)
        loads = counts / np.outer(*ends)[..., None]
        costs = np.log(pair.patterns).sum(axis=1) + loads @ (pair.selectivities / pair.patterns).T
        is_likeliest = costs <= costs.min(axis=-1, keepdims=True) + 1e-9
        scores = score_matrix(queries, *pair.types, Scoring())
        assert (np.isclose(scores[..., None], loads @ pair.weights.T) & is_likeliest).any(axis=-1).all()
        assert_array_equal(scores, score_matrix(queries, *pair.types[::-1], Scoring()).T)


@pytest.mark.parametrize("measure", MEASURES)
def test_scores_within_a_type_are_symmetric_and_their_terms_add_up(shop, measure):
    scores = score_matrix(shop, "user", "user", Scoring(measure))
    assert_array_equal(scores, scores.T)
    for source, target in product(range(3), range(3, 8)):
        relevance = shop.relevance(Node("user", source), Node("user", target), Scoring(measure))
        assert relevance.score == scores[source, target] == pytest.approx(sum(t.contribution for t in relevance.terms))
        for term in relevance.terms:
            assert (
                term.count
                == ask(
                    shop,
                    *(f"user:{shop.graph.nodes['user'].id(row)}" for row in (source, target)),
                    "pathcount",
                    term.metapath,
                ).score
            )


@pytest.mark.parametrize("measure", MEASURES)
def test_related_equals_brute_force(shop, measure):
    queries = after(shop, [("user:new", "bought", "item:3"), ("user:1", "bought", "item:new")], SHOP_EDGES[100:130])
    one_path = parse_metapath(shop.graph.schema, "user-item-user")
    cases = [("user", Scoring(measure, weighting="mean")), ("user", Scoring(measure, one_path))]
    cases += [("item", Scoring(measure))] * (measure in MEASURES[:2])
    for node_type, scoring in cases:
        scores = score_matrix(queries, "user", node_type, scoring)
        rows = np.arange(scores.shape[1], dtype=np.int32)
        selections = [Selection(10, rows[:9]), Selection(150, rows[::7].copy()), Selection(999), Selection(0)]
        selections += [Selection(5, rows[:1], rows[:4]), Selection(70, rows[5:6], rows[3:]), Selection(3, rows)]
        for source, selection in product((0, len(scores) - 1), selections):
            eligible = selection.eligible(len(rows))
            eligible = eligible[scores[source, eligible] > 0]
            expected = best(eligible, scores[source, eligible], selection.size)
            ranked = queries.related(Node("user", source), node_type, selection, scoring)
            assert_array_equal(ranked.rows, expected.rows)
            assert_array_equal(ranked.scores, expected.scores)


@pytest.mark.parametrize(("measure", "weighting"), list(product(MEASURES[1:], ["mean", "sd"])))
def test_meta_paths_are_weighed_by_their_mean_or_deviation_over_all_pairs(measure, weighting):
    queries = fitted(graph_of(planted_edges(20, 12, per_user=3)), metapaths=["user-item-user", "user-user-user"])
    expected = 0
    for metapath in queries.model.pairs[0].metapaths:
        single = score_matrix(queries, "user", "user", Scoring(measure, metapath))
        pairs = single[np.triu_indices(20, 1)]
        expected += single / (pairs.mean() if weighting == "mean" else pairs.std())
    assert_allclose(score_matrix(queries, "user", "user", Scoring(measure, None, weighting)), expected)


def test_pathsim_and_joinsim_on_a_long_meta_path_that_was_not_fitted(shop):
    metapath = parse_metapath(shop.graph.schema, "item-user-item-user-item")
    half = count_matrix(shop.graph, parse_metapath(shop.graph.schema, "item-user-item"))
    counts, cycles = half @ half, (half**2).sum(axis=1)
    for measure, scale in (("pathsim", np.add.outer(cycles, cycles) / 2), ("joinsim", np.outer(cycles, cycles) ** 0.5)):
        assert_allclose(score_matrix(shop, "item", "item", Scoring(measure, metapath)), counts / scale)


@pytest.mark.parametrize("text", ["user-item-user", "(user)-[friend]->(user)"])
def test_simrank_is_close_to_its_recursion(text):
    graph = graph_of(planted_edges(24, 12, per_user=2), directed=["friend"])
    metapath = parse_metapath(graph.schema, text)
    moves = 0
    for way in (metapath, metapath.reversed(graph.schema)):
        edges = [graph.matrix(number).toarray() for number in way.numbers]
        moves += (
            np.linalg.multi_dot([np.eye(24), *(e / np.maximum(e.sum(axis=1, keepdims=True), 1) for e in edges)]) / 2
        )
    expected = np.eye(24)
    for _ in range(40):
        expected = DECAY * moves @ expected @ moves.T
        np.fill_diagonal(expected, 1)
    errors = score_matrix(fitted(graph), "user", "user", Scoring("simrank", metapath)) - expected
    assert np.abs(errors).max() < 0.08
    assert abs(errors.mean()) < 0.01


def test_one_meta_path_keeps_the_contribution_that_it_has_among_all(shop):
    for term in ask(shop, "user:0", "item:4").terms:
        assert ask(shop, "user:0", "item:4", "prep", term.metapath)[:2] == (term.contribution, [term])
        assert ask(shop, "item:4", "user:0", "prep", term.metapath).score == term.contribution


def test_an_explanation_leads_with_the_rarest_shared_node_and_runs_from_source_to_target():
    edges = [(f"film:{number}", "stars", "actor:Busy") for number in range(9)]
    edges += [("film:0", "stars", "actor:Rare"), ("film:1", "stars", "actor:Rare"), ("film:1", "follows", "film:0")]
    queries = fitted(graph_of(edges, directed=["follows"]), max_hops=2)
    assert ask(queries, "film:0", "film:1").paths == []
    paths = ask(queries, "film:0", "film:1", explain=True).paths
    assert [queries.graph.nodes["actor"].id(path.rows[1]) for path in paths if len(path.rows) == 3] == ["Rare", "Busy"]
    assert [(str(path.metapath), path.rows) for path in paths if len(path.rows) == 2] == [
        ("(film)<-[follows]-(film)", (0, 1))
    ]


def test_fresh_and_deleted_edges_count(shop):
    assert ask(shop, "user:0", "item:1", "prep", "user-item").score == 0
    added = after(shop, [("user:0", "bought", "item:1")])
    assert ask(added, "user:0", "item:1", "prep", "user-item").score > 0
    assert visibility(added, "user:0", "item") > visibility(shop, "user:0", "item")
    assert visibility(added, "user:1", "item") == visibility(shop, "user:1", "item")
    restored = after(added, deleted=[("user:0", "bought", "item:1")])
    assert ask(restored, "user:0", "item:1").score == pytest.approx(ask(shop, "user:0", "item:1").score)


def test_a_node_that_gains_its_edges_after_training_gets_about_the_visibility_of_a_refit(shop):
    late = [edge for edge in SHOP_EDGES if "user:7" in edge]
    early = [edge for edge in SHOP_EDGES if "user:7" not in edge]
    for graph in (graph_of(early), graph_of(early, lone=["user:7"]), graph_of(early + late[:1])):
        queries = after(fitted(graph), late)
        for other in ("user", "item"):
            assert visibility(queries, "user:7", other) == pytest.approx(visibility(shop, "user:7", other), rel=0.25)


def test_visibilities_do_not_depend_on_how_changes_were_batched_or_on_what_was_asked_between(shop):
    added = [(f"user:{at % 7}x", "bought", f"item:{at * 3 % 90}") for at in range(30)]
    added += [(f"user:{at}", "bought", "item:2") for at in range(5)]
    stepwise = shop
    for at, edge in enumerate(added):
        ask(stepwise, "user:0", "item:1")
        stepwise = after(stepwise, [edge], SHOP_EDGES[100 + at : 101 + at])
    at_once = PrepQueries(shop.model, stepwise.graph)
    assert_array_equal(*(score_matrix(each, "user", "item", Scoring()) for each in (stepwise, at_once)))


@pytest.mark.parametrize("size", [1, 10, 200])
def test_a_list_among_many_reached_rows_equals_scoring_them_all(size):
    queries = fitted(graph_of(planted_edges(users=600, items=300, per_user=12)))
    rows = np.arange(len(queries.graph.nodes["item"]), dtype=np.int32)
    selections = Selection(size, rows[:3]), Selection(size, rows[::2].copy()), Selection(size, rows[:1], rows[100:])
    for source, selection in product(range(0, 300, 30), selections):
        eligible = selection.eligible(len(rows))
        scores = queries.scores("item", "item", np.full_like(eligible, source), eligible, Scoring())
        expected = best(eligible[scores > 0], scores[scores > 0], size)
        assert_array_equal(queries.related(Node("item", source), "item", selection, Scoring()), expected)


def test_of_two_nodes_with_the_same_paths_the_lately_linked_one_ranks_first():
    times = {"old": 0, "asked": 100, "recent": 200}
    edges = [(f"user:{at}", "bought", f"item:{item}", 1, time + at) for item, time in times.items() for at in range(20)]

    def lead(edges, **options):
        queries = fitted(graph_of(edges), **options)
        return ask(queries, "item:asked", "item:recent").score / ask(queries, "item:asked", "item:old").score

    assert lead(edges) > 1.3
    assert lead(edges, recency=False) == lead([(*edge[:4], 7) for edge in edges]) == pytest.approx(1)


def test_nodes_joined_only_through_new_nodes_get_an_ordinary_score(shop):
    queries = after(shop, [("user:a", "bought", "item:new"), ("user:b", "bought", "item:new"), ("user:a", "x", "y:1")])
    assert 0 < ask(queries, "user:a", "user:b").score < 3 * score_matrix(shop, "user", "user", Scoring()).max()
    assert ask(queries, "user:a", "y:1", "pathcount", "user-y").score == 1
    assert queries.visibility(queries.graph.node("y:1")) == []


@pytest.mark.parametrize(
    "edge", [("a:1", "to", "b:1"), ("a:1", "to", "a:2"), ("a:1", "to", "a:1"), ("a:1", "to", "a:2", 0)]
)
def test_a_graph_of_one_edge_answers(edge):
    queries = fitted(graph_of([edge], lone=["a:lone"]))
    if edge[0] != edge[2]:
        assert (ask(queries, edge[0], edge[2], explain=True).score > 0) == (len(edge) == 3)
    lone = np.array([queries.graph.node("a:lone").row], np.int32)
    for measure in ("prep", "pathcount", "simrank"):
        assert ask(queries, "a:1", "a:lone", measure, explain=True)[::2] == (0, [])
        ranked = queries.related(queries.graph.node("a:lone"), "a", Selection(5, lone), Scoring(measure))
        assert len(ranked.rows) == 0
    assert queries.describe()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (("user:0", "brand:0"), r'not fitted.*"type_pairs": \[\["user", "brand"\]\].*brand with item'),
        (("user:0", "item:0", "pathsim"), "only between nodes of one type.*measure=prep"),
        (("user:0", "item:0", "simrank", "user-item"), "only between nodes of one type"),
        (("user:0", "user:1", "joinsim", "user-user-item-user"), "not defined on .*retraces"),
        (("user:0", "user:1", "pathcount", "user-item"), "does not join user and user"),
        (("user:0", "user:1", "prep", "user-item-user-item-user"), "not fitted on .*prep.metapaths"),
    ],
)
def test_what_cannot_be_scored_says_what_to_do(shop, query, message):
    with pytest.raises(InvalidInput, match=message):
        ask(shop, *query)


def test_a_hub_is_fitted_and_answered_and_long_work_is_foreseen_or_refused():
    edges = [(f"user:{user}", "lives_in", "city:big") for user in range(100_000)]
    queries = fitted(graph_of([*edges, ("user:0", "lives_in", "city:small"), ("user:5", "lives_in", "city:small")]))
    assert queries.model.by_types["user", "user"].connected_pairs[0] == pytest.approx(100_000**2 / 2, rel=0.01)
    assert ask(queries, "user:1", "user:2").score > 0
    first, rest = queries.graph.node("user:0"), Selection(2, np.zeros(1, np.int32))
    assert queries.graph.nodes["user"].ids(queries.related(first, "user", rest, Scoring()).rows) == ["5", "1"]

    longest = Scoring("pathsim", parse_metapath(queries.graph.schema, "user" + "-city-user" * 4))
    second = Node("user", 1)
    assert queries.relevance_cost(first, second, Scoring()) < 1e-4
    assert queries.related_cost(first, "user", rest, Scoring()) > 100_000 * STEP_SECONDS
    assert queries.relevance_cost(first, second, longest) > 400_000 * STEP_SECONDS
    assert queries.related_cost(first, "user", rest, Scoring("simrank")) > MOST_STEPS * STEP_SECONDS
    assert 0.99 < queries.relevance(first, Node("user", 1), longest).score <= 1
    with pytest.raises(InvalidInput, match="over 2,000,000,000 steps"):
        queries.related(first, "user", rest, Scoring("simrank"))


@pytest.mark.parametrize("text", ["user-item", "user-item-user", "item-brand-item-user", "user-user-item-user-item"])
def test_the_steps_of_counting_are_foreseen_within_a_small_factor(shop, text):
    counter = Counter(shop.graph, [parse_metapath(shop.graph.schema, text)])
    sources, targets = np.random.default_rng(0).integers(80, size=(2, 200), dtype=np.int32)
    budget = Budget(MOST_STEPS)
    counter.between(sources, targets, budget)
    assert 1 / 3 < counter.steps_between(sources, targets) / (MOST_STEPS - budget.left + 40 * len(sources)) < 3


def test_a_walk_past_the_budget_is_refused(shop, monkeypatch):
    monkeypatch.setattr("hinsight_core.prep.queries.MOST_STEPS", 10_000)
    with pytest.raises(InvalidInput, match="fewer pairs"):
        score_matrix(shop, "user", "user", Scoring())
    assert ask(shop, "item:0", "item:4").score > 0


def test_threads_get_the_same_answers(shop):
    scorings = [Scoring(measure) for measure in MEASURES[:4]] * 3
    edge = [("user:0", "bought", "item:1")]
    expected, queries = after(shop, edge), after(shop, edge)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda scoring: score_matrix(queries, "user", "user", scoring), scorings))
    assert_array_equal(answers, [score_matrix(expected, "user", "user", scoring) for scoring in scorings])
