import pytest

from milcore.library.tasks import load, task, umap_layout
from milcore.library.user_libraries import UserLibraries
from milcore.library.visitor import Visitor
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


@pytest.fixture
def libraries(tmp_path):
    return UserLibraries(tmp_path / "home")


@pytest.fixture
def open_app(libraries):
    """Opens a page on a sample's name or a Dataset: as the owner, or as the guest so named."""

    def open_tab(page="overview", data="scenes", method="m3i", guest=None, **choices):
        visitor = Visitor(libraries, guest)
        name = data if isinstance(data, str) else visitor.library.add(data).name
        return App(visitor, PageAddress(page, {"data": name, "method": method}).but(choices))

    return open_tab
