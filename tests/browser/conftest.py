import os
from pathlib import Path

import pytest

from tests import driving


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def browser():
    pytest.importorskip("playwright", reason="browser tests need Playwright")
    if not driving.chromium_path():
        pytest.skip("browser tests need Chromium, on PATH or named by MILCORE_CHROMIUM")
    from playwright.sync_api import expect

    expect.set_options(timeout=driving.PATIENCE)
    # Pages close before optimised code would repay its compiling, and an emulated GPU is slow.
    flags = "--js-flags=--no-opt", "--disable-gpu", "--disable-software-rasterizer"
    # A browser's tabs share one process, and so the scripts that it has compiled.
    with driving.chromium(*flags, "--process-per-site") as browser:
        yield browser


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    """One server for all tests, each of which is a new guest. Its library is in `server.home`."""
    path = [str(Path(__file__).with_name("quick_umap")), os.environ.get("PYTHONPATH")]
    env = {"MILCORE_WARM_UP": "0", "PYTHONPATH": os.pathsep.join(filter(None, path))}
    env["LOKY_MAX_CPU_COUNT"] = "1"  # other tests have the other cores
    home = tmp_path_factory.mktemp("server") / "home"
    with driving.serve("--home", home, env=env) as server:
        server.home = home
        yield server


@pytest.fixture(scope="session")
def spare_contexts():
    """Earlier tests' browsers, without their cookies. Their caches halve the time of a load."""
    return []


@pytest.fixture
def new_page(browser, server, spare_contexts, request):
    """Opens a page in a browser of its own. No page may fail, or ask another host for anything."""
    contexts, faults = [], []

    def note_outside(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:")):
            faults.append(f"request to {request.url}")

    def open_page(url, beside=None):
        """`beside` is a page of the browser in which this is to be another tab."""
        if beside is None:
            size = {"width": 1280, "height": 720}
            if not spare_contexts:
                spare_contexts.append(browser.new_context(viewport=size))
                spare_contexts[0].add_init_script("try { localStorage.clear() } catch {}")
                # This tab holds the window and the site's process, which are costly to start.
                spare_contexts[0].new_page().goto(f"{server.url}/_stcore/health")
            contexts.append(spare_contexts.pop())
            contexts[-1].set_default_timeout(driving.PATIENCE)
        page = (beside.context if beside else contexts[-1]).new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", note_outside)
        page.goto(url)
        if url.startswith("http"):
            driving.settle(page)
        return page

    yield open_page
    for context in contexts:
        for page in context.pages[1:]:
            if page.get_by_text("This page could not be drawn").count():
                faults.append(f"{page.url} failed")
            page.close()
        context.clear_cookies()
        context.set_offline(False)
        if request.node.get_closest_marker("stops_the_clock"):
            context.close()
        else:
            spare_contexts.append(context)
    assert not faults


@pytest.fixture
def open_offline(new_page):
    """Opens a file with the network turned off. It may ask for no other file."""

    def open_file(path):
        page = new_page("about:blank")
        page.context.set_offline(True)
        page.on("request", lambda asked: asked.url == path.as_uri() or others.append(asked.url))
        page.goto(path.as_uri())
        return page

    others = []
    yield open_file
    assert not [url for url in others if not url.startswith(("data:", "blob:"))]


@pytest.fixture
def page(new_page, server):
    return new_page(f"{server.url}/regions?data=scenes")
