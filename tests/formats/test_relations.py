"""What an edge type remembers."""

import pytest

from hinsight.formats.upload import declare
from hinsight_core.graph.schema import Schema
from tests.formats.uploads import HEADER, RATED, events, pairs, read, refusal

NODES = {"source_type": "node", "target_type": "node"}


def ratings(*values):
    return "source,target,rating\n" + "".join(f"a,{at},{value}\n" for at, value in enumerate(values))


def after(*uploads):
    """The schema once each (body, options) is written."""
    schema = Schema()
    for body, options in uploads:
        schema = declare(schema, read(body, schema, **options))
    return schema


def test_a_first_edge_within_one_type_must_be_declared_and_that_holds():
    body, options = "source,target\npup,beast\n", {"edge_type": "isa", **NODES}
    assert refusal(body, **options).facts["edge_types"] == ["isa"]
    schema = after((body, options | {"directed": ["isa"]}), (body, options))
    upload = read(body, schema, mutual=["*"], **options)
    assert upload.schema.relations[0].directed
    assert upload.report.notes == ["'isa' stays directed, as it is stored."]


def test_one_refusal_lists_every_undeclared_type_and_a_star_covers_them():
    names = [f"ex:r{at:02}" for at in range(43)] + ["/film/" + "x" * 120]
    body = "source,edge_type,target\n" + "".join(f"a,{name},b\n" for name in names)
    error = refusal(body, **NODES)
    assert error.facts["edge_types"] == sorted(names)
    assert all(name in str(error) for name in names)
    relations = read(body, directed=["*"], mutual=["ex:r07"], **NODES).schema.relations
    assert ([each.edge_type for each in relations if each.mutual], len(relations)) == (["ex:r07"], 44)


@pytest.mark.parametrize(
    ("values", "middle"),
    [((1, 5), 3), ((2,), 3), ((0.5, 4), 2.75), ((1, 9), 5.5), ((0, 10), 5), ((0, 1), 0.5), ((-2, 2), None)],
)
def test_ratings_get_the_middle_of_their_scale(values, middle):
    report = read(ratings(*values), weight_column="rating", **RATED).report
    assert report.edge_types[0].dislike_below == middle
    assert any(f"under {middle} are dislikes" in note for note in report.notes) == bool(middle)


def test_later_low_ratings_move_nothing_and_the_parameter_does():
    rated = {"weight_column": "rating", **RATED}
    first, low = (ratings(2, 10), rated), (ratings(1, 2), rated)
    assert after(first, low).relations[0].dislike_below == 5.5
    assert after(first, (ratings(), rated | {"dislike_below": 0}), low).relations[0].dislike_below == 0


def test_the_latest_rating_counts_and_otherwise_the_greatest_weight():
    body = "source,target,stars,qty,time\na,1,1,1,20\na,1,5,5,10\n"
    assert [event[3] for event in events(read(body, weight_column="stars", **RATED))] == [1, 1]
    assert [event[3] for event in events(read(body, weight_column="qty", **RATED))] == [5, 5]


def test_declarations_hold_for_later_writes_and_other_node_types():
    body = "source,target,weight\na,1,1\na,2,4\n"
    schema = after((body, RATED | {"min_weight": 2, "retention_days": 2}))
    later = read(body, schema, **RATED | {"target_type": "book"})
    assert pairs(later) == {("a", "1"): 0, ("a", "2"): 4}
    assert [each.retention for each in declare(schema, later).relations] == [172_800] * 2


def test_a_write_does_not_undo_what_another_declared_meanwhile():
    body = "source,target\na,1\n"
    slow = read(body, after((body, RATED)), **RATED)
    assert declare(after((body, RATED | {"negative": ["rated"]})), slow).relations[0].negative
    assert not after((body, RATED | {"negative": ["rated"]}), (body, RATED | {"negative": [""]})).relations[0].negative


def test_edge_types_without_weights_are_not_disliked_with_the_ratings():
    body = HEADER + "a,user,1,movie,rated,2\na,user,2,movie,rated,4\n1,movie,x,genre,is,\na,user,3,movie,hid,\n"
    reports = read(body, dislike_below=3, negative=["hid"]).report.edge_types
    assert {each.edge_type: each.dislikes for each in reports} == {"rated": 1, "is": 0, "hid": 1}


def test_returns_are_dislikes_or_are_skipped_and_counted():
    body = "source,target,weight\na,1,6.0\na,2,-1.0\nb,2,(12)\n"
    assert pairs(read(body, **RATED)) == {("a", "1"): 6, ("a", "2"): -1, ("b", "2"): -12}
    upload = read(body, skip_below=0, **RATED)
    assert (pairs(upload), upload.report.skipped_by) == ({("a", "1"): 6}, {"weight under 0": 2})
