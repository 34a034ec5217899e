import json
from io import BytesIO
from urllib.parse import parse_qsl

import numpy as np
import pytest
from PIL import Image

from milcore import load_dataset
from milcore.data.samples import SAMPLES
from milcore.export.sheet import bag_png, gallery_png
from milcore.models.registry import offered
from milcore.ui.shell import PAGES
from tests.awkward import CLASSES, KINDS, awkward

FIGURES = ("plotly_chart", "bidi_component", "dataframe", "download_button")
VIEWS = (
    "regions?map=likeness",
    "regions?map=evidence",
    "regions?show=top",
    "metrics?heatmap=whole",
    "metrics?heatmap=between",
    "inspect?view=trust",
    "inspect?view=marks",
    "compare?view=tune",
)


def assert_useful(app):
    assert not [error.value for error in app.error]
    drawn = sum(len(app.main.get(kind)) for kind in FIGURES)
    assert drawn > 1 or app.main.info  # one is the address bar's component


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize(("form", "labels"), KINDS)
def test_every_page_shows_every_kind_of_data(open_app, form, labels, method, monkeypatch):
    monkeypatch.setattr("milcore.library.tasks.trials.Trials.automatic", 0)
    app = open_app(data=awkward(form, labels), method=method)
    for page, query in [*((page, "") for page in PAGES), *(v.split("?") for v in VIEWS)]:
        assert_useful(app.go(page, **dict(parse_qsl(query)), methods=method, folds=2, repeats=1))
        if (page, query) == ("compare", ""):
            assert_useful(app.press("Compare"))
        markdown = [
            e.value for kind in ("markdown", "caption", "info", "warning") for e in app.get(kind)
        ]
        assert not [text for text in markdown for name in CLASSES if name in text]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("name", [name for name, sample in SAMPLES.items() if sample.available])
def test_every_sample_opens(open_app, name, method, monkeypatch):
    monkeypatch.setattr("milcore.library.tasks.fit.Fit.automatic", 2)
    assert_useful(open_app("regions", name, method))


@pytest.mark.slow
@pytest.mark.parametrize("method", offered(), ids=lambda method: method.name)
def test_each_methods_own_quantity_is_drawn_and_its_run_is_kept(open_app, method, monkeypatch):
    monkeypatch.setattr("milcore.library.tasks.fit.Fit.automatic", 1e9)
    app, learned = open_app("regions", awkward("images", 2), method.name), method.learned
    assert f"<b>{learned.title}</b>" in app.html
    run = app.run
    i, k = run.top(learned.name, app.context().focus(run), 1)[0].bag, app.context().focus(run)
    app.go(
        "inspect", bag=run.data.bag_ids[i], map=learned.name, **{"class": run.data.class_names[k]}
    )
    assert any(end in app.html for end in learned.ends) and not app.error
    assert method.name in {entry.method for entry in app.library.runs(app.context().source.id)}


def folders_of_crops(root):
    """Bags of five plain pictures. An infected bag has one that is purple."""
    rng = np.random.default_rng(0)
    for i in range(16):
        (folder := root / ("infected", "healthy")[i % 2] / f"p{i}").mkdir(parents=True)
        for j in range(5):
            colour = (90, 40, 140) if (i % 2, j) == (0, 3) else (215, 140, 150)
            pixels = rng.normal(colour + rng.normal(0, 8, 3), 4, (24, 24, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{j}.png")
    return load_dataset(root, pattern="{label}/{bag}/*", features="classic")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "drawn_as"), [("terms", "<div dir"), ("heartbeats", "<svg"), ("crops", "<img")]
)
def test_text_signals_and_contact_sheets_are_drawn_marked_and_exported(
    open_app, tmp_path, kind, drawn_as
):
    app = open_app(data=folders_of_crops(tmp_path / "crops") if kind == "crops" else kind)
    views = ["overview", "data", "regions", "regions?show=top", "inspect", "model"]
    for page, _, query in (view.partition("?") for view in [*views, "inspect?view=marks"]):
        assert_useful(app.go(page, **dict(parse_qsl(query))))
        shown = (json.loads(one.proto.json or "{}") for one in app.get("bidi_component"))
        cards = next(each["grid"]["cards"] for each in shown if "clickable" in each)
        assert cards[0]["panels"][0]["html"].startswith(drawn_as)
    run = app.press("Yes").run
    assert len(run.training.marks) == 1
    i = int(run.test[0])
    for figure in (bag_png(run, i, 0), gallery_png(run, "activation", [(i, 0)])):
        assert np.asarray(Image.open(BytesIO(figure)).convert("L")).std() > 5
