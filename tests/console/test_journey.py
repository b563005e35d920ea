import gzip
import json
import random
import re
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.console.using import choose_files, press, region, run_curl, search, start_graph, table, upload, visit

MARKUP = "<img src=x onerror=alert(1)>"
AWKWARD_ID = 'it\'s $(echo a) "b" & [c]#?%20'


def files():
    """Each user rates most films of one genre. The first user has not seen the film that all the others like."""
    rng = random.Random(0)
    movies = [AWKWARD_ID, *map(str, range(1, 40))]
    ratings = [
        (user, movie, rng.choice([4, 4.5, 5]))
        for user in range(120)
        for movie in movies[user % 4 :: 4]
        if (user > 0 if movie == AWKWARD_ID else rng.random() < 0.7)
    ]
    titles = [(movie, f"Film, no. {at}" if at else MARKUP, f"Genre {at % 4}|Any") for at, movie in enumerate(movies)]
    return {
        "ratings.csv": table(("userId", "movieId", "rating"), *ratings),
        "movies.csv": table(("movieId", "title", "genres"), *titles),
    }


def test_from_upload_to_explanation(page, graph, refusals):
    start_graph(page, graph, dict(reversed(files().items())))
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    expect(region(page, "Names and attributes")).to_contain_text("40 names")
    region(page, "Edges").get_by_role("checkbox").first.check()
    expect(region(page, "Edges").locator(".findings")).to_contain_text(re.compile(r"movie.*genre\s*80 edges"))
    press(page, "Upload")
    expect(page.get_by_role("heading", name="ratings.csv")).to_be_visible()
    expect(region(page, "Edges").locator(".findings")).to_contain_text(re.compile(r"user\s*rated\s*movie"))
    upload(page)
    assert {weight for (_, kind, _), weight in graph.edges().items() if kind == "rated"} == {4, 4.5, 5}

    press(page, "Train a model")
    expect(region(page, "Model 1")).to_contain_text("live")
    evaluation = graph.get("/models")["models"][0]["evaluation"]
    methods = next(each["methods"] for each in evaluation if each["source_type"] == "user")
    page.get_by_label("Metric").select_option("map")
    chart = page.locator(".comparison").filter(has_text=re.compile("^user"))
    expect(chart.locator(".score")).to_have_count(len(methods))
    assert float(chart.locator(".score").first.text_content()) == pytest.approx(methods["ranker"]["map"], abs=1e-3)
    page.get_by_role("link", name="Schema").click()
    expect(page.locator("svg.schema a")).to_contain_text(["genre5", "movie40", "user120"], ignore_case=True)

    page.get_by_role("link", name="Explore").first.click()
    search(page, "Search by name or id", "user:0")
    recommended = region(page, "Recommended")
    press(page, f"Why {MARKUP}?")
    expect(recommended.locator(".line").filter(has_text=MARKUP).locator(".reason")).to_contain_text("Film, no.")
    expect(recommended.locator(".reasons:visible")).to_contain_text("The score adds up from")
    expect(recommended.locator(".reasons:visible > .chain").first).to_contain_text("Film, no.")
    shown = recommended.locator(".line .node").all_text_contents()
    assert shown == [item["name"] for item in json.loads(run_curl(recommended))["items"]]

    recommended.get_by_role("link", name=MARKUP).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    related = region(page, "Related")
    assert json.loads(run_curl(related))["node"]["id"] == AWKWARD_ID
    related.get_by_role("link", name="Paths").first.click()
    page.reload()
    reply = json.loads(run_curl(page))
    expect(page.locator("svg.paths .route")).to_have_count(min(10, len(reply["paths"])))
    expect(page.locator(".contributions li")).to_have_count(sum(term["count"] > 0 for term in reply["metapaths"]))
    expect(page.locator(".pill.end title").first).to_have_text(f"{MARKUP} (movie)")

    assert page.locator("main img").count() == 0
    assert refusals == []


def order_lines():
    """A till's export: guests have no id, ids have become decimals, and a return has a negative quantity."""
    rng = random.Random(0)
    rows = []
    for invoice in range(400):
        customer, when = rng.randrange(40), datetime(2021, 1, 1, 9) + timedelta(hours=5 * invoice)
        for product in rng.sample(range(customer % 3, 30, 3), 3):
            quantity = -1 if invoice % 25 == 24 else rng.randint(1, 6)
            who = "" if invoice % 10 == 5 else f"{17000 + customer}.0"
            line = (f"L{product}", f"LANTERN NO {product}", float(quantity), f"{when:%m/%d/%Y %H:%M}")
            rows.append((f"{'C' * (quantity < 0)}{5000 + invoice}", *line, 1.25 + product, who, "France"))
    return rows


def test_one_drop_of_order_lines_leads_to_a_trained_shop(page, graph):
    rows = order_lines()
    header = ("InvoiceNo", "StockCode", "Description", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID", "Country")
    start_graph(page, graph, {"order_lines.csv.gz": gzip.compress(table(header, *rows))})
    upload(page)
    expect(page.locator("main")).to_contain_text(f"{sum(not row[6] for row in rows)} skipped")
    press(page, "Train a model")
    expect(region(page, "Model 1")).to_contain_text("live")

    bought = {(f"customer:{row[6][:-2]}", f"product:{row[1]}", row[4]) for row in rows if row[6] and row[3] > 0}
    stored = {(one, other) for (one, kind, other), weight in graph.edges().items() if kind == "bought" and weight > 0}
    assert stored == {each[:2] for each in bought}
    assert next(each["events"] for each in graph.get()["edge_types"] if each["edge_type"] == "bought") == len(bought)
    visit(page, graph, "explore", node="product:L2")
    expect(page.get_by_role("heading", level=1)).to_have_text("LANTERN NO 2")
    expect(page.locator(".facts")).to_contain_text("3.25")


def test_a_dropped_file_is_taken(page):
    page.goto("/")
    dropped = page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['a,b\\n1,2\\n'], 'x.csv')); return d; }"
    )
    page.locator(".dropzone").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("heading", name="x.csv")).to_be_visible()
    press(page, "Choose another file")
    choose_files(page, {"empty.csv": b""})
    expect(page.get_by_role("alert")).to_contain_text("empty")
