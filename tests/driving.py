"""Start the app and drive it in Chromium. Browser tests, benchmarks and screenshots share this."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urlsplit

import psutil

ROOT = Path(__file__).parent.parent
# The headless shell draws no window frame, and so it is the quickest.
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")
_QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-sync")
# Milliseconds after which a wait fails. A passing test never waits this long.
PATIENCE = int(os.environ.get("MILCORE_TEST_PATIENCE", 90)) * 1000
# Playwright calls this in each frame. Streamlit leaves "notRunning" when it sends a request, which
# is two queued tasks after the action: one to collect the widgets' values, and one to render.
# Frames slow down with the browser, so four of them cover that also on a loaded machine.
# The server has answered the latest address, and no run has begun for a quarter of a second.
_IDLE = """(idle) => {
  const app = document.querySelector('[data-testid="stApp"]');
  const answered = window.milcoreAddress?.answered === window.milcoreAddress?.visit;
  idle.frames = answered && app?.dataset.testScriptState === "notRunning" ? idle.frames + 1 : 0;
  return idle.frames > 15;
}"""


def chromium_path():
    return os.environ.get("MILCORE_CHROMIUM") or next(
        filter(None, map(shutil.which, _BROWSERS)), None
    )


@contextmanager
def chromium(*more_flags):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [*_QUIET, "--disable-quic", "--no-first-run", *more_flags]
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=flags)
        yield browser
        browser.close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serve(
    *flags, command=(sys.executable, "-m", "milcore"), cwd=ROOT, env=None, log=None, port=None
):
    """The app on a free loopback port, with an empty library unless `--home` is given.

    Yields the process, with a guest's address as its `url` and the owner's as its `link`.
    """
    port = port or free_port()
    home = TemporaryDirectory()
    process = psutil.Popen(
        [*command, "--port", str(port), "--no-browser", *flags],
        cwd=cwd,
        env=os.environ | {"MILCORE_HOME": home.name} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=log,
        text=True,
    )
    try:
        process.link = next(line.strip() for line in process.stdout if "?key=" in line)
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.02)
        process.url = f"http://127.0.0.1:{port}"
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
        home.cleanup()


def settle(page):
    """Wait until the server has answered the last action, and the answer has been painted.

    Work that goes on in the background redraws the page later: wait for its result with `expect`.
    """
    page.wait_for_function(_IDLE, arg={"frames": 0})


def eventually(page, read, expected):
    """Wait until `read()` gives `expected`, for values that Playwright's `expect` cannot see."""
    deadline = time.monotonic() + PATIENCE / 1000
    while (found := read()) != expected:
        assert time.monotonic() < deadline, f"{found!r:.500} is not {expected!r:.500}"
        settle(page)


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query, keep_blank_values=True))


def wait_for_query(page, /, **choices):
    """Wait until the address holds these choices. None stands for one that it must not hold."""
    eventually(page, lambda: {name: query(page).get(name) for name in choices}, choices)
    settle(page)


def choose(page, name):
    page.get_by_role("radio", name=name, exact=True).click()
    settle(page)


def go(page, title):
    """Follow a link of the navigation bar."""
    page.get_by_test_id("stTopNavLink").filter(has_text=title, visible=True).first.click()
    settle(page)


def select(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def nudge(page, label, steps=1):
    """Move a slider by whole steps with the keyboard, and wait for each to reach the address."""
    slider = page.get_by_role("group", name=label, exact=True).get_by_role("slider")
    for _ in range(abs(steps)):
        before = page.url
        slider.press("ArrowRight" if steps > 0 else "ArrowLeft")
        page.wait_for_url(lambda url, before=before: url != before)
        settle(page)


def upload(page, path, features=None):
    """Load a file on the Data page, with the options as they stand. It opens on Overview."""
    if query(page).get("tab") != "upload":
        go(page, "Data")
        page.get_by_role("tab", name="Upload your own").click()
        settle(page)
    page.locator("input[type=file]").first.set_input_files(path)
    if features:
        choose(page, features)
    page.get_by_role("button", name="Load", exact=True).click()
    page.wait_for_url(lambda url: urlsplit(url).path == "/", timeout=4 * PATIENCE)
    settle(page)
