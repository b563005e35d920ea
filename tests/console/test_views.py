import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests import services
from tests.console.using import press, region, search
from tests.graphs import planted_edges


def first_node(graph, node_type):
    return services.references(graph.get("/nodes", type=node_type)["items"])[0]


def test_train_cancel_and_roll_back(page, graph):
    graph.upload(planted_edges())
    page.goto(f"/#/graphs/{graph.name}/explore")
    page.get_by_role("link", name="Go to models").click()
    page.get_by_text("Options").click()
    page.get_by_label("Vector length").fill("16")
    press(page, "Train")
    expect(region(page, "Model 1")).to_contain_text("live")
    first = graph.get("/models")["models"][0]
    assert first["config"]["hin2vec"]["dimensions"] == 16

    press(page, "Train")
    expect(region(page, "Model 2")).to_contain_text("live")
    press(page, "Model 1")
    press(page, "Roll back to this")
    expect(region(page, "Model 1")).to_contain_text("live")
    assert graph.get()["live_model"] == first["id"]

    endless = graph.post("/models", hin2vec={"walk_length": 5000, "walks_per_node": 1000, "dimensions": 8}, threads=1)
    page.goto(f"/#/graphs/{graph.name}/models?model={endless['id']}")
    expect(page.locator(".loss polyline")).to_be_attached()
    press(page, "Cancel")
    expect(region(page, "Model 3")).to_contain_text("cancelled")


def test_a_late_reply_does_not_replace_a_newer_one(page, shop):
    held = []
    page.route(re.compile(r"/neighbors\?.*type=user"), lambda route: held.append(route))
    node = first_node(shop, "user")
    with page.expect_request(re.compile(r"/neighbors\?.*type=user")):
        page.goto(f"/#/graphs/{shop.name}/explore?node={quote(node)}")
    page.get_by_label("Neighbours: type").select_option("item")
    listed = region(page, "Neighbours").locator(".node")
    expected = [item["id"] for item in shop.get("/neighbors", node=node, type="item")["items"]]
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


def test_unknown_addresses_say_so(page, shop):
    page.goto("/#/graphs/nowhere/schema")
    expect(page.get_by_role("alert")).to_contain_text("nowhere")
    page.goto(f"/#/graphs/{shop.name}/explore?node=user:nobody")
    expect(page.get_by_role("alert")).to_contain_text("No user has the id 'nobody'")


def test_the_theme_follows_the_system_until_one_is_chosen(page):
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
