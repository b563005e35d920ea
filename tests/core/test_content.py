from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import random_array

from hinsight_core.arrays import NO_ROWS, pack, unpack
from hinsight_core.content.features import Features, descriptive_hops, fit_features, has_content
from hinsight_core.content.mapping import fit_content_map
from hinsight_core.content.newcomers import Postings, search
from hinsight_core.content.regression import REGULARIZATION, fit_regression
from hinsight_core.content.words import MOST_WORDS, hash_words
from hinsight_core.graph.walking import scratch_for
from hinsight_core.ranking.queries import Subject
from hinsight_core.selection import Selection
from tests.graphs import graph_of, patched, planted_edges
from tests.rankers import Asker, trained

ITEMS, GROUPS = 80, 4
EDGES = planted_edges(users=200, items=ITEMS, groups=GROUPS)
PURCHASES = [edge for edge in EDGES if edge[1] == "bought"]
# How an item of a group might be described, by each kind of content.
DESCRIPTIONS = {
    "words": lambda group, item: (
        "words",
        f"A {['red mug', 'garden hose', 'wool sock', 'toy car'][group]}, no. {item}",
    ),
    "unspaced": lambda group, item: ("words", f"{['红色茶杯', '花园水管', '羊毛袜子', '玩具汽车'][group]}{item}号"),
    "text": lambda group, item: f"family {group}",
    "number": lambda group, item: 10.0**group * (1 + item * 7 % 19 / 100),
    "time": lambda group, item: datetime(2000 + 5 * group, 1 + item * 7 % 11, 1, tzinfo=UTC),
    "vector": lambda group, item: (np.eye(9)[group] + np.random.default_rng(item).normal(1, 0.15, 9)).tolist(),
}


def described(kind, items):
    return {f"item:{item}": {"about": DESCRIPTIONS[kind](item % GROUPS, item)} for item in items}


def rows_of(graph, items):
    return np.array([graph.node(f"item:{item}").row for item in items], np.int32)


def map_to_groups(graph):
    groups = [int(each) % GROUPS for each in graph.nodes["item"].id_column().to_pylist()]
    return fit_content_map(graph, {"item": 3 * np.eye(GROUPS, dtype=np.float32)[groups]})


def terms(text, pairs=False):
    return set(hash_words([text], pairs).terms.tolist())


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("Crème BRÛLÉE, 2-pack", "creme brulee 2 pack", 4),
        ("Straße \uff21\uff22\uff23", "strasse abc", 2),
        ("Красная кружка", "КРАСНАЯ тарелка", 1),
        ("كوب أحمر", "طبق أحمر", 1),
        ("लाल किताब", "नीली किताब", 1),
        ("काम", "कम", 0),
        ("빨간 머그컵", "파란 머그컵", 1),
        ("红色茶杯", "蓝色茶杯子", 5),  # Three characters and two pairs of them.
        ("ガラスのコップ", "カラス", 3),
        ("แก้วน้ำ", "แก้ว", 5),
        ("iPhone手机", "iphone case", 1),
        ("?!", "?!", 0),
    ],
)
def test_texts_in_any_script_share_the_words_that_they_have_in_common(one, other, shared):
    assert len(terms(one) & terms(other)) == shared


def test_pairs_keep_their_order_and_stay_within_one_text():
    assert len(terms("red mug", True) - terms("mug red", True)) == 1
    found = hash_words(["red", None, "", "mug"], True)
    assert found.owners.tolist() == [0, 3]
    assert len(terms(" ".join(map(str, range(5 * MOST_WORDS))))) == MOST_WORDS


def test_the_regression_is_ridge_and_is_refused_where_features_predict_nothing():
    rng = np.random.default_rng(0)
    examples = random_array((400, 30), density=0.3, rng=rng, dtype=np.float32, format="csr")
    wanted = (examples @ rng.standard_normal((30, 3))).astype(np.float32)
    regression, dense = fit_regression(examples, wanted), examples.toarray()
    expected = np.linalg.solve(dense.T @ dense + REGULARIZATION * np.eye(30), dense.T @ (wanted - wanted.mean(axis=0)))
    assert_allclose(regression.weights[regression.places], expected, atol=1e-3)
    assert fit_regression(examples, rng.permutation(wanted)) is None


@pytest.mark.parametrize("kind", DESCRIPTIONS)
def test_each_kind_of_content_places_a_node_that_arrives_later(kind):
    graph, new = graph_of(PURCHASES, attributes=described(kind, range(ITEMS))), range(100, 108)
    later = patched(graph, [("user:1", "bought", "item:bare")], attributes=described(kind, new))
    vectors = map_to_groups(graph).vectors(later, "item", rows_of(later, [*new, "bare"]))
    assert vectors[:-1].argmax(axis=1).tolist() == [item % GROUPS for item in new]
    assert not vectors[-1].any()


@pytest.mark.parametrize("name", ["Customer {item}", "Customer {item} of shelf {shelf}"])
def test_names_that_say_nothing_give_no_map(name):
    shelves = np.random.default_rng(0).integers(9, size=ITEMS)
    names = {f"item:{at}": {"about": ("words", name.format(item=at + 10, shelf=shelves[at]))} for at in range(ITEMS)}
    graph = graph_of(PURCHASES, attributes=names)
    assert map_to_groups(graph).vectors(graph, "item", rows_of(graph, [1])) is None
    assert has_content(graph, graph.schema.hops[0]) == ("shelf" in name)


def test_features_are_tf_idf_of_terms_and_descriptive_edges():
    edges = [(f"user:{user}", "bought", f"item:{user % 4}") for user in range(6)]
    edges += [("item:0", "in", "aisle:x"), ("item:1", "in", "aisle:x"), ("item:2", "in", "aisle:y")]
    texts = ["the red mug", "the red red hose", "the mug", "the sock"]
    graph = graph_of(edges, attributes={f"item:{at}": {"about": ("words", text)} for at, text in enumerate(texts)})
    hops = descriptive_hops(graph, graph.schema.hops[0])
    assert [hop.edge_type for hop in hops] == ["in"]
    matrix = fit_features(graph, "item", hops).matrix(graph, rows_of(graph, range(4))).toarray()
    # Red, mug, hose, sock, x and y. What every node has counts for nothing.
    expected = np.array([[1, 1, 0, 0, 1, 0], [1, 0, 1, 0, 1, 0], [0, 1, 0, 0, 0, 1], [0, 0, 0, 1, 0, 0]], float)
    expected *= 1 + np.log(5 / (1 + expected.sum(axis=0)))
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert_allclose(matrix @ matrix.T, expected @ expected.T, atol=1e-6)


def test_features_follow_from_the_present_content_whatever_was_read_before():
    graph, rng = graph_of(PURCHASES, attributes=described("words", range(ITEMS))), np.random.default_rng(0)
    following, views = fit_features(graph, "item", []), [graph]
    for _ in range(12):
        written = {f"item:{rng.integers(70, 90)}": {"about": DESCRIPTIONS["words"](rng.integers(4), 1)} for _ in "abc"}
        views.append(
            patched(views[rng.integers(len(views))], erased=[f"item:{rng.integers(75, 85)}"], attributes=written)
        )
        view = views[rng.integers(len(views))]
        fresh, rows = unpack(Features, *pack(following)), view.nodes["item"].present()
        assert_array_equal(following.matrix(view, rows).toarray(), fresh.matrix(view, rows).toarray())


def test_a_search_finds_the_nodes_that_share_the_heaviest_terms():
    graph = graph_of(PURCHASES, attributes=described("words", range(ITEMS)))
    features, rows = fit_features(graph, "item", []), np.sort(rows_of(graph, range(20)))
    indexes = Postings.of(features.built(rows), rows), Postings.of(features.built(NO_ROWS), NO_ROWS)
    wanted = features.matrix(graph, rows_of(graph, [5]))
    found, scores = search(indexes, wanted.indices, wanted.data.astype(float), 4, scratch_for(ITEMS))
    ids = [int(each) for each in graph.nodes["item"].ids(found)]
    assert (ids[0], scores[0], [each % GROUPS for each in ids]) == (5, pytest.approx(1), [1, 1, 1, 1])


@pytest.fixture(scope="module", params=["words", "vector"])
def shop(request):
    """A model with more items than the ranker's first candidates, and new items that have nothing but content."""
    edges = [edge for edge in planted_edges(users=500, items=400, groups=GROUPS) if edge[1] == "bought"]
    model = trained(graph_of(edges, attributes=described(request.param, range(400)))).model
    return Asker(model, attributes=described(request.param, range(1000, 1040)))


def test_a_node_with_only_content_has_a_vector_and_neighbours(shop):
    node = shop.graph.node("item:1001")
    assert shop.view.origin(node) == "inferred"
    ranked = shop.view.hin2vec.neighbors(node, "item", Selection(10, np.array([node.row], np.int32)))
    assert {int(each) % GROUPS for each in shop.graph.nodes["item"].ids(ranked.rows)} == {1}


def test_new_items_are_ranked_for_those_who_like_their_kind(shop):
    new = Selection(5, allowed=np.sort(rows_of(shop.graph, range(1000, 1040))))
    for user in range(8):
        ranked = shop.view.links.rank(shop.hop, Subject(shop.graph.node(f"user:{user}").row), new)
        assert {int(each) % GROUPS for each in shop.graph.nodes["item"].ids(ranked.rows)} == {user % GROUPS}
        listed = [int(each.partition(":")[2]) for each in shop.top(f"user:{user}", k=90)]
        assert {item % GROUPS for item in listed if item >= 1000} == {user % GROUPS}


def test_names_that_say_nothing_change_no_ranking():
    names = {f"item:{item}": {"about": ("words", f"Product {item}")} for item in range(ITEMS)}
    plain, named = (Asker(trained(graph_of(PURCHASES, attributes=each)).model) for each in (None, names))
    assert named.scores("user:1") == plain.scores("user:1")
