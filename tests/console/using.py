"""What a user of the console does."""

import csv
import io
import subprocess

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
