import gzip
import json

import pytest

from hinsight.formats.upload import declare
from hinsight_core.errors import Conflict, InvalidInput
from hinsight_core.graph.changes import CHANGES, Action
from hinsight_core.graph.schema import Relation, Schema
from tests.formats.uploads import HEADER, RATED, edges, pairs, place, read, refusal

CSV = HEADER + "ann,user,1,movie,rated,4.5\nbob,user,1,movie,rated,\n1,movie,Drama,genre,is,2\n"
RECORDS = [
    {"source": "ann", "source_type": "user", "target": 1, "target_type": "movie", "edge_type": "rated", "weight": 4.5},
    {"source": "bob", "source_type": "user", "target": 1.0, "target_type": "movie", "edge_type": "rated"},
    {"source": "1", "source_type": "movie", "target": "Drama", "target_type": "genre", "edge_type": "is", "weight": 2},
]
FOLLOWS = {"source_type": "user", "target_type": "user", "edge_type": "follows"}
DIRECTED = Schema(("user",), (Relation("follows", "user", "user", directed=True),))


@pytest.mark.parametrize(
    ("body", "format"),
    [
        (CSV, "csv"),
        (CSV.replace(",", "\t"), "tsv"),
        (gzip.compress(CSV.encode()), "csv"),
        (json.dumps({"edges": RECORDS}), "json"),
        (json.dumps(RECORDS, indent=2), "json"),
        ("\n".join(map(json.dumps, RECORDS)), "jsonl"),
    ],
)
def test_every_format_gives_the_same_edges(body, format):
    upload = read(body)
    assert edges(upload) == {
        ("user:ann", "rated", "movie:1"): 4.5,
        ("user:bob", "rated", "movie:1"): 1,
        ("movie:1", "is", "genre:Drama"): 2,
    }
    assert upload.changes.schema == CHANGES
    assert (upload.report.rows, upload.report.read_as.format) == (3, format)
    assert upload.report.new_node_types == ["genre", "movie", "user"]


def test_ids_are_exact_text():
    ids = ["1", "01", "NA", "1e5", "a/b", "x:y", "New York, NY", "张伟"]
    upload = read(HEADER + "".join(f'"{each}",user,1,item,likes,1\n' for each in ids))
    assert set(edges(upload)) == {(f"user:{each}", "likes", "item:1") for each in ids}


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ("a,user,b", "target_type"),
        ("a,user,,movie,rated,1", "target"),
        ("a,user,b,movie,rated,1,2", "7"),
        ("a\0,user,b,movie,rated,1", "source"),
        ("a" * 1025 + ",user,b,movie,rated,1", "source"),
        *((f"a,user,b,movie,rated,{weight}", "weight") for weight in ("NaN", "inf", "-1e39", "1e39", "good")),
        *((f"a,{name},b,movie,rated,1", "source_type") for name in ("", "a:b", "a(b)", "User", "a\x1b", "x" * 65)),
    ],
)
def test_a_bad_row_is_refused_with_its_line_and_column(row, column):
    error = refusal(f"{HEADER}a,user,b,movie,rated,1\n{row}\nc,user,d,movie,rated,1\n")
    assert place(error) == (3, column)
    assert "Line 3" in str(error)


@pytest.mark.parametrize(("duplicates", "weight"), [("max", 3), ("sum", 6)])
def test_repeats_are_merged_whichever_way_round_they_are_written(duplicates, weight):
    rows = ["m,movie,a,user,rated,2", "a,user,m,movie,rated,3", "a,user,m,movie,rated,1"]
    for ordered in (rows, rows[::-1]):
        upload = read(HEADER + "\n".join(ordered), duplicates=duplicates)
        assert edges(upload) == {("user:a", "rated", "movie:m"): weight}
        assert upload.report.edge_types[0].repeats == 2


def test_light_edges_are_kept_with_weight_zero():
    upload = read("source,target,weight\na,1,1\na,2,4.1\n", min_weight=4.1, **RATED)
    assert pairs(upload) == {("a", "1"): 0, ("a", "2"): pytest.approx(4.1)}
    assert upload.report.edge_types[0].zero_weight == 1


def test_edges_within_one_type_are_mutual_when_nearly_all_are_listed_both_ways():
    (report,) = read("source,target\na,b\nb,a\nb,c\nc,b\nc,c", **FOLLOWS).report.edge_types
    assert (report.directed, report.edges, report.repeats, report.self_loops) == (False, 3, 2, 1)


def test_some_pairs_both_ways_have_two_readings():
    body = "source,target\na,b\nb,a\nb,c\n"
    assert "directed=follows" in str(refusal(body, **FOLLOWS))
    assert read(body, directed=["follows"], **FOLLOWS).report.edges == 3
    assert read(body, mutual=["follows"], **FOLLOWS).report.edges == 2
    assert read(body, DIRECTED, **FOLLOWS).report.edges == 3
    assert "choose from follows" in str(refusal(body, directed=["folows"], **FOLLOWS))


def test_only_replace_changes_a_direction():
    body = "source,target\na,b\n"
    refusal(body, Conflict, stored=DIRECTED, mutual=["follows"], **FOLLOWS)
    with pytest.raises(Conflict):
        declare(DIRECTED, read(body, mutual=["*"], **FOLLOWS))
    upload = read(body, DIRECTED, mode="replace", mutual=["follows"], **FOLLOWS)
    assert declare(DIRECTED, upload).relations == (Relation("follows", "user", "user"),)


def test_replace_clears_every_relation_of_its_edge_types_and_no_other():
    relations = (Relation("rated", "user", "book"), Relation("bought", "user", "book"))
    stored = Schema(("user", "book"), relations)
    upload = read("source,target\na,1\n", stored, mode="replace", **RATED)
    assert [(row["action"], row["edge_type"], row["target_type"]) for row in upload.changes.to_pylist()] == [
        (Action.CLEAR_RELATION, "rated", "book"),
        (Action.CLEAR_RELATION, "rated", "movie"),
        (Action.SET_EDGE, "rated", "movie"),
    ]
    with pytest.raises(Conflict, match="send it again"):
        declare(stored, read("source,target\na,1\n", mode="replace", **RATED))
    assert "no edges" in str(refusal(HEADER, mode="replace"))


def test_replace_sources_also_clears_a_source_whose_target_is_missing():
    upload = read("source,target\na,1\nb,\n", mode="replace_sources", missing=[""], **RATED)
    rows = [(row["action"], row["source"]) for row in upload.changes.to_pylist()]
    assert rows == [(Action.CLEAR_SOURCE, "a"), (Action.CLEAR_SOURCE, "b"), (Action.SET_EDGE, "a")]


def test_deleting_needs_types_that_exist():
    upload = read("source,target\na,b\nb,a\n", DIRECTED, deleting=True, **FOLLOWS)
    assert upload.changes["action"].to_pylist() == [Action.DELETE_EDGE] * 2
    assert "choose from follows" in str(refusal("source,target\na,b\n", stored=DIRECTED, deleting=True, **RATED))
    assert "user and user" in str(refusal(HEADER + "a,user,b,page,follows,1", stored=DIRECTED, deleting=True))


def test_the_number_of_types_is_limited():
    error = refusal(HEADER + "".join(f"a,t{number},b,t0,e,1\n" for number in range(300)))
    assert place(error) == (258, "source_type")
    with pytest.raises(InvalidInput, match="256 node types"):
        declare(Schema(tuple(map(str, range(256)))), read(CSV))
