import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.console.using import choose_files, press, region, run_curl, start_graph, table, upload
from tests.services import COLUMNS

HEADER = ("order_id", "Customer ID", "product_id", "quantity")
ROWS = [("o1", "Zoë", "p7", 2), ("o2", "Zoë", "a, b", 1), ("o3", "Li", "p7", 3)]
EDGES = {(f"customer:{who}", "bought", f"product:{what}"): count for _, who, what, count in ROWS}
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(RECORDS), file)
    return file.getvalue()


SAVED = {
    "orders.csv": b"\xef\xbb\xbfOrders of May\r\n\r\n" + table(HEADER, *ROWS, delimiter=";"),
    "orders.tsv.gz": gzip.compress(table(HEADER, *ROWS, delimiter="\t")),
    "orders.txt": table(HEADER, *ROWS).decode().encode("utf-16"),
    "orders.json": json.dumps(RECORDS).encode(),
    "orders.parquet": parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_is_mapped_however_it_was_saved(page, graph, name):
    start_graph(page, graph, {name: SAVED[name]})
    upload(page)
    assert graph.edges() == EDGES


def test_the_curl_line_stores_what_the_form_says(page, graph, tmp_path):
    name = "it's $(echo mine).dat"
    (tmp_path / name).write_bytes(b"1::10::5\n1::11::2\n")
    start_graph(page, graph, {name: (tmp_path / name).read_bytes()})
    expect(page.get_by_role("alert")).to_contain_text("Name each type")
    for box, text in {"From type": "user", "To type": "movie", "Edge type": "saw & liked"}.items():
        page.get_by_label(box, exact=True).fill(text)
    page.get_by_label("Weight column").select_option("3")
    expect(region(page, "How it reads").locator(".findings")).to_contain_text("saw & liked")
    graph.get(status=404)
    run_curl(region(page, "How it reads"), tmp_path)
    assert graph.edges() == {("user:1", "saw & liked", "movie:10"): 5, ("user:1", "saw & liked", "movie:11"): 2}


def test_refusals_offer_their_remedies(page, graph):
    start_graph(page, graph, {"follows.csv": b"from,to\na,b\nb,a\nb,c\nc,d\nd,\n"})
    expect(page.get_by_role("alert")).to_contain_text("Line 6")
    expect(page.locator("th.faulty")).to_contain_text("to")
    expect(page.get_by_role("button", name="Upload")).to_be_disabled()
    press(page, "Skip rows with empty cells")
    press(page, "“follows” has a direction")
    upload(page)
    assert [(each["directed"], each["edges"]) for each in graph.get()["edge_types"]] == [(True, 4)]


def test_a_new_graph_never_writes_to_an_old_one(page, graph):
    graph.upload([("a:1", "to", "b:1")])
    start_graph(page, graph, {"orders.csv": table(HEADER, *ROWS)})
    expect(page.get_by_role("alert")).to_contain_text("A graph has this name")
    expect(page.get_by_role("button", name="Upload")).to_be_disabled()


def test_replacing_asks_first(page, graph):
    graph.upload([("customer:old", "bought", "product:old")])
    page.goto(f"/#/graphs/{graph.name}/upload")
    choose_files(page, {"orders.csv": table(HEADER, *ROWS)})
    page.get_by_text("More options").click()
    page.get_by_label("Stored edges").select_option("replace")
    press(page, "Upload")
    press(page, "Cancel")
    assert len(graph.edges()) == 1
    press(page, "Upload")
    press(page, "Replace")
    expect(region(page, "Stored orders.csv")).to_be_visible()
    assert graph.edges() == EDGES


def test_a_large_file_is_checked_in_part_and_stored_whole(page, graph, tmp_path):
    rows = [(f"{number:0>200}", "user", number % 7, "item", "likes") for number in range(25_000)]
    rows += [(one, "user", other, "user", "follows") for one, other in ["ab", "ba", "bc", "cd"]]
    file = tmp_path / f"{graph.name}.csv"
    file.write_bytes(table(COLUMNS[:5], *rows))
    page.goto("/")
    page.locator("input[type=file]").set_input_files(file)
    expect(region(page, "How it reads")).to_contain_text("This is the start of the file")
    press(page, "Upload")
    press(page, "“follows” has a direction")
    expect(region(page, "How it reads")).to_contain_text("25,004 rows")
    upload(page)
    assert graph.get()["edges"] == len(rows)
