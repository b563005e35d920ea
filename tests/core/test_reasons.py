from functools import cache

import numpy as np

from tests.graphs import graph_of, planted_edges
from tests.rankers import Asker, trained


@cache
def shop():
    edges = planted_edges(users=500, items=300, groups=20, per_user=5)
    # A second taste for each user, so that only some of its links speak for an item.
    others = planted_edges(users=507, items=300, groups=20, per_user=5, seed=1)
    edges += [(f"user:{(int(user[5:]) + 7) % 507}", kind, item) for user, kind, item in others if kind == "bought"]
    return trained(graph_of(edges), links={"edge_types": ["bought"]}).model


def reference(graph, node):
    return f"{node.type}:{graph.nodes[node.type].id(node.row)}"


def test_deleting_the_first_reason_costs_more_than_deleting_another_link():
    asker, rng, wins = Asker(shop()), np.random.default_rng(0), []
    for user in map("user:{}".format, range(8)):
        ranked = asker.rank(user, 3, explain=True)
        own = asker.names(
            asker.graph.hop_edges(asker.hop.number, np.array([asker.graph.node(user).row], np.int32)).targets
        )
        for item, reason in zip(asker.names(ranked.rows), ranked.reasons, strict=True):
            first = reference(asker.graph, reason.because[0][0])
            kind, other = "bought" if first in own else "friend", rng.choice([each for each in own if each != first])
            without = (
                Asker(shop(), deleted=[edge]).scores(user)[item]
                for edge in ((user, kind, first), (user, "bought", other))
            )
            wins.append(next(without) < next(without))
    assert np.mean(wins) >= 0.9


def test_reasons_name_own_links_in_plain_words():
    asker = Asker(shop())
    for reason in asker.rank(history=["item:3", "item:23", "item:8"], k=3, explain=True).reasons:
        names = [asker.graph.nodes["item"].id(node.row) for node, _ in reason.because]
        shares = [share for _, share in reason.because]
        assert set(names) <= {"3", "23", "8"}
        assert shares == sorted(shares, reverse=True) and 0 < sum(shares) <= 1 + 1e-9
        assert reason.sentences[0].startswith(f"Because you chose item {names[0]}")
        assert reason.labels.keys() == reason.shares.keys()
    assert asker.rank("user:1", 1, explain=True).reasons[0].sentences[0].startswith("Because you bought item ")


def test_a_node_with_nothing_to_go_on_is_given_no_personal_reason():
    asker = Asker(shop(), added=[("user:idle", "bought", "item:1", 0)])
    for reason in asker.rank("user:idle", explain=True).reasons:
        assert not reason.because and not reason.paths
        assert all(sentence.startswith("Popular") for sentence in reason.sentences)
        assert reason.shares.keys() <= {"popularity", "content popularity", "prep", "outside_pool"}
