from functools import cache

import numpy as np
import pytest

from tests.graphs import graph_of, planted_edges
from tests.rankers import Asker, trained

TEN = [f"item:{4 * at}" for at in range(10)]  # Of group 0, which is also the most popular.


def ratings(user, stars, items=TEN):
    return [(f"user:{user}", "rated", item, stars) for item in items]


@cache
def films(known):
    edges = planted_edges(users=400, items=200, per_user=12)
    edges = [(one, "rated", other, 4) if kind == "bought" else (one, kind, other) for one, kind, other in edges]
    edges = [edge for edge in edges if edge[1] != "rated" or int(edge[0][5:]) % 4 == 0 or int(edge[0][5:]) < 200]
    edges += (ratings("fan", 5) + ratings("hater", 0.5)) * known
    return trained(graph_of(edges, rated={"dislike_below": 2.75}), links={"edge_types": ["rated"]}).model


@pytest.mark.parametrize("known", [True, False])
def test_a_fan_and_a_hater_get_different_lists(known):
    asker = Asker(films(known), "rated", added=[] if known else ratings("fan", 5) + ratings("hater", 0.5))
    for_fan, for_hater = ([int(item[5:]) % 4 == 0 for item in asker.top(user)] for user in ("user:fan", "user:hater"))
    assert all(for_fan)
    assert not any(for_hater)


def test_a_dislike_pushes_its_like_down_more_than_the_rest():
    before = Asker(films(False), "rated").scores("user:1")
    unseen = next(item for item in before if int(item[5:]) % 4 == 1)
    after = Asker(films(False), "rated", added=ratings(1, 1, [unseen])).scores("user:1")
    assert unseen not in after
    brand = int(unseen[5:]) % 8
    alike, others = (
        [before[item] - after[item] for item in after if (int(item[5:]) % 8 == brand) == is_it]
        for is_it in (True, False)
    )
    assert min(alike) > 0
    assert np.mean(alike) > 2 * np.mean(others)


def test_on_a_tiny_graph_a_dislike_does_not_lift_its_like():
    liked = [
        (f"user:{user}", "liked", f"item:{item}") for user, item in ("1a", "1b", "2c", "2d", "3a", "3c", "4c", "5c")
    ]
    graph = graph_of([*liked, ("user:4", "disliked", "item:b")], disliked={"negative": True})
    model = trained(graph).model
    assert [ranker.hop.edge_type for ranker in model.links.rankers] == ["liked", "liked"]
    assert Asker(model, "liked").top("user:4") == ["item:d", "item:a"]
