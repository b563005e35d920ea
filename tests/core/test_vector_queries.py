import io
from urllib.parse import unquote

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from hinsight.formats.vectors import write_vectors
from hinsight_core.arrays import pack, unpack
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.metapath import parse_metapath
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.training import train
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.model.vectors import VectorQueries, VectorSpace, index_embedding
from hinsight_core.progress import finish
from hinsight_core.selection import Selection
from tests.graphs import graph_of, patched, planted_edges

SHOP = graph_of([*planted_edges(), ("item:0", "stock", "depot:1")], lone=["item:lone"])


def fitted(graph, seed=0, previous=None, **options):
    config = Hin2VecConfig(**{"dimensions": 16} | options)
    embedding = finish(train(graph.without({"stock"}), config, np.random.default_rng(seed), 1))
    return unpack(VectorSpace, *pack(finish(index_embedding(graph, embedding, 1, previous))))


@pytest.fixture(scope="module")
def space():
    return fitted(SHOP)


def nearest(space, graph, reference, node_type=None, size=5, metapath=None):
    node = graph.node(reference)
    node_type = node_type or node.type
    banned = np.union1d(graph.nodes[node_type].erased, [node.row] * (node_type == node.type)).astype(np.int32)
    path = metapath and parse_metapath(graph.schema, metapath)
    ranked = VectorQueries(space, graph).neighbors(node, node_type, Selection(size, banned), path)
    return dict(zip(graph.nodes[node_type].ids(ranked.rows), ranked.scores, strict=True))


def vector(space, graph, reference):
    node = graph.node(reference)
    return VectorQueries(space, graph).vectors.of(node.type, np.array([node.row], np.int32))[0]


def origin(space, graph, reference):
    return VectorQueries(space, graph).vectors.origin(graph.node(reference))


def test_neighbours_share_a_planted_group(space):
    same = [int(other) % 4 == item % 4 for item in range(60) for other in nearest(space, SHOP, f"item:{item}")]
    assert np.mean(same) > 0.95
    assert {int(user) % 4 for user in nearest(space, SHOP, "item:1", "user")} == {1}


def test_an_untrained_node_is_zero_and_nobodys_neighbour(space):
    for reference in ("item:lone", "depot:1"):
        assert origin(space, SHOP, reference) == "untrained"
        assert not vector(space, SHOP, reference).any()
        assert nearest(space, SHOP, reference, "item") == {}
    assert set(nearest(space, SHOP, "item:0", size=1000)) == {str(item) for item in range(1, 60)}


def test_new_and_newly_linked_nodes_are_inferred_and_found(space):
    view = patched(SHOP, [("user:new", "bought", "item:2"), ("item:lone", "made_by", "brand:3")])
    assert [origin(space, view, node) for node in ("user:new", "item:lone", "item:2")] == ["inferred"] * 2 + ["trained"]
    assert_array_equal(vector(space, view, "item:2"), vector(space, SHOP, "item:2"))
    assert {int(user) % 4 for user in nearest(space, view, "user:new")} == {2}
    assert nearest(space, view, "item:2", "user", size=1) == {"new": pytest.approx(1, abs=0.1)}
    assert len(nearest(space, view, "item:3", size=1000)) == 60


def test_a_new_user_of_a_new_item_is_placed_by_the_items_edges(space):
    view = patched(SHOP, [("user:new", "bought", "item:new"), ("item:new", "made_by", "brand:1")])
    assert {int(user) % 4 for user in nearest(space, view, "user:new")} == {1}


def test_edges_that_were_not_learned_from_infer_nothing(space):
    edges = [("item:a", "stock", "depot:1"), ("user:a", "bought", "item:1", 0), ("user:b", "saw", "item:1")]
    view = patched(SHOP, [*edges, ("city:a", "home", "user:1")])
    assert {origin(space, view, node) for node in ("item:a", "user:a", "user:b", "city:a")} == {"untrained"}
    assert nearest(space, view, "user:1", "city") == nearest(space, view, "city:a", "user") == {}


def test_filters_apply_to_inferred_nodes(space):
    view = patched(SHOP, [(f"user:new{at}", "bought", "item:2") for at in range(3)])
    first, second, _ = (view.node(f"user:new{at}").row for at in range(3))
    selection = Selection(10, np.array([first], np.int32), np.array([0, first, second], np.int32))
    assert VectorQueries(space, view).neighbors(view.node("item:2"), "user", selection).rows.tolist() == [second, 0]


def test_a_new_view_infers_only_what_its_writes_changed(space, monkeypatch):
    crowd = patched(SHOP, [(f"user:new{at}", "bought", f"item:{at % 60}") for at in range(3000)])
    queries, question = VectorQueries(space, crowd), (crowd.node("item:1"), "user", Selection(5000))
    cold = queries.cost(*question)
    queries.neighbors(*question)
    inferred, read = [], NodeVectors._inferred
    monkeypatch.setattr(NodeVectors, "_inferred", lambda *args: inferred.extend(args[2]) or read(*args))
    later = patched(crowd, [("user:last", "bought", "item:1")])
    queries = VectorQueries(space, later, queries)
    assert queries.cost(*question) < cold / 10
    assert later.node("user:last").row in queries.neighbors(*question).rows
    assert inferred == [later.node("user:last").row]


def test_a_chain_of_views_answers_as_a_fresh_one_does_also_after_later_ones_are_made(space):
    rng, views = np.random.default_rng(0), [VectorQueries(space, SHOP)]

    def answers(queries):
        return [queries.neighbors(SHOP.node("brand:1"), name, Selection(1000)) for name in ("user", "item")]

    def node(name, trained=0.3):
        return f"{name}:{rng.integers(4) if rng.random() < trained else f'new{rng.integers(5)}'}"

    written = []
    for _ in range(80):
        earlier = views[-1 if rng.random() < 0.9 else rng.integers(len(views))]
        answers(earlier)
        written.append((node("user", 0.1), "bought", node("item")))
        written += [(node("item", 0), "made_by", node("brand", 1))] * (rng.random() < 0.3)
        deleted = [written[at] for at in rng.integers(len(written), size=4)]
        erased = [node("item")] * (rng.random() < 0.1)
        views.append(VectorQueries(space, patched(earlier.vectors.graph, written[-2:], deleted, erased), earlier))
    for queries in views:
        for kept, fresh in zip(answers(queries), answers(VectorQueries(space, queries.vectors.graph)), strict=True):
            assert_array_equal(kept.rows, fresh.rows)
            assert_array_equal(kept.scores, fresh.scores)


def test_a_node_with_only_content_has_a_vector_and_neighbours(space):
    words = ["garden spade", "kitchen pan", "winter scarf", "office chair"]
    about = {f"item:{item}": {"about": ("words", words[item % 4])} for item in [*range(200), 1001]}
    graph = graph_of(planted_edges(users=400, items=200), attributes=about)
    turned = fitted(graph, 1, (space, SHOP))
    view = patched(graph, attributes={"item:1002": {"about": ("words", "a scarf for winter")}})
    for item in (1001, 1002):
        assert origin(turned, view, f"item:{item}") == "inferred"
        assert {int(other) % 4 for other in nearest(turned, view, f"item:{item}")} == {item % 4}
        assert str(item) in nearest(turned, view, f"item:{item % 4}", size=60)


def test_a_large_graph_keeps_eight_bits_and_serves_the_cosines_of_what_it_exports(space, monkeypatch):
    monkeypatch.setattr("hinsight_core.model.vectors.MOST_FLOAT_NODES", 100)
    small, view = fitted(SHOP), patched(SHOP, [("item:new", "made_by", "brand:3")])
    assert small.embedding.vectors.nbytes * 4 == space.embedding.vectors.nbytes
    query = vector(small, view, "item:3")
    for item, score in nearest(small, view, "item:3", size=100).items():
        other = vector(small, view, f"item:{item}")
        assert_allclose(other, vector(space, view, f"item:{item}"), atol=0.01)
        assert score == pytest.approx(query @ other / np.linalg.norm(query) / np.linalg.norm(other), abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"gate": "sigmoid"}, {"matrices": "separate"}, {"offset": False}])
def test_a_metapath_ranks_by_the_models_probability_also_after_rotation(space, options):
    options |= {"steady_gates": False}
    plain = fitted(SHOP, 1, **options)
    embedding, path = plain.embedding, parse_metapath(SHOP.schema, "user-item")
    weights = embedding.path_vectors[embedding.paths.index(path.numbers)]
    gate = expit(weights) if "gate" in options else weights > 0
    ends = (embedding.end_vectors if "matrices" in options else embedding.vectors)[embedding.span("item")]
    degrees = SHOP.degrees(path.hops[0].reverse)
    correction = 0.75 * np.log((degrees + 1) / (degrees.mean() + 1)) - np.log(5) * ("offset" not in options)
    expected = expit(ends @ (vector(plain, SHOP, "user:1") * gate) + correction)
    for each in (plain, fitted(SHOP, 1, (space, SHOP), **options)):
        found = nearest(each, SHOP, "user:1", "item", 1000, "user-item")
        assert_allclose(list(found.values()), [expected[SHOP.nodes["item"].row(item)] for item in found], atol=1e-4)
        assert list(found.values()) == sorted(found.values(), reverse=True)


@pytest.mark.parametrize(
    ("metapath", "complaint"),
    [
        ("user-item", "leads from user to item"),
        ("user-user-user-user-user-user", "up to 4 hops"),
        ("user-item-depot-item-user", "learned from no edge"),
    ],
)
def test_a_metapath_that_cannot_be_used_is_explained(space, metapath, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        nearest(space, SHOP, "user:1", metapath=metapath)


def test_a_retrained_model_is_turned_onto_the_live_one(space):
    grown = graph_of([*planted_edges(), *((f"user:0{at}", "bought", f"item:{at}") for at in range(9))])
    free, turned = fitted(grown, 1), fitted(grown, 1, (space, SHOP))

    def agreement(new):
        pairs = [(vector(space, SHOP, f"user:{at}"), vector(new, grown, f"user:{at}")) for at in range(120)]
        return np.mean([old @ now / np.linalg.norm(old) / np.linalg.norm(now) for old, now in pairs])

    assert agreement(turned) > 0.9 > agreement(free)
    assert nearest(turned, grown, "item:1") == pytest.approx(nearest(free, grown, "item:1"), abs=1e-5)
    assert fitted(grown, 1, (space, SHOP), dimensions=8).embedding.rotation is None


def test_metapaths_are_listed_by_frequency_with_clusters(space):
    listed = VectorQueries(space, SHOP).describe()
    frequencies = [each.frequency for each in listed]
    assert frequencies == sorted(frequencies, reverse=True)
    assert sum(frequencies) == pytest.approx(1, abs=0.01)
    assert {each.cluster for each in listed} == set(range(6))
    assert {len(each.vector) for each in listed} == {16}
    assert all(str(parse_metapath(SHOP.schema, each.metapath)) == each.metapath for each in listed)


ODD_IDS = ["New York, NY", "a%20b", "a b", "tab\there", "line\nbreak", "张\u3000伟"]
ODD_VIEW = patched(SHOP, [(f"user:{name}", "bought", "item:1") for name in ODD_IDS], erased=["user:3"])


def exported(space, format):
    return b"".join(write_vectors(ODD_VIEW, VectorQueries(space, ODD_VIEW).vectors, format))


def test_parquet_has_a_row_for_each_node_that_is_not_erased(space):
    rows = pq.read_table(io.BytesIO(exported(space, "parquet"))).to_pylist()
    assert len(rows) == sum(map(len, SHOP.nodes.values())) + len(ODD_IDS) - 1
    assert {row["name"] for row in rows} == {None, "lone"}
    for row in rows:
        reference = f"{row['type']}:{row['id']}"
        assert row["origin"] == origin(space, ODD_VIEW, reference)
        assert_array_equal(row["vector"], vector(space, ODD_VIEW, reference))


def test_gensim_loads_word2vec_text_whatever_the_ids(space, tmp_path):
    from gensim.models import KeyedVectors

    (tmp_path / "vectors.txt").write_bytes(exported(space, "word2vec"))
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")
    assert {unquote(key) for key in loaded.index_to_key} >= {f"user:{name}" for name in ODD_IDS}
    assert "user:3" not in loaded
    for key in loaded.index_to_key:
        assert_array_equal(loaded[key], vector(space, ODD_VIEW, unquote(key)))
