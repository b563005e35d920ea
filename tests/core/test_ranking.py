from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

from hinsight_core.arrays import LAYOUTS, pack, stored, unpack
from hinsight_core.errors import InvalidInput
from hinsight_core.model.model import Model
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.model.view import View
from hinsight_core.progress import finish
from hinsight_core.ranking import fitting
from hinsight_core.ranking.candidates import CANDIDATES, RESERVE
from hinsight_core.ranking.queries import Subject, unlinked
from hinsight_core.ranking.signals import protocol
from hinsight_core.ranking.split import split
from hinsight_core.selection import Selection
from tests.graphs import graph_of, patched, planted_edges, small_graphs
from tests.rankers import trained

GROUPS = 20
METHODS = ["ranker", "hin2vec", "prep", "popularity"]


@cache
def shop():
    """It has more items than the candidates and the reserve hold."""
    edges = planted_edges(users=1000, items=2400, groups=GROUPS, per_user=20)
    return trained(graph_of(edges), links={"edge_types": ["bought"]})


def hop_of(view, edge_type="bought", source_type="user"):
    return next(hop for hop in view.links.hops if (hop.edge_type, hop.source_type) == (edge_type, source_type))


def changed(**changes):
    return View(shop().model, patched(shop().model.graph, **changes))


def rows_of(view, *references):
    return np.sort(np.array([view.graph.node(each).row for each in references], np.int32))


def top(view, reference, k=10, **options):
    node = view.graph.node(reference)
    hop = hop_of(view, source_type=node.type)
    return view.links.rank(hop, Subject(node.row), unlinked(view.graph, hop, node.row, k), **options)


def groups_of(view, ranked, node_type="item"):
    return {int(each) % GROUPS for each in view.graph.nodes[node_type].ids(ranked.rows)}


@pytest.fixture
def view():
    return View(shop().model)


@pytest.mark.parametrize("method", ["ranker", "hin2vec", "prep"])
def test_both_directions_find_the_planted_group(view, method):
    assert groups_of(view, top(view, "user:3", 5, method=method)) == {3}
    assert groups_of(view, top(view, "item:7", 5, method=method), "user") == {7}


def test_the_evaluation_covers_each_hop_and_method():
    forth, back = shop().evaluation
    assert {(each.source_type, each.target_type) for each in (forth, back)} == {("user", "item"), ("item", "user")}
    for each in (forth, back):
        assert list(each.methods) == METHODS
        assert each.nodes >= 100
        assert each.methods["ranker"].ndcg10 > 4 * each.methods["popularity"].ndcg10
        assert each.methods["ranker"].coverage > 10 * each.methods["popularity"].coverage
        assert each.methods["ranker"].recall100 > 0.7


def test_nothing_is_learned_from_random_edges():
    """A signal that had seen the hidden edges would score far above chance."""
    rng = np.random.default_rng(0)
    graph = graph_of([(f"user:{user}", "bought", f"item:{item}") for user, item in rng.integers(500, size=(8000, 2))])
    for each in trained(graph).evaluation:
        assert all(quality.recall10 < 0.07 for quality in each.methods.values())


@given(small_graphs())
def test_a_split_parts_the_edges(graph):
    hops = [hop for hop in graph.schema.hops.values() if hop.edge_type in ("rated", "friend")]
    parts = split(graph, hops, np.random.default_rng(0))
    for relation in graph.schema.relations:
        graphs = graph, parts.seen, parts.hidden
        whole, seen, hidden = (list(zip(*each.edges(relation), strict=True)) for each in graphs)
        assert sorted(seen + hidden) == sorted(whole)
        assert all(weight > 0 and relation.edge_type in ("rated", "friend") for _, _, weight in hidden)


@pytest.mark.parametrize("method", METHODS)
def test_a_score_is_the_same_on_any_page_and_among_any_candidates(view, method):
    hop, subject, rng = hop_of(view), Subject(5), np.random.default_rng(0)
    everything = view.links.rank(hop, subject, Selection(2400), method)
    assert sorted(everything.rows) == list(range(2400))
    assert (np.diff(everything.scores) <= 0).all()
    sizes = [1, 10, CANDIDATES, CANDIDATES + 30, RESERVE + 50]
    selections = [Selection(size) for size in sizes] + [
        Selection(10, np.sort(everything.rows[:size])) for size in sizes
    ]
    selections += [Selection(10, allowed=np.sort(rng.permutation(everything.rows)[:size])) for size in (0, 3, 50, 900)]
    for selection in selections:
        ranked = view.links.rank(hop, subject, selection, method)
        places = np.flatnonzero(np.isin(everything.rows, selection.eligible(2400)))[: selection.size]
        assert ranked.rows.tolist() == everything.rows[places].tolist()
        assert ranked.scores == pytest.approx(everything.scores[places], rel=1e-9)


def test_fresh_and_deleted_edges_shift_a_ranking(view):
    graph = view.graph
    own = graph.nodes["item"].ids(graph.hop_edges(hop_of(view).number, rows_of(view, "user:3")).targets)
    added = [("user:3", "bought", f"item:{9 + GROUPS * at}") for at in range(20)]
    assert top(changed(added=added[:1]), "user:3").scores.tolist() != top(view, "user:3").scores.tolist()
    moved = changed(added=added, deleted=[("user:3", "bought", f"item:{item}") for item in own])
    assert groups_of(moved, top(moved, "user:3", 5)) == {9}


def test_a_new_user_and_a_visitor_are_ranked_by_their_few_links():
    items = [f"item:{4 + GROUPS * at}" for at in range(3)]
    view = changed(added=[("user:new", "bought", item) for item in items])
    assert groups_of(view, top(view, "user:new")) == {4}
    history = rows_of(view, *items)
    for method in ("ranker", "hin2vec", "prep"):
        assert groups_of(
            view, view.links.rank(hop_of(view), Subject(history=history), Selection(5, history), method)
        ) == {4}


def test_nodes_with_only_side_edges_are_ranked_through_them():
    added = [("user:new", "friend", "user:6"), ("item:near", "made_by", "brand:6"), ("item:far", "made_by", "brand:7")]
    view = changed(added=added)
    assert groups_of(view, top(view, "user:new", 3)) == {6}
    assert groups_of(view, top(view, "item:near", 3), "user") == {6}
    for user, first in (("user:6", "near"), ("user:7", "far")):
        among = Selection(2, allowed=rows_of(view, "item:near", "item:far"))
        ranked = view.links.rank(hop_of(view), Subject(view.graph.node(user).row), among)
        assert view.graph.nodes["item"].ids(ranked.rows)[0] == first


def test_a_new_item_rises_with_its_first_buyers():
    view = changed(
        added=[("item:new", "made_by", "brand:6")]
        + [(f"user:{6 + GROUPS * at}", "bought", "item:new") for at in range(1, 15)]
    )
    assert view.graph.node("item:new").row in top(view, "user:6", 130).rows
    assert view.graph.node("item:new").row not in top(view, "user:7", 130).rows


def test_shares_add_up_and_paths_are_real(view):
    row, graph = view.graph.node("user:3").row, view.graph
    allowed = np.sort(top(view, "user:3", 2400).rows[[0, 1, 500, 2300]])
    ranked = view.links.rank(hop_of(view), Subject(row), Selection(4, allowed=allowed), explain=True)
    assert [sum(reason.shares.values()) for reason in ranked.reasons] == pytest.approx(ranked.scores, abs=1e-4)
    assert ["outside_pool" in reason.shares for reason in ranked.reasons] == [False, False, True, True]
    assert {"als", "hin2vec", "prep", "popularity"} <= ranked.reasons[0].shares.keys()
    assert len({path.metapath for path in ranked.reasons[0].paths}) > 1
    for path in ranked.reasons[0].paths:
        assert (path.rows[0], path.rows[-1]) == (row, ranked.rows[0])
        for hop, source, target in zip(path.metapath.hops, path.rows, path.rows[1:], strict=False):
            assert graph.matrix(hop.number)[source, target] > 0


def test_the_paths_of_a_visitor_start_from_its_history(view):
    history = rows_of(view, "item:4", "item:24")
    ranked = view.links.rank(hop_of(view), Subject(history=history), Selection(1, history), explain=True)
    assert ranked.reasons[0].paths
    assert all(path.rows[0] in history and path.rows[-1] == ranked.rows[0] for path in ranked.reasons[0].paths)


def test_a_deep_or_explained_list_is_said_to_cost_more(view):
    def cost(size, **options):
        return view.links.cost(hop_of(view), Subject(3), unlinked(view.graph, hop_of(view), 3, size), **options)

    assert cost(10) < cost(1000) < cost(1000, explain=True)


def test_a_seed_gives_one_model_which_survives_packing():
    graph = graph_of(planted_edges(users=300, per_user=12))
    one, other = (trained(graph, threads, hin2vec=None) for threads in (1, 2))
    assert one.evaluation == other.evaluation
    views = View(one.model), View(unpack(Model, *pack(other.model)))
    assert top(views[0], "user:0").scores.tolist() == top(views[1], "user:0").scores.tolist()


def test_the_ranker_needs_no_other_part():
    result = trained(graph_of(planted_edges()), hin2vec=None, prep=None)
    view = View(result.model)
    assert {int(item) % 4 for item in view.graph.nodes["item"].ids(top(view, "user:1", 3).rows)} == {1}
    assert {method for each in result.evaluation for method in each.methods} == {"ranker", "popularity"}
    for method in ("hin2vec", "prep"):
        with pytest.raises(InvalidInput, match=f'"{method}": null'):
            top(view, "user:1", method=method)


def test_a_directed_edge_type_is_ranked_each_way():
    """Each paper cites some of the ten before it, so the two directions lead opposite ways."""
    rng = np.random.default_rng(0)
    pairs = [(paper, paper - back) for paper in range(10, 600) for back in range(1, 11) if rng.random() < 0.6]
    graph = graph_of([(f"paper:{one}", "cites", f"paper:{other}") for one, other in pairs], directed=["cites"])
    view = View(trained(graph).model)
    for hop in view.links.hops:
        rows = rows_of(view, *(f"paper:{paper}" for paper in range(100, 500, 10))).tolist()
        firsts = [view.links.rank(hop, Subject(row), unlinked(graph, hop, row, 1)).rows[0] for row in rows]
        ids = graph.nodes["paper"].id
        earlier = np.mean([int(ids(first)) < int(ids(row)) for first, row in zip(firsts, rows, strict=True)])
        assert earlier > 0.8 if hop.direction == "out" else earlier < 0.2


@settings(max_examples=25)
@given(small_graphs())
def test_any_small_graph_trains_and_ranks_every_row(graph):
    view = View(trained(graph).model)
    for hop in view.links.hops:
        count = len(graph.nodes[hop.target_type])
        for subject in (Subject(0), Subject(history=np.zeros(1, np.int32)), Subject()):
            ranked = view.links.rank(hop, subject, Selection(10), explain=True)
            assert sorted(ranked.rows) == list(range(count))
            assert [sum(each.shares.values()) for each in ranked.reasons] == pytest.approx(ranked.scores, abs=1e-4)


def test_extreme_weights_give_finite_scores():
    edges = [(*edge, (1e9, 0.001, 1)[at % 3]) for at, edge in enumerate(planted_edges(users=300))]
    assert np.isfinite(top(View(trained(graph_of(edges)).model), "user:0", 60).scores).all()


def test_a_broad_node_finds_targets_that_have_no_edge_of_its_type():
    edges = planted_edges(users=400, items=2000, groups=4, per_user=25)
    edges = [edge for edge in edges if edge[1] == "bought"]
    edges += [(f"item:{item}", "has", f"genre:{item % 4}") for item in range(2000)]
    evaluation = trained(graph_of(edges), prep=None, links={"edge_types": ["has"]}).evaluation
    assert next(each for each in evaluation if each.source_type == "genre").methods["ranker"].ndcg10 > 0.7


def test_a_brand_is_offered_the_items_that_have_none():
    unbranded = [f"item:{item}" for item in range(8)]
    graph = graph_of([edge for edge in planted_edges() if edge[0] not in unbranded or not edge[2].startswith("brand")])
    links = View(finish(train_model(graph, TrainingRequest(), 1)).model).links
    hop = next(hop for hop in links.hops if hop.source_type == "brand")
    for brand in range(len(graph.nodes["brand"])):
        top = links.rank(hop, Subject(brand), unlinked(graph, hop, brand, 2)).rows
        assert {f"item:{each}" for each in graph.nodes["item"].ids(top)} <= set(unbranded)


def test_the_signal_in_the_manual_needs_only_to_be_listed(monkeypatch):
    manual = Path(__file__).parents[2].joinpath("docs/architecture.md").read_text()
    names = {**vars(protocol), "stored": stored, "dataclass": dataclass}
    exec(manual.split("```python")[1].split("```")[0], names)
    monkeypatch.setattr(fitting, "SIGNALS", (*fitting.SIGNALS, names["Rarity"]))
    try:
        model = trained(graph_of(planted_edges()), hin2vec=None, prep=None).model
        reason = top(View(unpack(Model, *pack(model))), "user:1", 1, explain=True).reasons[0]
    finally:
        del LAYOUTS["signal.rarity"]
    assert reason.labels["rarity"] == "Rarely chosen"


def test_on_a_tiny_graph_what_everyone_alike_chose_comes_first():
    rng = np.random.default_rng(0)
    pairs = [(user, item) for user in range(120) for item in range(user % 4, 40, 4)]
    pairs = [(user, item) for user, item in pairs if (rng.random() < 0.7 if item else user)]
    view = View(trained(graph_of([(f"user:{user}", "bought", f"item:{item}") for user, item in pairs])).model)
    assert top(view, "user:0", 1).rows.tolist() == [view.graph.node("item:0").row]
