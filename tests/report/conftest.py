"""Pages are tested in the Chromium that is on the PATH."""

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a file as a reader would. The test fails if a page asks for anything or logs anything."""
    pages, faults = [], []

    def opened(file, width=1200, dark=False, fragment=""):
        page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme="dark" if dark else "light")
        page.on("request", lambda request: request.url.startswith((file.as_uri(), "data:")) or faults.append(request))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(file.as_uri() + fragment)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []
