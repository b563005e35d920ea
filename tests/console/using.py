"""What a user of the console does."""

import csv
import io
import re
import subprocess
from urllib.parse import urlencode

from playwright.sync_api import expect


def table(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def choose_files(page, files):
    chosen = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]
    page.locator("input[type=file]").set_input_files(chosen)


def start_graph(page, graph, files):
    page.goto("/")
    choose_files(page, files)
    page.get_by_label("Name of the new graph").fill(graph.name)


def add_files(page, graph, files):
    visit(page, graph, "upload")
    choose_files(page, files)


def visit(page, graph, view, **params):
    page.goto(f"/#/graphs/{graph.name}/{view}?{urlencode(params, doseq=True)}".removesuffix("?"))


def open_tab(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()


def box(within, label):
    return within.get_by_label(label, exact=True)


def listed(card):
    return card.locator(".line .node")


def names_of(reply):
    return [item["name"] or item["id"] for item in reply["items"]]


def hold(page, pattern):
    """Keep matching requests back. The list that is returned fills with their routes."""
    held = []
    page.route(re.compile(pattern), lambda route: held.append(route))
    return held


def arrival(page, held):
    while not held:
        page.wait_for_timeout(20)
    return held.pop(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page):
    """Confirm the last file, and wait until it is stored."""
    press(page, "Upload")
    expect(page.get_by_role("heading", name="Add to the graph")).to_be_visible()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def search(page, box, text):
    page.get_by_role("combobox", name=box).fill(text)
    page.keyboard.press("Enter")


def run_curl(card, folder=None):
    """Paste a card's curl line into a shell."""
    line = card.locator(".curl code").text_content()
    return subprocess.run(f"{line} -sf --noproxy '*'", shell=True, cwd=folder, check=True, capture_output=True).stdout
