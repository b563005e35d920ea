"""Live scores, comparisons, and the retraining that follows from them."""

import numpy as np
import pytest

from hinsight.operations import models as operations
from hinsight.operations import retraining
from hinsight.operations.comparing import Comparer
from hinsight.operations.tallies import Point, Series, Sums, live_scores
from hinsight.storage import graphs, models
from hinsight_core.model.request import TrainingRequest

RANKER = TrainingRequest(hin2vec=None, prep=None, threads=1)
USERS, GROUPS, ITEMS_A_GROUP, START = 300, 15, 16, 1_700_000_000


class Shop:
    """Each user buys within one group of items, one after another."""

    def __init__(self, store):
        self.store, self.rng, self.clock = store, np.random.default_rng(0), START

    def sell(self, count, timed=True, groups=None, users=USERS):
        edges = []
        for user in self.rng.integers(users, size=count).tolist():
            self.clock += 60
            group = user % GROUPS if groups is None else self.rng.integers(groups)
            edge = (f"user:{user}", "bought", f"item:{group}-{self.rng.integers(ITEMS_A_GROUP)}", 1)
            edges.append((*edge, self.clock) if timed else edge)
        return self.store.write(edges)


@pytest.fixture
def shop(store):
    store.settings = store.settings.model_copy(update={"fresh_edges": 10**6, "fresh_share": 100, "kept_models": 5})
    return Shop(store)


def score_of(store, model):
    (score,) = live_scores(store.call(models.find, model.id).live_score)
    return score


def compared(store, *chosen):
    comparer = Comparer(store.engine, store.settings, store.name, [model.id for model in chosen])
    list(comparer.score(300))
    return comparer.result()


@pytest.mark.parametrize("timed", [True, False])
def test_a_live_model_is_scored_once_on_each_new_link_before_it_is_applied(store, shop, timed):
    shop.sell(2000, timed)
    live = store.train(RANKER)
    for _ in range(2):
        shop.sell(250, timed)
        store.tend()
    score = score_of(store, live)
    assert score.baseline == ("trending" if timed else "popularity")
    assert 200 < score.events == sum(point.events for point in score.series) < 400
    assert score.ndcg10_interval[0] > 0.25 > 0.1 > score.baseline_interval[1]

    store.write([("user:unknown", "bought", "item:0-0"), ("user:0", "bought", "item:disliked", -1)])
    store.tend()
    assert score_of(store, live).events == score.events
    # Scored after it was applied, a new item could be ranked, or the link would not count as new.
    store.write([(f"user:{user}", "bought", f"item:new-{user}") for user in range(20)])
    store.tend()
    later = score_of(store, live)
    assert later.events == score.events + 20
    assert later.ndcg10 * later.events == pytest.approx(score.ndcg10 * score.events)


def test_models_are_compared_on_events_that_neither_has_seen(store, shop):
    shop.sell(600, timed=False, groups=GROUPS, users=50)
    ignorant = store.train(RANKER)
    shop.sell(2000, timed=False)
    informed, twin = store.train(RANKER), store.train(RANKER)
    assert compared(store, ignorant, informed).basis == "none"
    same = compared(store, informed, twin)
    assert (same.basis, same.edge_types[0].scores[1].difference, same.edge_types[0].scores[1].verdict) == (
        "held_out",
        0,
        "unclear",
    )
    shop.sell(400, timed=False)
    comparison = compared(store, informed, ignorant)
    (bought,) = comparison.edge_types
    first, second = bought.scores
    assert (comparison.basis, first.verdict, second.verdict) == ("later_events", None, "worse")
    assert second.difference == pytest.approx(second.ndcg10 - first.ndcg10)
    assert bought.baseline.ndcg10 < first.ndcg10_interval[0]


def test_a_clearly_worse_retraining_waits_until_new_events_speak_for_it(store, shop):
    shop.sell(2000)
    live = store.train(RANKER)
    store.settings = store.settings.model_copy(update={"fresh_share": 0.2})
    shop.sell(4000, groups=GROUPS)
    store.tend()
    worse = store.finish(store.claim(store.models()[0]))
    assert (worse.status, worse.reason, store.graph().live_model_id) == ("ready", "changes", live.id)
    assert f"clearly worse than model {live.id}" in worse.held_back
    store.tend()
    assert (len(store.models()), store.call(models.count_held_back)) == (2, 1)

    store.scorekeeper._spent_until.clear()
    shop.sell(500)
    store.tend()
    assert store.models()[0].trial["difference"]["count"] > 200
    assert store.graph().live_model_id == live.id
    for gains, is_live in (([0] * 200, False), ([0.2, 0] * 100, True)):
        store.call(models.update, worse.id, trial={"difference": Sums.of(*gains).model_dump()})
        store.tend()
        assert (store.graph().live_model_id == worse.id) == is_live
    assert store.models()[0].held_back is None


def test_a_retraining_that_is_as_good_goes_live_and_a_change_does_not_wait_for_ever(store, shop):
    shop.sell(2000)
    store.train(RANKER)
    store.tend()
    assert store.graph().retrain_at is None
    shop.sell(10)
    store.tend()
    assert len(store.models()) == 1
    store.call(graphs.change, store.graph().id, retrain_at=graphs.in_seconds(-1), tend_after=graphs.in_seconds(-1))
    assert store.call(graphs.claim_for_upkeep, 0).name == store.name
    store.tend()
    successor = store.finish(store.claim(store.models()[0]))
    assert (successor.reason, store.graph().live_model_id) == ("age", successor.id)


def test_a_decayed_score_starts_a_retraining(store, shop, monkeypatch):
    monkeypatch.setattr(retraining, "_REST_PER_TRAINING", 0)
    shop.sell(2000)
    store.train(RANKER)
    shop.sell(500)
    store.tend()
    assert len(store.models()) == 1
    shop.sell(600, groups=GROUPS)
    store.tend()
    assert store.models()[0].reason == "decay"


def test_automatic_retrainings_do_not_push_out_a_model_that_was_asked_for(store, shop):
    shop.sell(100)
    store.settings = store.settings.model_copy(update={"kept_models": 4})
    trained = [store.train()]
    for _ in range(4):
        trained.append(store.finish(store.claim(store.call(operations.retrain, store.graph(), "age"))))
    store.tend()
    assert [model.id for model in store.models()] == [trained[at].id for at in (4, 3, 2, 0)]
    assert retraining.next_removed(store.graph(), store.models(), 4, store.call(graphs.now)) == trained[2].id


def test_a_long_series_keeps_every_event_in_few_points():
    series = Series(edge_type="bought", source_type="user", target_type="item", baseline="trending")
    for at in range(500):
        series.add(Point(start=START + at, end=START + at, model=Sums.of(*[at / 500] * 200), baseline=Sums()))
    assert (len(series.points), series.whole.model.count) == (60, 100_000)
    assert (series.first.model.mean, series.recent.model.mean) == pytest.approx((2 / 500, 497 / 500))
    assert [point.start for point in series.points] == sorted(point.start for point in series.points)


def test_upkeep_builds_no_graph_past_the_memory_budget(store, shop, caplog):
    shop.sell(100)
    store.settings = store.settings.model_copy(update={"training_memory": 1000})
    store.tend()
    assert store.graph().counted_revision == 0
    assert "GB of memory" in caplog.text
