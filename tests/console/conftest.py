import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.demo_shop import rivals, store  # noqa: F401

PATIENCE_MS = 60_000
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
OFFLINE_PREFERENCES = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False}

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module", params=["chromium", *(["firefox"] if FIREFOX else [])])
def browser(request):
    assert CHROMIUM, "The console's tests need chromium on the PATH."
    with sync_playwright() as playwright:
        if request.param == "chromium":
            launched = playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE_FLAGS, "--disable-gpu"])
        else:
            # This channel drives an ordinary Firefox, over WebDriver BiDi.
            launched = playwright.firefox.launch(
                channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=OFFLINE_PREFERENCES
            )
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

    with browser.new_context(base_url=service_url) as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.on("console", note)
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield tab
    assert faults == []
