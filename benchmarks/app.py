"""How long the user waits, measured in Chromium."""

from collections.abc import Callable
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks.common import header, row, verdict
from tests.driving import chromium, serve, settle

PICTURE = ".panel img >> nth=1"
# What each page is there to show.
_MARKS = {
    "Data": ".panel img",
    "Regions": ".panel img",
    "Metrics": ".heatmaplayer image",
    "Concepts": ".thumbnails img",
    "Inspect": ".thumbnails img",
    "Overview": ".panel img",
}


def timed(act: Callable[[], object], wait: Callable[[], object]) -> float:
    started = perf_counter()
    act()
    wait()
    return perf_counter() - started


def launch(browser: Any) -> float:
    """From starting the process, with an empty numba cache, to the first overlay."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    started = perf_counter()
    with TemporaryDirectory() as cache, serve(env={"NUMBA_CACHE_DIR": cache}) as server:
        page.goto(server.url)
        _until(page, lambda: page.locator(".panel img").count())
        time = perf_counter() - started
    page.close()
    return time


def slider(page: Any, label: str, key: str) -> float:
    """From a key press on a slider to a changed overlay. No setting is tried twice."""
    before = page.locator(PICTURE).get_attribute("src")
    press = partial(
        page.get_by_role("group", name=label, exact=True).get_by_role("slider").press, key
    )
    time = timed(
        press, lambda: _until(page, lambda: page.locator(PICTURE).get_attribute("src") != before)
    )
    settle(page)
    return time


def switch(page: Any, title: str) -> float:
    """From a click in the navigation bar to the new page's first figure."""
    link = page.get_by_test_id("stTopNavLink").filter(has_text=title, visible=True).first
    figure = page.locator(_MARKS[title])
    figure.evaluate_all("nodes => nodes.forEach(node => node.classList.add('old'))")
    fresh = page.locator(f"{_MARKS[title]}:not(.old)")
    link.hover()
    time = timed(partial(link.dispatch_event, "click"), lambda: _until(page, fresh.count))
    settle(page)
    page.wait_for_timeout(1000)
    return time


def _until(page: Any, condition: Callable[[], object]) -> None:
    """Playwright's own waits back off to half a second, which is too coarse here."""
    deadline = perf_counter() + 60
    while not condition():
        if perf_counter() > deadline:
            raise TimeoutError(page.url)
        page.wait_for_timeout(15)


def run() -> None:
    header("Wait", "Median, s", "Slowest, s", "Target, s")

    def report(name: str, times: list[float], target: float) -> None:
        middle = median(times)
        row(name, f"{middle:.2f}", f"{max(times):.2f}", verdict(f"{target:g}", middle <= target))

    with chromium() as browser:
        report("Launch to the first picture", [launch(browser) for _ in range(3)], 5)
        with serve() as server:
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.goto(server.url + "/concepts")
            page.get_by_text("UMAP of bags").wait_for(timeout=300_000)
            switch(page, "Overview")
            moves = [("C", "ArrowLeft")] * 3 + [("Margin", "ArrowLeft")] * 3
            report("Slider to new picture", [slider(page, *move) for move in moves], 1)
            rounds = [[switch(page, title) for title in _MARKS] for _ in range(3)]
            for title, times in zip(_MARKS, zip(*rounds, strict=True), strict=True):
                report(f"Switch to {title}", list(times), 0.5)
