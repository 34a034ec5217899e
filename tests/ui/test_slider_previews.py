import gc

from starlette.applications import Starlette
from starlette.testclient import TestClient

from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks.fit import Fit
from milcore.library.visitor import Visitor
from milcore.ui.access import Permit
from milcore.ui.routes import PREVIEW, ROUTES, Grant

get = TestClient(Starlette(routes=ROUTES)).get


def test_only_a_living_tabs_token_leads_to_what_it_was_offered(libraries):
    offered = {"next": lambda: {"cards": [1]}, "slow": lambda: None}
    previews = Grant(PREVIEW, offered, Permit(Visitor(libraries), []))
    address = f"{previews.url}/"
    assert get(f"{address}next").json() == {"cards": [1]}
    assert get(f"{address}slow").status_code == get(f"{address}other").status_code == 204
    assert get(f"{address[:-2]}/next").status_code == 403
    del previews
    gc.collect()
    assert get(f"{address}next").status_code == 403


def test_a_preview_keeps_no_run_starts_no_long_fit_and_leaves_with_its_page(open_app, monkeypatch):
    app = open_app(split=71)
    kept, offered = (
        app.context().stored_runs.keys(),
        list(app.session.grants[PREVIEW, None].content.values()),
    )
    assert len(offered) == sum(len(c.choices) - 1 for c in app.context().method.controls[:2])
    assert offered[0]()["cards"] != offered[-1]()["cards"]
    QUEUE.afterwards.submit(int).result()
    assert app.context().stored_runs.keys() == kept
    monkeypatch.setattr(Fit, "lane", lambda fit: "long")
    assert offered[1]() is None and offered[0]()
    assert (PREVIEW, None) not in app.go("data").session.grants
