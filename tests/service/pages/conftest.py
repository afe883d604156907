"""A real service, and Chromium. A test fails if a page has a script error or reaches beyond the service."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import Launcher

PATIENCE_MILLISECONDS = 60_000
QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        reason = "Chromium is not on PATH: .ci/browser installs it"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture(scope="module")
def service(browser, tmp_path_factory, outside, receiver, request):
    """A service of the module's own, with the module's `SETTINGS`."""
    folder = tmp_path_factory.mktemp("pages")
    with Launcher(folder, {"data": str(folder / "data"), "workers": 1}) as launcher:
        roots = {"source_roots": str(outside / "in"), "output_roots": str(outside / "out")}
        yield launcher.serve(**roots, notify_roots=receiver.root, **getattr(request.module, "SETTINGS", {}))


@pytest.fixture
def page(browser, service):
    context = browser.new_context(base_url=service.url, viewport={"width": 1360, "height": 900})
    context.set_default_timeout(PATIENCE_MILLISECONDS)
    faults = []

    def note_message(message):
        # A refused request is logged too, and the tests make some on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def note_request(request):
        if not request.url.removeprefix("blob:").startswith((f"{service.url}/", "data:")):
            faults.append(request.url)

    context.on("console", note_message)
    context.on("request", note_request)
    context.on("weberror", lambda event: faults.append(event.error.message))
    yield context.new_page()
    context.close()
    assert faults == []
