import io
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hinsight.formats.upload import declare
from hinsight_core.errors import Conflict, InvalidInput
from hinsight_core.graph.schema import Schema
from tests.formats.uploads import built, described, place, read_nodes

ITEMS = [
    {"id": "a", "name": "Mug", "price": 4.5, "hidden": False, "added": "2024-01-31", "zip": "007", "v": [1.5, 2]},
    {"id": "b", "name": "Lamp", "price": 1200, "hidden": True, "added": None, "zip": "12", "v": None},
]
CSV = 'id;name;price;hidden;added;zip;v\na;Mug;4,50 €;0;31.01.2024;007;"[1.5, 2]"\nb;Lamp;1.200 €;1;;12;\n'


def items(body, stored=None, **options):
    return read_nodes(body, stored, type="item", **options)


def refused(body, stored=None, error=InvalidInput, **options):
    with pytest.raises(error) as caught:
        items(body, stored, **options)
    return caught.value


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("body", [CSV, json.dumps(ITEMS), parquet(ITEMS)], ids=["csv", "json", "parquet"])
def test_every_format_gives_the_same_attributes(body):
    upload = items(body, attributes=["price,hidden", "added", "zip"], vector_column="v")
    added = datetime(2024, 1, 31, tzinfo=UTC)
    assert described(built(upload), "item") == {
        "a": {"name": "Mug", "price": 4.5, "hidden": False, "added": added, "zip": "007", "vector": [1.5, 2]},
        "b": {"name": "Lamp", "price": 1200, "hidden": True, "zip": "12"},
    }


def test_only_the_chosen_columns_are_stored_under_the_names_given():
    body = "id,Unit Price,Size,about,secret\na,2,38,A red mug,x\n"
    report = items(body, attributes=["price=unit price", "size:text"], text=["about"]).report
    assert report.attributes == {"price": "number", "size": "text", "about": "words"}
    assert report.read_as.ignored_columns == ["secret"]
    assert refused(body, attributes=["cost"]).facts["parameter"] == "attributes"
    assert refused(json.dumps(ITEMS), text=["cost"]).facts["parameter"] == "text"


def test_the_commonest_value_that_is_not_empty_counts():
    body = "id,name,price\na,Mug,2\na,Mug,3\na,damages,2\na,,\nb,,\nc,Old,1\nc,New,5\n,None,1\n"
    upload = items(body.replace(",None,1\n", ""), attributes=["price"])
    assert (
        described(built(upload), "item").items()
        >= {"a": {"name": "Mug", "price": 2}, "c": {"name": "New", "price": 5}}.items()
    )
    assert (upload.report.names, upload.report.unnamed, upload.report.repeats) == ({"item": 2}, 1, 4)
    assert items(body, missing=[""]).report.skipped_by == {"missing id": 1, "missing name": 2}


def test_an_empty_cell_removes_a_value_and_an_absent_field_leaves_it():
    first = items(json.dumps(ITEMS), attributes=["price", "zip"])
    second = items('[{"id": "a", "price": null}, {"id": "b", "zip": 5}]', first.schema, attributes=["price", "zip"])
    expected = {"a": {"name": "Mug", "zip": "007"}, "b": {"name": "Lamp", "price": 1200, "zip": "5"}}
    assert described(built(first, second), "item") == expected


def test_a_stray_word_does_not_turn_numbers_into_text():
    body = "id,price\na,1\nb,n/a\nc,3\n"
    assert place(refused(body, attributes=["price"])) == (3, "price")
    assert items(body, attributes=["price"], missing=["n/a"]).report.attributes == {"price": "number"}
    assert items(body, attributes=["price:text"]).report.attributes == {"price": "text"}


def test_an_attribute_changes_its_kind_only_when_redeclared():
    first = items("id,size\na,38\nb,40\n", attributes=["size"])
    stored, body = declare(Schema(), first), "id,size\na,XL\n"
    assert place(refused(body, stored, attributes=["size"])) == (2, "size")
    assert refused(body, stored, Conflict, attributes=["size:text"]).facts["parameter"] == "redeclare"
    sizes = described(built(first, items(body, stored, attributes=["size"], redeclare=True)), "item")
    assert (sizes["a"], sizes.get("b", {})) == ({"size": "XL"}, {})


@pytest.mark.parametrize("vector", ["1 2 3", "1 x", "1 nan", "1 1e39"])
def test_a_bad_vector_is_refused_with_its_line(vector):
    assert place(refused(f"id,v\na,1 2\nb,{vector}\nc,3 4\n", vector_column="v")) == (3, "v")


def test_text_for_filters_has_one_spelling_and_near_misses_are_pointed_out():
    upload = items("id,colour\na,cafe\u0301\nb,café\nc,Café\n", attributes=["colour"])
    assert [row["colour"] for row in described(built(upload), "item").values()] == ["café", "café", "Café"]
    assert "'café' and 'Café'" in upload.report.notes[0]


def test_a_row_of_totals_is_no_node_and_a_lone_header_is_pointed_out():
    assert place(refused("id,name,stock\na,Mug,2\nTotal,,2\n", attributes=["stock"])) == (3, "id")
    assert items("id,name\n").report.notes == ["The file has no rows of data."]


def test_dates_that_a_spreadsheet_saved_as_numbers_are_not_taken_for_numbers():
    body = "id,added,price\na,45322,45322\n"
    assert refused(body, attributes=["*"]).facts["parameter"] == "time_format"
    row = described(built(items(body, attributes=["*"], time_format="excel")), "item")["a"]
    assert row == {"added": datetime(2024, 1, 31, tzinfo=UTC), "price": 45322}


def test_vectors_keep_their_length_and_an_empty_cell_removes_one():
    first = items("id,name,v\na,Mug,1 2\n", vector_column="v")
    assert refused("id,v\na,1 2 3\n", first.schema, Conflict, vector_column="v").facts["parameter"] == "redeclare"
    emptied = items("id,v\na,\n", first.schema, vector_column="v")
    assert described(built(first, emptied), "item") == {"a": {"name": "Mug"}}
