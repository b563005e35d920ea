import gzip
import io
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.console.using import (
    add_files,
    arrival,
    box,
    choose_files,
    hold,
    open_tab,
    press,
    region,
    run_curl,
    start_graph,
    table,
    upload,
)
from tests.formats.test_workbooks import workbook
from tests.services import COLUMNS

HEADER = ("order_id", "Customer ID", "product_id", "quantity")
ROWS = [("o1", "Zoë", "p7", 2), ("o2", "Zoë", "a, b", 1), ("o3", "Li", "p7", 3)]
EDGES = {(f"customer:{who}", "bought", f"product:{what}"): count for _, who, what, count in ROWS}
RATINGS = ("userId", "movieId", "rating")
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def rated(*rows):
    return {(f"user:{user}", "rated", f"movie:{movie}"): rating for user, movie, rating in rows}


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
    edges = region(page, "Edges")
    expect(edges).to_contain_text("Name each type")
    edges.get_by_text("Change", exact=True).click()
    for label, text in {"From type": "user", "To type": "movie", "Edge type": "saw & liked"}.items():
        box(edges, label).fill(text)
    box(edges, "Weight column").select_option("3")
    expect(edges.locator(".findings")).to_contain_text("saw & liked")
    graph.get(status=404)
    run_curl(edges, tmp_path)
    assert graph.edges() == {("user:1", "saw & liked", "movie:10"): 5, ("user:1", "saw & liked", "movie:11"): 2}


def test_semicolons_and_decimal_commas_are_stored_as_the_api_stores_them(page, graph):
    start_graph(page, graph, {"ratings.csv": b"userId;movieId;rating\n1;10;4,0\n1;11;3,5\n2;10;5,0\n"})
    upload(page)
    assert graph.edges() == rated((1, 10, 4), (1, 11, 3.5), (2, 10, 5))


def test_a_workbook_offers_its_sheets_and_its_header_is_found_under_a_title(page, graph):
    sheets = {"May": [RATINGS, (1, 10, 4)], "June": [("Ratings of June",), (), RATINGS, (2, 20, 5), (3, 20, 4)]}
    start_graph(page, graph, {"ratings.xlsx": workbook(**sheets)})
    box(page, "Sheet").select_option("June")
    expect(region(page, "Edges").locator(".findings")).to_contain_text("2 edges")
    upload(page)
    assert graph.edges() == rated((2, 20, 5), (3, 20, 4))


def test_a_weight_that_is_no_number_is_named_and_can_be_skipped(page, graph):
    rows = [(user, 10, "five" if user == 7 else 4) for user in range(30)]
    start_graph(page, graph, {"ratings.csv": table(RATINGS, *rows)})
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Line 9.*five"))
    expect(page.locator("th.faulty")).to_contain_text("rating")
    expect(page.get_by_role("button", name="Upload")).to_be_disabled()
    press(page, "Skip bad rows")
    upload(page)
    assert graph.edges() == rated(*(row for row in rows if row[0] != 7))


def test_ids_of_one_kind_make_one_type_whose_direction_is_asked(page, graph):
    start_graph(page, graph, {"follows.csv": b"follower_id,followee_id\na,b\nb,a\nb,c\nc,d\n"})
    edges = region(page, "Edges")
    expect(edges.locator(".findings").or_(edges.get_by_role("button", name="has a direction"))).to_be_visible()
    for question in edges.get_by_role("button", name="has a direction").all():
        question.click()
    upload(page)
    assert len(graph.get()["node_types"]) == 1
    assert [(each["directed"], each["edges"]) for each in graph.get()["edge_types"]] == [(True, 4)]


def test_one_refusal_asks_for_every_direction(page, graph):
    rows = [(one, "user", other, "user", kind) for kind in ("pays", "knows") for one, other in ["ab", "bc"]]
    start_graph(page, graph, {"edges.csv": table(COLUMNS[:5], *rows)})
    press(page, "“pays” has a direction")
    press(page, "“knows” goes both ways")
    upload(page)
    assert {each["edge_type"]: each["directed"] for each in graph.get()["edge_types"]} == {"pays": True, "knows": False}


def test_one_file_gives_edges_and_the_names_of_the_right_nodes(page, graph):
    rows = [(order, f"c{order % 3}", f"p{order % 2}", ["Pot", "Pan"][order % 2]) for order in range(6)]
    start_graph(page, graph, {"orders.csv": table(("order_id", "customer_id", "product_id", "product_name"), *rows)})
    upload(page)
    assert {(f"customer:{row[1]}", "bought", f"product:{row[2]}") for row in rows} <= graph.edges().keys()
    named = {(each["type"], each["id"]): each["name"] for each in graph.get("/nodes")["items"] if each["name"]}
    assert named == {("product", "p0"): "Pot", ("product", "p1"): "Pan"}


def test_every_parameter_of_an_upload_has_a_control(page, graph):
    start_graph(page, graph, {"orders.csv": table(HEADER, *ROWS)})
    expect(region(page, "Edges").first.locator(".findings")).to_be_visible()
    press(page, "Add names or attributes")
    paths = graph.http.get("/openapi.json").json()["paths"]
    for route, card in [("edges", "Edges"), ("nodes", "Names and attributes")]:
        parameters = {each["name"] for each in paths[f"/v1/graphs/{{graph}}/{route}"]["post"]["parameters"]}
        fields = region(page, card).or_(region(page, "The file")).locator("[data-parameter]")
        offered = set(fields.evaluate_all("all => all.map(each => each.dataset.parameter)"))
        # A sheet is offered where there are several.
        assert parameters - offered == {"graph", "dry_run", "if_revision", "sheet"}


def test_a_mapping_outlives_a_change_of_delimiter_and_a_visit_elsewhere(page, graph):
    graph.upload([("a:1", "to", "b:1")])
    add_files(page, graph, {"ratings.csv": table(RATINGS, (1, 10, 4))})
    region(page, "Edges").get_by_text("Change", exact=True).click()
    box(page, "Edge type").fill("scored")
    page.get_by_text("How the file is read").click()
    box(page, "Delimiter").fill(";")
    expect(page.get_by_role("alert")).to_be_visible()
    box(page, "Delimiter").fill(",")
    open_tab(page, "Schema")
    open_tab(page, "Upload")
    upload(page)
    assert graph.edges()["user:1", "scored", "movie:10"] == 4


@pytest.mark.parametrize(("revisions", "outcome"), [(0, "is stored"), (1, "was refused")])
def test_the_outcome_of_an_upload_is_told_in_another_view(page, graph, revisions, outcome):
    held = hold(page, r"/edges\?.*if_revision")
    start_graph(page, graph, {"ratings.csv": table(RATINGS, (1, 10, 4))})
    press(page, "Upload")
    page.get_by_role("link", name="hinsight").click()
    for _ in range(revisions):
        graph.upload([("a:1", "to", "b:1")])
    arrival(page, held).continue_()
    expect(page.locator(".notice")).to_contain_text(f"ratings.csv {outcome}")
    assert graph.edges() == ({("a:1", "to", "b:1"): 1} if revisions else rated((1, 10, 4)))


def test_names_under_a_type_without_edges_get_a_warning(page, graph):
    graph.upload([("user:1", "rated", "movie:10")])
    add_files(page, graph, {"movies.csv": b"movieId,title\n10,Heat\n11,Fargo\n"})
    names = region(page, "Names and attributes")
    expect(names.locator(".findings")).to_contain_text("2 names")
    expect(names.locator(".warning")).to_have_count(0)
    names.get_by_text("Change", exact=True).click()
    box(names, "Node type").fill("moive")
    expect(names.locator(".warning")).to_contain_text("moive")


def test_a_header_without_rows_cannot_be_stored(page, graph):
    start_graph(page, graph, {"ratings.csv": table(RATINGS)})
    expect(page.locator(".warning, .failure").first).to_contain_text("no rows")
    expect(page.get_by_role("button", name="Upload")).to_be_disabled()


def test_a_new_graph_writes_to_an_old_one_only_when_told(page, graph):
    graph.upload([("a:1", "to", "b:1")])
    page.goto("/")
    choose_files(page, {f"{graph.name}.csv": table(RATINGS, (1, 10, 4))})
    expect(page.locator(".warning")).to_contain_text("A graph has this name")
    expect(page.get_by_role("button", name="Upload")).to_be_disabled()
    press(page, "Add to that graph")
    upload(page)
    assert len(graph.edges()) == 2


def test_replacing_asks_first(page, graph):
    graph.upload([("user:old", "rated", "movie:old")])
    add_files(page, graph, {"ratings.csv": table(RATINGS, (1, 10, 4))})
    page.get_by_text("Change", exact=True).click()
    page.get_by_text("More options").click()
    box(page, "Stored edges").select_option("replace")
    press(page, "Upload")
    press(page, "Cancel")
    assert list(graph.edges()) == [("user:old", "rated", "movie:old")]
    press(page, "Upload")
    press(page, "Replace")
    expect(page.get_by_role("heading", name="Add to the graph")).to_be_visible()
    assert graph.edges() == rated((1, 10, 4))


def test_a_large_file_is_previewed_in_part_and_a_late_fault_can_be_mended(page, graph, tmp_path):
    rows = [(f"{number:0>500}", "user", number % 7, "item", "likes") for number in range(63_000)]
    rows += [(one, "user", other, "user", "follows") for one, other in ["ab", "ba", "bc", "cd"]]
    file = tmp_path / f"{graph.name}.csv"
    file.write_bytes(table(COLUMNS[:5], *rows))
    page.goto("/")
    page.locator("input[type=file]").set_input_files(file)
    expect(region(page, "Edges")).to_contain_text("checked as it uploads")
    press(page, "Upload")
    press(page, "“follows” has a direction")
    upload(page)
    assert graph.get()["edges"] == len(rows)
