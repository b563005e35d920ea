import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests import services
from tests.console.using import box, choose_files, open_tab, press, region, search, table, visit


def first_node(graph, node_type):
    return services.references(graph.get("/nodes", type=node_type)["items"])[0]


def test_a_late_reply_does_not_replace_a_newer_one(page, shop):
    held = []
    page.route(re.compile(r"/neighbors\?.*type=user"), lambda route: held.append(route))
    node = first_node(shop, "user")
    with page.expect_request(re.compile(r"/neighbors\?.*type=user")):
        page.goto(f"/#/graphs/{shop.name}/explore?node={quote(node)}")
    page.get_by_label("Neighbours: type").select_option("item")
    listed = region(page, "Neighbours").locator(".node")
    expected = [item["id"] for item in shop.get("/neighbors", node=node, type="item", k=8)["items"]]
    expect(listed).to_have_text(expected)
    held[0].fulfill(json=shop.get("/neighbors", node=node))
    page.evaluate("fetch('health/live')")
    expect(listed).to_have_text(expected)
    page.reload()
    expect(listed).to_have_text(expected)


def test_the_map_answers_to_pointer_and_keyboard(page, shop):
    page.goto(f"/#/graphs/{shop.name}/map?type=item")
    canvas = page.locator("canvas")
    points = shop.get(f"/models/{shop.get()['live_model']}/map", type="item")["points"]
    leftmost = min(points, key=lambda point: point["x"])
    box, tallest = canvas.bounding_box(), max(abs(point["y"]) for point in points)
    margin = 36
    x, y = margin, box["height"] / 2 + leftmost["y"] / tallest * (box["height"] / 2 - margin)
    canvas.hover(position={"x": x, "y": y})
    expect(page.locator(".tip strong")).to_have_text(leftmost["id"])
    canvas.press("ArrowLeft")
    canvas.click(position={"x": x + 60, "y": y})
    chosen = region(page, "Neighbours").locator("strong .node")
    expect(chosen).to_have_text(leftmost["id"])

    page.keyboard.press("/")
    expect(page.get_by_role("combobox")).to_be_focused()
    search(page, "Find a node", first_node(shop, "user"))
    expect(region(page, "Neighbours")).to_contain_text("not on this map")


def test_the_map_keeps_its_zoom_in_the_address(page, shop):
    visit(page, shop, "map")
    press(page, "Zoom in")
    expect(page).to_have_url(re.compile(r"view=0_0_1\.5"))
    open_tab(page, "Schema")
    page.go_back()
    press(page, "Zoom in")
    expect(page).to_have_url(re.compile(r"view=0_0_2\.25"))


def test_back_returns_to_the_pair_before_and_to_the_place_on_the_page(page, shop):
    visit(page, shop, "pair", source="item:1", target="item:5")
    search(page, "The other node", "item:9")
    expect(page.locator(".verdict h2")).to_have_text("1 and 9")
    page.go_back()
    expect(page.locator(".verdict h2")).to_have_text("1 and 5")

    page.set_viewport_size({"width": 390, "height": 600})
    visit(page, shop, "explore", node="item:1")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    last = region(page, "Related").locator(".node").last
    last.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    last.click()
    expect(page).not_to_have_url(re.compile("item:1$"))
    page.go_back()
    expect(last).to_be_in_viewport()
    assert page.evaluate("scrollY") == pytest.approx(place, abs=2)


@pytest.mark.parametrize("width", [390, 1024])
def test_no_screen_is_wider_than_the_window(page, store, width):
    page.set_viewport_size({"width": width, "height": 800})
    pair = {"source": "product:p1", "target": "product:p4"}
    screens = [("schema", {}), ("upload", {}), ("models", {}), ("explore", {}), ("map", {})]
    for view, params in [*screens, ("explore", {"node": "customer:c1"}), ("pair", pair)]:
        visit(page, store, view, **params)
        expect(page).to_have_title(re.compile(view, re.IGNORECASE))
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
    steps = page.locator(".path-list .tag" if width < 900 else "svg.paths .pill")
    boxes = [each.bounding_box() for each in steps.all()]
    assert boxes
    assert all(0 <= each["x"] <= width - each["width"] for each in boxes)


def test_unknown_addresses_say_so(page, shop):
    page.goto("/#/graphs/nowhere/schema")
    expect(page.get_by_role("alert")).to_contain_text("nowhere")
    page.goto(f"/#/graphs/{shop.name}/explore?node=user:nobody")
    expect(page.get_by_role("alert")).to_contain_text("No user has the id 'nobody'")


def test_the_theme_follows_the_system_until_one_is_chosen(page, browser):
    if browser.browser_type.name == "firefox":
        pytest.skip("Firefox cannot be told over WebDriver BiDi that the system is dark.")
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    press(page, "Light")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_the_key_is_asked_for_and_never_shown(page, database_url):
    key = "a-key-that-is-long-enough"
    with services.service("api", database_url=database_url, api_key=key) as url:
        page.goto(url)
        for typed, outcome in [("wrong", "does not know this key"), (key, "No graphs yet")]:
            press(page, "Enter the key")
            page.get_by_role("dialog").locator("input").fill(typed)
            page.keyboard.press("Enter")
            expect(page.locator("main")).to_contain_text(outcome)
        expect(page.locator(".curl")).to_contain_text("Bearer $HINSIGHT_API_KEY")
        assert key not in page.content() + page.url

        choose_files(page, {"ratings.csv": table(("userId", "movieId"), (1, 2))})
        region(page, "Edges").get_by_text("Change", exact=True).click()
        box(page, "Edge type").fill("scored")
        press(page, "Key")
        press(page, "Save")
        press(page, "Upload")
        expect(page.get_by_role("heading", name="Add to the graph")).to_be_visible()
        assert services.GraphApi(url, "ratings", key).edges() == {("user:1", "scored", "movie:2"): 1}
