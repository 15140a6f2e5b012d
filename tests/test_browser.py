"""Open the built book in Chromium, with no network. Run `make book`, then `pytest -m browser`."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright

from cbirbook.experiments.notebooks import reported
from cbirbook.locations import book_dir
from tests.test_chapters import CHAPTERS, SMALL, papermill

pytestmark = pytest.mark.browser

SITE = Path(os.environ.get("CBIRBOOK_SITE") or book_dir() / "_build" / "html")
PAGES = re.findall(r"(?:root|file): (\S+)", (book_dir() / "_toc.yml").read_text())


@pytest.fixture(scope="module")
def browser():
    assert SITE.is_dir(), "run `make book` first"
    assert shutil.which("chromium"), "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Open a page. Afterwards, fail if it asked for anything that is not in the book."""
    failures = []

    def visit(address, **options):
        page = browser.new_context(offline=True, **options).new_page()
        page.on("requestfailed", failures.append)
        page.goto(f"{SITE.as_uri()}/{address}")
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    # The search fetches pages for its excerpts, which a browser allows only from a server.
    assert not [r.url for r in failures if r.resource_type != "fetch" or r.url[:5] != "file:"]


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(("theme", "width"), [("light", 1300), ("dark", 375)])
def test_page(visit, name, theme, width):
    page = visit(f"{name}.html", color_scheme=theme, viewport={"width": width, "height": 800})
    assert page.get_attribute("html", "data-theme") == theme
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("article .math:not(:has(mjx-container)), mjx-merror").count() == 0
    assert page.locator(".output.stderr, .output.traceback").count() == 0
    assert not re.search(r"\{glue|\bnan\b|np\.float", page.inner_text("article"))
    for image in page.locator("article img").all():
        assert image.evaluate("image => image.naturalWidth") > 0
        assert len(image.get_attribute("alt").split()) > 4
        assert image.evaluate(
            "image => image.closest('figure').querySelector('figcaption').innerText"
        )


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(visit, name):
    links = visit(f"{name}.html").eval_on_selector_all("a[href]", "links => links.map(a => a.href)")
    for link in (urlsplit(link) for link in set(links) if link.startswith("file:")):
        text = Path(unquote(link.path)).read_text("utf-8")
        assert not link.fragment or f'id="{unquote(link.fragment)}"' in text, link


def test_the_search_finds_a_chapter(visit):
    page = visit("search.html?q=negative+voting")
    page.wait_for_selector("#search-results a[href*='notebooks/voting']")
    assert "negative voting" in page.inner_text("#search-results li >> nth=0").lower()


@pytest.fixture(scope="module")
def served():
    """The book on loopback. From a file, a browser shows a notebook and does not download it."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=SITE)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapters_notebook_downloads_and_runs(browser, served, chapter, tmp_path):
    page = browser.new_page()
    page.goto(f"{served}/notebooks/{chapter}.html")
    page.hover(".dropdown-download-buttons")
    with page.expect_download() as download:
        page.click("a.btn-download-source-button")
    download.value.save_as(tmp_path / "downloaded.ipynb")
    page.close()
    run = papermill(tmp_path / "downloaded.ipynb", tmp_path, **SMALL.get(chapter, {}))
    assert run.returncode == 0, run.stderr
    assert reported(tmp_path / "out.ipynb")["score"] > 0
