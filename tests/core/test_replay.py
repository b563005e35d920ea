"""Rankers that learn from a log."""

import weakref
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hinsight_core.ranking.durations import in_words
from hinsight_core.ranking.history import FADES, summarise
from hinsight_core.ranking.query import Query, Snapshot, Subject
from hinsight_core.ranking.questions import NODE, Replay
from hinsight_core.ranking.ranker import Ranker, Ranking
from hinsight_core.ranking.signals.habits import Habits
from hinsight_core.ranking.signals.recent import RecentWalks
from hinsight_core.ranking.signals.trending import WINDOWS, Trending
from hinsight_core.ranking.split import split
from hinsight_core.selection import Selection
from tests.graphs import graph_of, planted_edges
from tests.rankers import Asker, hop_named, trained

HOUR = 3600 * 10**6
DAY = 24 * HOUR
END = 200 * DAY
ITEMS = 400


def event(user, item, time, kind="bought"):
    return f"user:{user}", kind, f"item:{item}", 1, int(time)


def shop_events():
    """A visit is for the week's hit, a book (mostly the last one's sequel), or something that was just viewed.

    Each user also buys its own staple every three weeks.
    """
    rng, events = np.random.default_rng(0), []
    for user in range(250):
        events += [event(user, 300 + user % 50, time) for time in range(rng.integers(21 * DAY), END, 21 * DAY)]
        book = rng.integers(200)
        for time in np.sort(rng.integers(DAY, END, size=24)):
            motive = rng.random()
            if motive < 0.5:
                item = book = (book + 1) % 200 if motive < 0.38 else rng.integers(200)
            elif motive < 0.75:
                item = 200 + 3 * (time // (7 * DAY)) + rng.integers(3)
            else:
                item = 350 + rng.integers(50)
                events.append(event(user, item, time - HOUR, "viewed"))
            events.append(event(user, item, time))
    return events


@cache
def shop():
    return trained(graph_of(shop_events()), links={"edge_types": ["bought"]})


def test_the_evaluation_is_on_the_latest_events_beside_trending_and_habits():
    report = shop().evaluation[0]
    assert (report.split, len(report.ndcg10_each)) == ("latest", report.nodes)
    ranker, trending = report.methods["ranker"], report.methods["trending"]
    assert ranker.ndcg10_interval[0] < ranker.ndcg10 < ranker.ndcg10_interval[1]
    assert ranker.ndcg10_interval[0] > 2 * trending.ndcg10_interval[1] > 4 * report.methods["popularity"].ndcg10
    assert report.repeats["ranker"].ndcg10 > 2 * report.repeats["habits"].ndcg10 > 0.2


def test_a_history_is_read_in_its_order():
    asker = Asker(shop().model)

    def lead_of_sequel(books, history):
        rows, scores, _ = asker.rank(history=[f"item:{book}" for book in history], k=ITEMS)
        by_item = dict(zip(asker.names(rows), scores, strict=True))
        return by_item[f"item:{books[0] + 1}"] - by_item[f"item:{books[1] + 1}"]

    pairs = [(book, book + 90) for book in range(20)]
    assert all(lead_of_sequel(pair, pair[::-1]) > lead_of_sequel(pair, pair) + 0.2 for pair in pairs)


def test_a_basket_is_the_latest_part_of_a_history():
    asker = Asker(shop().model)
    hits = ["item:78" in asker.top(f"user:{user}", 5, ["item:77"], linked=True) for user in range(20)]
    assert np.mean(hits) > 0.7


def test_a_view_counts_at_once():
    asker = Asker(shop().model)
    unbought = next(item for item in asker.top("user:1", ITEMS)[::-1] if int(item[5:]) >= 350)
    assert Asker(shop().model, added=[event(1, unbought[5:], END, "viewed")]).top("user:1", 1) == [unbought]


def test_a_hit_that_no_training_has_seen_comes_first_and_is_said_to_trend():
    asker = Asker(shop().model, added=[event(user, "hit", END + user * HOUR // 10) for user in range(100, 190)])
    assert asker.top("user:1", 1, method="trending") == ["item:hit"]
    ranked = asker.rank("user:1", 3, explain=True)
    reason = ranked.reasons[asker.names(ranked.rows).index("item:hit")]
    assert any(each.startswith("Trending: chosen 90 times in the last ") for each in reason.sentences)


def test_a_staple_is_the_first_to_be_offered_again_and_with_its_rhythm():
    asker = Asker(shop().model)
    ranked = asker.rank("user:3", 10, linked=True, explain=True)
    new = set(asker.top("user:3", ITEMS))
    again = [item for item in asker.top("user:3", ITEMS, linked=True) if item not in new]
    assert again[0] == "item:303"
    assert "Bought every 3 weeks" in ranked.reasons[asker.names(ranked.rows).index("item:303")].sentences


def test_nothing_is_learned_from_what_came_after_a_random_event():
    """A receipt follows each purchase, and a twin shares its instant."""
    rng = np.random.default_rng(0)
    bought = [event(*pair, rng.integers(END)) for pair in rng.integers(300, size=(5000, 2))]
    later = [
        (user, kind, item, 1, time + delay)
        for user, _, item, _, time in bought
        for kind, delay in (("rated", 1), ("paid", 0))
    ]
    report = trained(graph_of(bought + later), links={"edge_types": ["bought"]}).evaluation[0]
    assert report.split == "latest"
    assert all(quality.recall10 < 0.08 for quality in report.methods.values())


@pytest.mark.parametrize(
    "time_of", [lambda at, user: END, lambda at, user: END + 1000 * at, lambda at, user: DAY * int(user[5:])]
)
def test_times_that_tell_no_order_train_as_if_there_were_none(time_of):
    edges = sorted({edge for edge in planted_edges(users=300) if edge[1] == "bought"})
    timed = [(*edge, 1, time_of(at, edge[0])) for at, edge in enumerate(edges)]
    with_times, without = (trained(graph_of(each), hin2vec=None, prep=None).evaluation for each in (timed, edges))
    assert with_times == without


def test_a_short_log_of_large_orders_is_replayed():
    rng = np.random.default_rng(0)
    orders = [(rng.integers(40), hour * HOUR) for hour in range(120)]
    graph = graph_of([event(user, item, time) for user, time in orders for item in rng.integers(900, size=30)])
    assert split(graph, [hop_named(graph, "bought")], rng).spans


def test_a_tiny_log_favours_its_latest_hit():
    events = [event(user, "old", user * HOUR) for user in range(6)] + [
        event(user, "new", END - user) for user in range(6, 10)
    ]
    asker = Asker(trained(graph_of([*events, event("x", "other", DAY)])).model)
    assert asker.top("user:x", 2) == asker.top("user:x", 2, method="trending") == ["item:new", "item:old"]


EVENTS = st.lists(
    st.tuples(st.integers(0, 5), st.integers(0, 7), st.integers(1, 12)), min_size=1, max_size=50, unique=True
)


@settings(max_examples=25)
@given(EVENTS)
def test_any_small_log_trains_and_ranks_every_row(triples):
    graph = graph_of([event(user, item, time * HOUR, ("bought", "viewed")[time < 3]) for user, item, time in triples])
    links = Asker(trained(graph, hin2vec=None, prep=None).model, graph.schema.edge_types[0]).view.links
    for hop in links.hops:
        ranked = links.rank(hop, Subject(0, np.zeros(1, np.int32)), Selection(10), explain=True)
        assert sorted(ranked.rows) == list(range(len(graph.nodes[hop.target_type])))
        assert np.isfinite(ranked.scores).all()


@given(EVENTS, st.lists(st.integers(0, 7), max_size=3))
def test_a_history_sums_up_its_events(triples, basket):
    events = sorted({(time, item) for _, item, time in triples})
    times, targets = np.array(events).T
    found = summarise(targets.astype(np.int32), times.copy(), np.array(basket, np.int32), 20, np.zeros(8))
    steps = [(len(set(times[times > time])) + len(basket), time, item) for time, item in events]
    steps += [(len(basket) - 1 - at, 20, item) for at, item in enumerate(basket)]
    assert sorted(found.rows) == sorted({item for *_, item in steps})
    for at, row in enumerate(found.rows):
        backs, own_times, _ = np.array([step for step in steps if step[2] == row]).T
        assert (found.counts[at], found.steps_back[at]) == (len(backs), backs.min())
        assert (found.first_times[at], found.last_times[at]) == (own_times.min(), own_times.max())
        assert_allclose(found.faded[:, at], [(fade**backs).sum() for fade in FADES], rtol=1e-5)


def time_signals(graph, hop):
    span = 48 * HOUR
    rates = np.zeros(len(graph.nodes["item"]), np.float32)
    return Ranker(hop, (Trending(span, (hop.reverse,)), RecentWalks(span, (hop,)), Habits(span, (hop,), rates)))


@settings(max_examples=40)
@given(EVENTS, st.integers(1, 12))
def test_a_replayed_moment_has_the_features_of_a_graph_that_ends_there(triples, hour):
    graph = graph_of([event(user, item, time * HOUR) for user, item, time in triples])
    hop, rows = hop_named(graph, "bought"), np.arange(len(graph.nodes["item"]), dtype=np.int32)
    replay = Replay(split(graph, [], np.random.default_rng(0)), hop)
    replayed = replay.question(Snapshot.of(graph.before(0), None, None), 0, NODE, hour * HOUR, None).query
    served = Query.of(Snapshot.of(graph.before(hour * HOUR), None, None), hop, Subject(0))
    one, other = (Ranking(time_signals(graph, hop), query) for query in (replayed, served))
    assert_allclose(one.features(rows), other.features(rows))
    assert_allclose(one.context, other.context)

    earlier = np.array([(item, time) for _, item, time in triples if time < hour]).reshape(-1, 2)
    for row, item in enumerate(graph.nodes["item"].ids(rows)):
        ages = earlier[:, 1].max(initial=0) - earlier[earlier[:, 0] == int(item), 1]
        counts = [np.count_nonzero(ages <= 48 / parts) for parts in WINDOWS]
        assert_allclose(np.expm1(one.features(rows)[2 : 2 + len(WINDOWS), row]), counts, rtol=1e-5)


def test_what_follows_an_item_is_counted_by_how_soon():
    events = [event(user, item, time) for user in "ab" for time, item in enumerate(("before", "start", "next", "then"))]
    graph = graph_of([*events, event("a", "beside", 1), event("me", "start", 9)])
    hop, rows = hop_named(graph, "bought"), np.arange(5, dtype=np.int32)
    ranker = Ranker(hop, (RecentWalks(100, (hop,)),))
    features = Ranking(ranker, Query.of(Snapshot.of(graph, None, None), hop, Subject(2))).features(rows) ** 2
    found = {
        each.name: dict(zip(graph.nodes["item"].ids(rows), own, strict=True))
        for each, own in zip(ranker.features, features, strict=True)
    }
    assert found["hop 0 after latest"] == pytest.approx({"before": 0, "start": 0, "beside": 0, "next": 1, "then": 0.5})
    assert found["hop 0 around recent"] == pytest.approx({"before": 1, "start": 2, "beside": 1, "next": 0, "then": 0})


@pytest.mark.parametrize(
    ("days", "words"), [(21, "3 weeks"), (7.2, "week"), (10, "10 days"), (30, "month"), (1, "day"), (0.25, "6 hours")]
)
def test_durations_are_put_in_words(days, words):
    assert in_words(days * DAY) == words


def test_a_query_is_freed_without_the_collector_of_cycles():
    asker = Asker(shop().model)
    query = Query.of(Snapshot.of(asker.graph, asker.view.hin2vec.vectors, None), asker.hop, Subject(0))
    Ranking(shop().model.links.by_hop[asker.hop.number], query).top(Selection(10))
    freed = weakref.ref(query)
    del query
    assert freed() is None
