import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The console's tests need chromium on the PATH."
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=[*OFFLINE, "--disable-gpu"])
        yield launched
        launched.close()


@pytest.fixture
def refusals():
    """The browser logs an error for each request that is refused. They are gathered here."""
    return []


@pytest.fixture
def page(browser, service_url, refusals):
    """A tab that may log no other error, and open no alert."""
    faults = []

    def note(message):
        if message.type == "error":
            (refusals if "responded with a status of 4" in message.text else faults).append(message.text)

    with browser.new_context(base_url=service_url, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("console", note)
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield tab
    assert faults == []
