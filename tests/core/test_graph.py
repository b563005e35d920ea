import pytest

from hinsight_core.arrays import pack, unpack
from hinsight_core.errors import InvalidInput, NotFound
from hinsight_core.graph.adjacency import linked, walked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import parse_metapath
from tests.graphs import graph_of, patched


def test_ids_are_exact_text():
    ids = ["1", "01", "NA", "1e5", "a/b", "x:y", "New York, NY", "张伟"]
    graph = graph_of([(f"user:{each}", "likes", "item:1") for each in ids])
    assert [graph.nodes["user"].id(graph.node(f"user:{each}").row) for each in ids] == ids
    assert sum(map(len, graph.nodes.values())) == 9
    with pytest.raises(NotFound, match=r"No user has the id 'New York'.*nearest are 'New York, NY'"):
        graph.node("user:New York")
    with pytest.raises(NotFound, match="choose from item, user"):
        graph.node("usr:1")


def test_an_edge_of_weight_zero_is_linked_but_not_walked():
    graph = graph_of([("user:a", "rated", "movie:x", 0), ("user:a", "rated", "movie:y", 4)])
    assert walked(graph.adjacency, 0, 0)[0].tolist() == [1]
    assert sorted(linked(graph.adjacency, 0, 0)) == [0, 1]


def test_an_erased_node_returns_as_a_new_one():
    graph = patched(graph_of([("user:a", "rated", "movie:x")]), erased=["user:a"])
    with pytest.raises(NotFound):
        graph.node("user:a")
    assert patched(graph, added=[("user:a", "rated", "movie:x")]).node("user:a").row == 1


def test_a_graph_survives_packing():
    graph = graph_of([("user:a", "follows", "user:b")], directed=["follows"], lone=["user:c"])
    copy = unpack(Graph, *pack(graph))
    assert copy.schema == graph.schema
    assert copy.adjacency.targets is graph.adjacency.targets
    assert copy.nodes["user"].name(copy.node("user:c").row) == "lone"


SCHEMA = graph_of(
    [("user:a", "follows", "user:b"), ("user:a", "rated", "sci-fi:x"), ("sci-fi:x", "has", "tag:t")], ["follows"]
).schema


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("user-sci-fi-user", "(user)-[rated]-(sci-fi)-[rated]-(user)"),
        ("(user) <-[follows]- (user) -[rated]- (sci-fi)", "(user)<-[follows]-(user)-[rated]-(sci-fi)"),
    ],
)
def test_metapaths_are_read(text, meaning):
    assert str(parse_metapath(SCHEMA, text)) == meaning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user-tag", r"no hop user-tag; from user there are \(user\)-\[follows\]->"),
        ("user-user", "several meanings"),
        ("(user)-[follows]-(user)", "no hop"),
        ("(user)-[follows]->user", "position 7"),
        ("user", "has no hop"),
        ("", "has no hop"),
        ("user-film", "No node type 'film'"),
        ("-".join(["user", "sci-fi"] * 25), "at most 8 hops"),
    ],
)
def test_bad_metapaths_are_explained(text, message):
    with pytest.raises(InvalidInput, match=message):
        parse_metapath(SCHEMA, text)
