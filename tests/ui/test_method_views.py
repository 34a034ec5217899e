"""A method with figures of its own is one folder, and one line in the registry."""

import sys

import pytest

import milcore.models
from milcore.export.report import html_report
from milcore.models.registry import METHODS

METHOD = """
from dataclasses import replace
from milcore.models.m3i import M3I, method

class Toy(M3I):
    pass

METHOD = replace(method.METHODS[0], name="toy", title="Toy", estimator=Toy, usual=False)
"""
VIEWS = """
import pandas as pd
import plotly.graph_objects as go
from milcore.method_views import DownloadTable, InstanceReasons, Views

VIEWS = Views(
    figures=lambda run: [go.Figure(go.Bar(y=[len(run.train)]), {"title": "A toy figure"})],
    tables=[DownloadTable("Toy table", lambda run: pd.DataFrame({"a": [1]}), "About the toy.")],
    reasons=lambda why, instance, k: InstanceReasons("A toy reason."),
)
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (folder := tmp_path / "toy").mkdir()
    (folder / "__init__.py").write_text(METHOD)
    (folder / "views.py").write_text(VIEWS)
    monkeypatch.setattr(milcore.models, "__path__", [*milcore.models.__path__, str(tmp_path)])
    from milcore.models.toy import METHOD as method

    usual = dict(METHODS)
    METHODS.clear()
    METHODS.update({"toy": method, **usual})  # first, or M3I would claim its subclass
    yield
    del METHODS["toy"]
    del sys.modules["milcore.models.toy"], sys.modules["milcore.models.toy.views"]


@pytest.mark.slow
def test_its_views_reach_the_app_and_the_report(toy, open_app):
    app = open_app("model", "standard", "toy", tab="learned")
    assert "A toy figure" in app.get("plotly_chart")[0].proto.spec
    assert "A toy figure" in html_report(app.run)
    assert "About the toy." in app.go("model", tab="export").text
    assert "A toy reason." in app.go("inspect").text
