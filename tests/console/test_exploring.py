import json
import re
from collections import Counter

import pytest
from playwright.sync_api import expect

from hinsight import Client
from hinsight.cli.shop import generate_shop
from tests.console.using import box, listed, names_of, press, region, run_curl, search, visit
from tests.services import GraphApi

EDGES, NODES = generate_shop()
NAMES = {node["id"]: node["name"] for node in NODES}
CITATIONS = [(1, 2), (1, 3), (4, 1), (2, 3), (4, 2), (5, 4), (5, 3)]
TITLES = {0: "Matrix, The (1999)", 1: "Amélie (2001)"}
TITLES |= {at: f"Harry Potter and the Deathly Hallows, the Extended Edition: Part {at}" for at in range(2, 12)}


@pytest.fixture(scope="module")
def library(service_url):
    """Papers that cite, and films that are rated: `hater` dislikes all that they saw, and `idle` gave only zeros."""
    api = GraphApi(service_url)
    api.upload([(f"paper:{one}", "cites", f"paper:{other}") for one, other in CITATIONS], directed="cites")
    ratings = [
        (user, film, 5) for user in range(50) for film in range(12) if (user + film) % 3 and user * film % 7 != 1
    ]
    ratings += [("hater", 0, 1), ("hater", 1, 1)]
    api.upload([(f"user:{user}", "rated", f"movie:{film}", stars) for user, film, stars in ratings], dislike_below=3)
    api.upload([("user:idle", "saw", "movie:0", 0), ("user:1", "saw", "movie:1", 1)])
    api.upload([(f"movie:{film}", "has (a)", f"genre:{film % 2}") for film in range(12)])
    with Client(service_url) as client:
        names = [{"type": "movie", "id": film, "name": title} for film, title in TITLES.items()]
        client.graph(api.name).upload_names(names)
    api.train(hin2vec={"dimensions": 8})
    return api


def test_a_history_is_in_time_order_with_attributes_and_dislikes(page, store):
    own = sorted((each for each in EDGES if each["source"] == "c1"), key=lambda each: each["time"], reverse=True)
    visit(page, store, "explore", node="customer:c1")
    entries = region(page, "History").locator(".entry")
    expect(entries).to_have_count(len(own))
    shown = entries.locator(".node").all_text_contents()
    assert Counter(shown) == Counter(NAMES[each["target"]] for each in own)
    assert shown[0] == NAMES[own[0]["target"]]
    assert shown[-1] in {NAMES[each["target"]] for each in own if each["time"] == own[-1]["time"]}
    returned = [NAMES[each["target"]] for each in own if each["edge_type"] == "returned"]
    expect(entries.filter(has_text="returned").filter(has_text="disliked").locator(".node")).to_have_text(returned)
    price = next(node["price"] for node in NODES if node["id"] == own[0]["target"])
    expect(entries.first).to_contain_text(f"price: {price}")


def test_buy_again_trending_filters_caps_and_a_basket_are_kept_in_the_address(page, store):
    def expect_list(**params):
        reply = store.get("/links", node="customer:c1", edge_type="bought", explain=True, **params)
        expect(listed(card)).to_have_text(names_of(reply))
        return reply["items"]

    visit(page, store, "explore", node="customer:c1")
    card = region(page, "Recommended")
    explanation = expect_list()[0]["explanation"]
    expect(card.locator(".reason").first).to_contain_text(explanation["reasons"][0][1:])
    card.get_by_role("button", name=re.compile("^Why")).first.click()
    strongest = max(explanation["signals"], key=lambda name: abs(explanation["signals"][name]))
    page.reload()
    expect(card.locator(".reasons").first.get_by_text(explanation["labels"][strongest], exact=True)).to_be_visible()
    press(page, "Buy again")
    expect_list(only_linked=True)
    expect(card).to_contain_text("Bought every")
    press(page, "Trending")
    expect_list(method="trending")
    press(page, "New")

    card.get_by_text("Filters and caps").click()
    box(card, "Attribute").select_option("price")
    box(card, "Value").fill("20")
    page.keyboard.press("Enter")
    box(card, "Cap by").select_option("brand")
    box(card, "Most items").press("ArrowDown")
    press(page, "Add the cap")
    search(page, "Add to the basket", NAMES["p1"])
    rules = {"where": "price<20", "max_per": "brand:1", "history": "product:p1"}
    items = expect_list(**rules, fields="price")
    assert max(item["attributes"]["price"] for item in items) < 20
    assert len({item["name"].split()[0] for item in items}) == len(items)
    page.reload()
    expect_list(**rules)
    press(page, f"Remove {NAMES['p1']}")
    expect_list(where="price<20", max_per="brand:1")


def test_a_visitor_gets_what_is_trending_until_the_basket_says_more(page, store):
    visit(page, store, "explore")
    card = region(page, "For a visitor")
    asked = {"edge_type": "bought", "type": "product"}
    expect(listed(card)).to_have_text(names_of(store.get("/links", **asked, method="trending")))
    search(page, "Add to the basket", NAMES["p1"])
    expect(listed(card)).to_have_text(names_of(store.get("/links", **asked, history="product:p1")))


def test_citing_and_cited_are_told_apart(page, library):
    visit(page, library, "explore", node="paper:1")
    history = region(page, "History")
    for way, papers in {"cites → paper": {"2", "3"}, "cites ← paper": {"4"}}.items():
        box(history, "Links to show").select_option(way)
        expect(history.locator(".node")).to_have_count(len(papers))
        assert set(history.locator(".node").all_text_contents()) == papers

    for source, target, arrow in [(5, 4, "cites →"), (4, 5, "← cites")]:
        visit(page, library, "pair", source=f"paper:{source}", target=f"paper:{target}")
        expect(page.locator(".verdict h2")).to_have_text(f"{source} and {target}")
        drawn = {tuple(each.locator(".edge-name").all_text_contents()) for each in page.locator(".route").all()}
        rows = {
            tuple(each.locator(".step").all_text_contents()) for each in page.locator(".contributions .chain").all()
        }
        assert [row for row in rows if len(row) == 1] == [(arrow,)]
        assert drawn <= rows


def test_the_search_takes_words_in_any_order_and_enter_opens_what_was_typed(page, library):
    visit(page, library, "explore")
    title = page.get_by_role("heading", level=1)
    for typed, found in {"the matrix": TITLES[0], "amelie": TITLES[1], "user 42": "42"}.items():
        search(page, "Search by name or id", typed)
        expect(title).to_have_text(found)
    searching = page.get_by_role("combobox", name="Search by name or id")
    searching.fill("amelie")
    title.click()
    searching.click()
    page.keyboard.press("Enter")
    expect(title).to_have_text(TITLES[1])


@pytest.mark.parametrize(("user", "mark"), [("hater", "disliked"), ("idle", "not counted")])
def test_no_taste_is_claimed_for_someone_who_liked_nothing(page, library, user, mark):
    visit(page, library, "explore", node=f"user:{user}", links="rated – movie")  # noqa: RUF001
    expect(region(page, "History").locator(".entry").first).to_contain_text(mark)
    card = region(page, "Recommended")
    expect(listed(card).first).to_be_visible()
    for item in json.loads(run_curl(card))["items"]:
        assert item["explanation"]["because"] == []
        assert not [name for name in ("als", "hin2vec", "ease") if item["explanation"]["signals"].get(name, 0) > 0]
    expect(card).not_to_contain_text(re.compile("similar vectors|shared tastes|because you", re.IGNORECASE))


def test_only_what_the_model_can_answer_is_offered(page, graph, refusals):
    graph.upload([(f"user:{user}", "rated", f"movie:{(user + step) % 9}") for user in range(12) for step in range(3)])
    graph.upload([(f"movie:{film}", "has", f"genre:{film % 2}") for film in range(9)])
    graph.train(hin2vec={"dimensions": 8})
    graph.upload([(f"user:{user}", "viewed", f"page:{at}") for user in range(12) for at in range(9)])
    visit(page, graph, "explore", node="user:1")
    expect(box(page, "Related: type")).to_be_visible()
    for card, label in [
        ("Recommended", "Edge type to recommend"),
        ("Neighbours", "Neighbours: type"),
        ("Related", "Related: type"),
    ]:
        for choice in box(page, label).locator("option").all_text_contents():
            box(page, label).select_option(choice)
            expect(page.locator("[aria-busy=true]")).to_have_count(0)
            expect(listed(region(page, card)).first).to_be_visible()
    visit(page, graph, "pair", source="user:1", target="page:1")
    expect(page.locator(".empty")).to_contain_text("The live model relates user nodes to")
    assert refusals == []


def test_long_titles_are_shown_whole(page, library):
    page.set_viewport_size({"width": 1024, "height": 800})
    visit(page, library, "explore", node="movie:2")
    titles = listed(region(page, "Neighbours"))
    expect(titles.first).to_be_visible()
    assert titles.evaluate_all("all => all.every(each => each.scrollWidth <= each.parentNode.clientWidth)")


def test_brackets_in_an_edge_types_name_stay_in_it(page, library):
    visit(page, library, "schema")
    expect(page.get_by_role("row", name="has (a)").locator(".tag, .step")).to_have_text(["movie", "has (a)", "genre"])
