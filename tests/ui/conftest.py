import os

import pytest

from milcore.evaluation import trust
from milcore.library.tasks import load, task, umap_layout
from milcore.library.user_libraries import UserLibraries
from milcore.library.visitor import Visitor
from milcore.models.registry import METHODS
from milcore.ui.page_address import PageAddress
from tests.ui.app import App


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Worker processes and UMAP are left to the browser tests, and to their own."""
    monkeypatch.setenv("MILCORE_WARM_UP", "0")
    monkeypatch.setattr(task, "_QUICK_SECONDS", float("inf"))
    monkeypatch.setattr(load.Load, "lane", lambda self: "quick")
    # No browser answers a link, and AppTest would search all packages for components in each tab.
    monkeypatch.setattr("milcore.ui.session.sleep", lambda seconds: None)
    monkeypatch.setattr("milcore.ui.widgets.charts.sleep", lambda seconds: None)
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)
    monkeypatch.setattr(umap_layout.UmapLayout, "recall", lambda self: self.points[:, [0, -1]])


@pytest.fixture(autouse=True)
def without_needless_work(monkeypatch):
    """No page depends on surviving a power cut, or on how thorough the trust checks are."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(trust, "REFITS", 2)
    monkeypatch.setattr(trust, "MOST_BAGS", 12)
    # AppTest would wake every millisecond to look, and take the interpreter from the script.
    monkeypatch.setattr("streamlit.testing.v1.local_script_runner.require_widgets_deltas", wait)


def wait(runner, timeout):
    runner._script_thread.join(timeout)
    if not runner.script_stopped():
        runner.request_stop()
        raise TimeoutError("The page did not finish")


@pytest.fixture
def small_grids(monkeypatch):
    """Tuning searches four cells in place of thirty, on one core and without a button."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr("milcore.library.tasks.trials.Trials.automatic", 1e9)
    grids = {
        "m3i": {"C": (30.0, 1000.0), "margin": (0.05, 0.3)},
        "milmpc": {"C": (3.0, 10.0), "nc": (1, 5)},
    }
    for name, grid in grids.items():
        for parameter, values in grid.items():
            monkeypatch.setitem(METHODS[name].grid, parameter, values)


@pytest.fixture
def libraries(tmp_path):
    return UserLibraries(tmp_path / "home")


@pytest.fixture
def open_app(libraries):
    """Opens a page on a sample's name or a Dataset: as the owner, or as the guest so named."""

    def open_tab(page="overview", data="standard", method="m3i", guest=None, **choices):
        visitor = Visitor(libraries, guest)
        name = data if isinstance(data, str) else visitor.library.add(data).name
        return App(visitor, PageAddress(page, {"data": name, "method": method}).but(choices))

    return open_tab
