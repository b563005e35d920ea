import json
import random
import re

import pytest
from playwright.sync_api import expect

from tests.console.using import choose_files, press, region, run_curl, search, start_graph, table, upload

MARKUP = "<img src=x onerror=alert(1)>"
AWKWARD_ID = 'it\'s $(echo a) "b" & [c]#?%20'


def files():
    """Each user rates most films of one genre. The first user has not seen the film that all the others like."""
    rng = random.Random(0)
    movies = [AWKWARD_ID, *map(str, range(1, 40))]
    ratings = [
        (user, movie, rng.choice([4, 4.5, 5]), 1_700_000_000 + user)
        for user in range(120)
        for movie in movies[user % 4 :: 4]
        if (user > 0 if movie == AWKWARD_ID else rng.random() < 0.7)
    ]
    titles = [(movie, f"Film, no. {at}" if at else MARKUP, f"Genre {at % 4}|Any") for at, movie in enumerate(movies)]
    return {
        "ratings.csv": table(("userId", "movieId", "rating", "timestamp"), *ratings),
        "movies.csv": table(("movieId", "title", "genres"), *titles),
    }


def test_from_upload_to_explanation(page, graph, refusals):
    start_graph(page, graph, files())
    expect(region(page, "How it reads")).to_contain_text(re.compile(r"user\s*rated\s*movie"))
    press(page, "Upload")
    expect(region(page, "How it reads")).to_contain_text("40 names")
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    upload(page)
    press(page, "Take edges from it too")
    expect(region(page, "How it reads")).to_contain_text(re.compile(r"movie\s*has_genre\s*genre\s*80 edges"))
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
    expect(recommended.locator(".line .node").first).to_have_text(MARKUP)
    expect(recommended.locator(".reasons").first).to_contain_text("The score adds up from")
    expect(recommended.locator(".reasons > .chain").first).to_contain_text("Film, no.")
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


def test_a_dropped_file_is_taken(page):
    page.goto("/")
    dropped = page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['a,b\\n1,2\\n'], 'x.csv')); return d; }"
    )
    page.locator(".dropzone").dispatch_event("drop", {"dataTransfer": dropped})
    expect(region(page, "How it reads")).to_contain_text("1 edge")
    press(page, "Choose another file")
    choose_files(page, {"empty.csv": b""})
    expect(page.get_by_role("alert")).to_contain_text("empty")
