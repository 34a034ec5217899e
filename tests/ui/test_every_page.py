import json
from io import BytesIO
from urllib.parse import parse_qsl

import numpy as np
import pytest
from PIL import Image

from milcore import load_dataset, load_sample
from milcore.data.samples import SAMPLES
from milcore.export.sheet import bag_png, gallery_png
from milcore.models.registry import trainable_methods
from milcore.ui.shell import PAGES
from tests.awkward import CLASSES, KINDS, awkward
from tests.ui.app import few

FIGURES = ("plotly_chart", "bidi_component", "dataframe", "download_button")
VIEWS = (
    "regions?map=likeness",
    "regions?map=evidence",
    "regions?show=top",
    "inspect?view=trust",
    "inspect?view=marks",
    "compare?view=tune",
)
# These are the same whichever method the sidebar names.
WITHOUT_METHOD = ("data", "metrics", "metrics?heatmap=whole", "metrics?heatmap=between", "concepts")


def assert_useful(app):
    assert not [error.value for error in app.error]
    drawn = sum(len(app.main.get(kind)) for kind in FIGURES)
    assert drawn > 1 or app.main.info  # one is the address bar's component


@pytest.mark.slow
@pytest.mark.parametrize(("form", "labels"), KINDS)
def test_every_page_shows_every_kind_of_data(open_app, form, labels, monkeypatch):
    monkeypatch.setattr("milcore.library.tasks.trials.Trials.automatic", 0)
    app = open_app("learn", few(awkward(form, labels)))
    assert_useful(app)
    views = [*(page for page in PAGES if page not in (*WITHOUT_METHOD, "learn")), *VIEWS]
    for method, its_views in (("m3i", views), ("milmpc", [*views, *WITHOUT_METHOD])):
        for page, _, query in (view.partition("?") for view in its_views):
            choices = dict(parse_qsl(query), method=method, methods=method, folds=2, repeats=1)
            assert_useful(app.go(page, **choices))
            if (page, query) == ("compare", ""):
                assert_useful(app.press("Compare"))
            kinds = "markdown", "caption", "info", "warning"
            texts = [element.value for kind in kinds for element in app.get(kind)]
            assert not [text for text in texts for name in CLASSES if name in text]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("name", [name for name, sample in SAMPLES.items() if sample.available])
def test_every_sample_opens(open_app, name, method, monkeypatch):
    monkeypatch.setattr("milcore.library.tasks.fit.Fit.automatic", 2)
    lighter = {"held_out": 0.9, "nc": 2} if name == "corel" else {}  # it has 2,000 bags
    assert_useful(open_app("regions", name, method, **lighter))


@pytest.mark.slow
@pytest.mark.parametrize("method", trainable_methods(), ids=lambda method: method.name)
def test_each_methods_own_quantity_is_drawn_and_its_run_is_kept(open_app, method, monkeypatch):
    monkeypatch.setattr("milcore.library.tasks.fit.Fit.automatic", 1e9)
    app, learned = open_app("regions", few(awkward("images", 2)), method.name), method.learned
    assert f"<b>{learned.title}</b>" in app.html
    run = app.run
    i, k = (
        run.top(learned.name, app.context().focus_class(run), 1)[0].bag,
        app.context().focus_class(run),
    )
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
    if kind == "crops":
        data = folders_of_crops(tmp_path / "crops")
    else:
        data = load_sample(kind)
        data = data.subset(data.mixed(np.arange(len(data)))[:24])
    app = open_app("learn", data)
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
