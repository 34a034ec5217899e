import pytest
from streamlit.testing.v1 import AppTest

from milcore.paths import APP_ROOT
from milcore.ui.workspace import Workspace


@pytest.fixture
def open_app(monkeypatch):
    """Runs a page on a sample's name or a Dataset, and waits for whatever trains by itself."""
    monkeypatch.setenv("MILCORE_WARM_UP", "0")

    def run(page="overview", data="scenes", method="m3i"):
        ws = Workspace("0" * 32, method=method)
        if isinstance(data, str):
            ws.source = data
        else:
            ws.use_data(data)
        app = AppTest.from_file(APP_ROOT / "app.py", default_timeout=120)
        app.session_state["workspace"] = ws
        app.run()
        if page != "overview":
            app.switch_page(f"pages/{page}.py").run()
        if fits := [ws.jobs[slot] for slot in ("m3i", "milmpc") if slot in ws.jobs]:
            for job in fits:
                job.ended.wait()
            app.run()
        assert not app.exception
        assert not [error.value for error in app.error if "could not be drawn" in error.value]
        return app

    return run
