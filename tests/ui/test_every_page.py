import pytest

from milcore.data.samples import SAMPLES
from milcore.ui.shell import PAGES
from tests.awkward import CLASSES, KINDS, awkward

FIGURES = ("plotly_chart", "bidi_component", "dataframe", "download_button")


def assert_useful(app):
    assert not app.exception
    assert not [error.value for error in app.error]
    assert any(app.main.get(kind) for kind in FIGURES) or app.main.get("progress") or app.main.info


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize(("form", "labels"), KINDS)
def test_every_page_shows_every_kind_of_data(open_app, form, labels, method):
    app = open_app(data=awkward(form, labels), method=method)
    ws = app.session_state.workspace
    for page in PAGES:
        app.switch_page(f"pages/{page}.py").run()
        assert_useful(app)
        for choice in app.main.get("button_group"):
            for option in choice.options[1:]:
                again = [group for group in app.main.get("button_group") if group.id == choice.id]
                if again and page not in ("data", "learn"):
                    again[0].set_value(option).run()
                    assert_useful(app)
        markdown = [
            e.value for kind in ("markdown", "caption", "info", "warning") for e in app.get(kind)
        ]
        assert not [text for text in markdown for name in CLASSES if name in text]
        for slot in set(ws.jobs) - {"m3i", "milmpc"}:
            ws.cancel(slot)


@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("name", [name for name, sample in SAMPLES.items() if sample.available])
def test_every_sample_opens(open_app, name, method):
    assert_useful(open_app("regions", name, method))
