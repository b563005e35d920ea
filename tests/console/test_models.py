import re

import pytest
from playwright.sync_api import expect

from tests.console.using import box, open_tab, press, region, visit
from tests.graphs import planted_edges
from tests.services import eventually

QUICK = {"hin2vec": {"dimensions": 8}, "prep": None, "links": None}


@pytest.fixture
def planted(graph):
    graph.upload(planted_edges())
    yield graph
    # A training that a failed test left behind would hold up the worker.
    graph.send("DELETE", "")


def test_train_cancel_and_roll_back(page, planted):
    visit(page, planted, "explore")
    page.get_by_role("link", name="Go to models").click()
    page.get_by_text("Options", exact=True).click()
    box(page, "Vector length").fill("16")
    page.get_by_role("button", name="Train", exact=True).dblclick()
    expect(region(page, "Model 1")).to_contain_text("live")
    (first,) = planted.get("/models")["models"]
    assert first["config"]["hin2vec"]["dimensions"] == 16

    planted.train(**QUICK)
    page.reload()
    press(page, "Model 1")
    press(page, "Roll back to this")
    expect(region(page, "Model 1")).to_contain_text("live")
    assert planted.get()["live_model"] == first["id"]

    endless = planted.post(
        "/models", hin2vec={"walk_length": 5000, "walks_per_node": 1000}, prep=None, links=None, threads=1
    )
    visit(page, planted, "models", model=endless["id"])
    expect(page.locator(".loss polyline").first).to_be_attached()
    press(page, "Cancel")
    expect(region(page, "Model 3")).to_contain_text("cancelled")


def test_what_the_form_shows_is_what_is_sent(page, planted):
    first = planted.train(**QUICK, activate=False)
    visit(page, planted, "models")
    page.get_by_text("Options", exact=True).click()
    box(page, "Go live when ready").uncheck()
    box(page, "Vector length").fill("12")
    press(page, "Activate")
    expect(region(page, "Model 1")).to_contain_text("live")
    expect(box(page, "Go live when ready")).not_to_be_checked()
    expect(box(page, "Vector length")).to_have_value("12")
    press(page, "Train")
    open_tab(page, "Schema")
    expect(page.locator(".notice")).to_contain_text("Model 2")
    second = planted.get("/models")["models"][0]
    assert (second["status"], second["config"]["hin2vec"]["dimensions"]) == ("ready", 12)
    assert second["config"]["prep"] is second["config"]["links"] is None
    assert planted.get()["live_model"] == first["id"]


def test_the_model_that_another_would_remove_is_named(page, planted):
    for _ in range(planted.get("/models")["kept"]):
        planted.train(**QUICK)
    visit(page, planted, "models")
    expect(region(page, "Train a model").locator(".warning")).to_contain_text("removes model 1")
    press(page, "Train")
    expect(region(page, "Model 6")).to_contain_text("live")
    eventually(lambda: 1 not in [model["version"] for model in planted.get("/models")["models"]])


def test_models_stand_side_by_side_and_the_live_score_is_drawn(page, rivals):
    comparison = rivals.get("/comparison")
    live = rivals.get(f"/models/{comparison['models'][0]}")["live_score"][0]
    assert comparison["basis"] == "later_events"

    visit(page, rivals, "models")
    table = region(page, "Side by side")
    expect(table.get_by_role("row", name="Vector length").get_by_role("cell")).to_have_text(["8", "12"])
    written = [
        "{:.3f} ({:.3f} to {:.3f})".format(each["ndcg10"], *each["ndcg10_interval"])
        for each in comparison["edge_types"][0]["scores"]
    ]
    expect(table.locator(".scores").first.locator(".ndcg")).to_have_text(written)
    chart = region(page, "Since it was trained").locator("figure").first
    expect(chart.locator("polyline")).to_have_count(2)
    expect(chart).to_contain_text(re.compile(rf"{live['baseline']} \d", re.IGNORECASE))
    box(page, "Compare model 2").uncheck()
    page.reload()
    expect(box(page, "Compare model 2")).not_to_be_checked()
    expect(table).to_be_hidden()
