import numpy as np
import pytest

from hinsight_core.ranking.leaks import find_giveaways
from hinsight_core.ranking.split import split
from tests.graphs import graph_of, planted_edges
from tests.rankers import Asker, hop_named, trained

BOUGHT = sorted({edge for edge in planted_edges(users=300, items=400, per_user=14) if edge[1] == "bought"})
OTHERS = sorted({edge for edge in planted_edges(users=300, items=400, per_user=10, seed=1) if edge[1] == "bought"})


def through(kind, edges, lines=False):
    """Each user's edges again, by way of two nodes of `kind`."""
    found = []
    for at, (user, _, item) in enumerate(edges):
        middle = f"{kind}:{user[5:]}-{at % 2}"
        found.append((user, f"has_{kind}", middle))
        found += [(middle, "lists", f"line:{at}"), (f"line:{at}", "of", item)] if lines else [(middle, "holds", item)]
    return found


RESTATEMENTS = {
    "orders": through("order", BOUGHT),
    "order lines": through("order", BOUGHT, lines=True),
    "orders of a third": through("order", BOUGHT[::3]),
    "carts, some abandoned": through("cart", BOUGHT + OTHERS),
    "a twin": [(user, "paid_for", item) for user, _, item in BOUGHT],
    "a twin the other way": [(item, "sent_to", user) for user, _, item in BOUGHT],
    "views of more": [(user, "viewed", item) for user, _, item in BOUGHT + OTHERS],
}


def reported(edges, edge_type="bought", **options):
    evaluation = trained(graph_of(edges, **options), links={"edge_types": [edge_type]}, prep=None).evaluation
    return evaluation[0].methods["ranker"].recall10


@pytest.fixture(scope="module")
def plain():
    return reported(BOUGHT)


@pytest.mark.parametrize("kind", RESTATEMENTS)
def test_edges_that_restate_purchases_do_not_raise_the_reported_quality(kind, plain):
    """Carts and views are more data, and may raise it a little. Read as answers, they would raise it severalfold."""
    assert reported(BOUGHT + RESTATEMENTS[kind]) < 1.6 * plain < 0.2


def test_a_link_that_is_returned_is_hidden_both_ways():
    pairs = np.random.default_rng(0).integers(400, size=(3000, 2))
    edges = [(f"user:{one}", "follows", f"user:{other}") for one, other in (*pairs, *pairs[:2400, ::-1])]
    assert reported(edges, "follows", directed=["follows"]) < 0.08


def test_coauthors_are_hidden_with_their_papers():
    teams = np.random.default_rng(0).integers(600, size=(900, 2))
    edges = [(f"author:{author}", "wrote", f"paper:{at}") for at, team in enumerate(teams) for author in team]
    assert reported(edges + [(f"author:{one}", "knows", f"author:{other}") for one, other in teams], "knows") < 0.08


def test_untimed_orders_are_hidden_with_the_later_events():
    times = np.random.default_rng(0).integers(10**13, size=len(BOUGHT))
    graph = graph_of([(*edge, 1, time) for edge, time in zip(BOUGHT, times, strict=True)] + RESTATEMENTS["orders"])
    parts = split(graph, [hop_named(graph, "bought")], np.random.default_rng(0))
    holds, bought = (hop_named(graph, name).number for name in ("holds", "bought"))
    assert parts.seen.degrees(holds).sum() == parts.seen.degrees(bought).sum() < 0.85 * len(BOUGHT)


def test_edges_that_only_make_a_link_likely_are_left_in_sight():
    edges = planted_edges(users=300, items=400, per_user=14)
    edges += [(user, "viewed", item) for user, _, item in OTHERS + BOUGHT[::10]]
    edges += [(f"user:{at}", "studied_at", f"school:{at % 30}") for at in range(300)]
    edges += [(f"school:{at}", "is_in", f"city:{at % 10}") for at in range(30)]
    edges += [(f"user:{at}", "lives_in", f"city:{(at + (at % 7 == 0)) % 10}") for at in range(300)]
    graph = graph_of(edges)
    for name in ("bought", "friend", "lives_in"):
        assert not find_giveaways(graph, hop_named(graph, name), np.random.default_rng(0))


def test_an_abandoned_cart_still_speaks_for_its_items():
    with_carts = Asker(trained(graph_of(BOUGHT + RESTATEMENTS["carts, some abandoned"]), prep=None).model)
    abandoned = set(OTHERS) - set(BOUGHT)
    found = [
        (user, "bought", item) in abandoned
        for user in map("user:{}".format, range(30))
        for item in with_carts.top(user)
    ]
    assert np.mean(found) > 0.3
