"""The upload form: every question that a file raises is answered on the page."""

import numpy as np
import pytest

from milcore.data.images import dinov2
from milcore.errors import Remedy
from milcore.library.visitor import OFFERED
from tests.data.files import csv, photos
from tests.data.test_outcomes import COHORT
from tests.data.test_splits_and_label_leaks import Y, table
from tests.runs import example


def uploaded(open_app, files):
    app = open_app("data", "standard", tab="upload")
    given = [(n, c.encode() if isinstance(c, str) else c, "text/plain") for n, c in files.items()]
    return app.set("file_uploader", "A table", given)


@pytest.mark.slow
def test_the_outcome_is_asked_for_with_its_counts_and_can_be_changed(open_app):
    app = uploaded(open_app, COHORT)
    assert "Which column is the outcome?" in app.text and not app.error
    assert "2 classes** (high: 4, low: 6) · 2 bags without a label" in app.text
    assert app.press("Load").address.page == "overview"
    data = app.go("data").context().data
    assert (data.class_names, data.unlabelled.bag_ids) == (["high", "low"], ["s08", "s09"])
    app.set("selectbox", "Outcome", "stage").press("Use this outcome")
    assert app.context().data.class_names == ["I", "II", "III"] and len(app.library.entries()) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "button", "values"),
    [
        ('bag,label,f\na,1,"1,200"\nb,0,950\n', "1,200 is 1200", [1200, 950]),
        ("bag,label,f\na,1,\na,1,4\nb,0,2\n", "Fill the gaps", [3, 4, 2]),
    ],
)
def test_a_remedy_is_a_button_and_its_keyword_is_not_shown(open_app, text, button, values):
    app = uploaded(open_app, {"t.csv": text})
    assert len(app.error) == len(app.press("Load").error) == 1 and not app.warning
    assert "=" not in app.error[0].value
    (remedy,) = (
        b for b in app.button if b.label.replace("\\", "").replace("\u2060", "").startswith(button)
    )
    app.settle(remedy.click())
    assert np.concatenate(app.context().data.bags).ravel().tolist() == values
    assert not app.error and not app.go("data").find("file_uploader", "A table").value


@pytest.mark.slow
def test_a_copy_of_the_label_is_named_and_can_be_put_back(open_app):
    app = uploaded(open_app, {"t.csv": table(flag=Y)}).press("Load").go("data")
    assert "as a copy of the label: flag" in app.text
    assert app.press("Put flag back").context().data.feature_names == ["u", "v", "flag"]


@pytest.mark.slow
def test_without_dinov2_the_classic_features_are_one_click_away(open_app, monkeypatch):
    def refuse(*_):
        raise dinov2.WeightsUnavailable("No weights.", Remedy("features", {"Classic": "classic"}))

    monkeypatch.setattr(dinov2, "download", refuse)
    monkeypatch.setattr(
        "milcore.ui.upload.loading._SLOW_SUFFIXES", ()
    )  # so it runs in this process
    app = uploaded(open_app, photos(["a/1.png", "b/2.png"])).press("Load").press("Classic")
    assert app.context().data.recipe["features"] == "classic"


@pytest.mark.slow
def test_one_form_asks_for_bag_and_label_and_reopens_without_the_files(open_app):
    rows = [
        (f"v{p}", r, "ab"[p % 2], "xy"[p // 6], np.sin(3 * p + r))
        for p in range(12)
        for r in (1, 2, 3)
    ]
    app = uploaded(open_app, {"t.csv": csv("ID,Recording,arm,fate,f", rows)})
    assert "Which column names the bag? Which column is the outcome?" in app.text
    assert "12 bags" in app.text and not app.error
    app.set("selectbox", "Label", "fate")
    assert "12 bags · 36 instances" in (counts := app.text.replace("**", ""))
    assert "2 classes (x: 6, y: 6)" in counts
    assert app.press("Load").context().data.class_names == ["x", "y"]
    assert app.address["data"] == "t.csv"
    app.go("data").press("Change how the files are read")
    assert app.find("selectbox", "Label").value == "fate"
    app.set("multiselect", "Bag", ["ID", "Recording"]).set("selectbox", "Label", "arm")
    assert "(a: 18, b: 18)" in app.text
    data = app.press("Load").context().data
    assert (len(data), len(set(data.groups)), data.class_names) == (36, 12, ["a", "b"])
    assert app.address["data"] == "t.csv-2"
    assert app.find("selectbox", "Positive class").options == ["Let the data decide", "a", "b"]


@pytest.mark.slow
def test_each_upload_joins_the_library_and_no_stranger_sees_any(open_app):
    app = open_app("data", "standard", guest="a" * 32, tab="upload")
    for name in ("bags.csv", "slide-embeddings.zip"):
        assert app.upload("A table", *example(name)).press("Load").address["data"] == name
        assert "Load" not in [button.label for button in app.go("data", tab="upload").button]
    assert app.set("selectbox", "Data set", "bags.csv").address["data"] == "bags.csv"
    stranger = open_app("data", "standard", guest="b" * 32).visit(app.address)
    assert "There is no data set named" in stranger.text
    assert "slide-embeddings" not in stranger.text + str(stranger.selectbox[0].options)


@pytest.mark.slow
def test_folders_of_many_pictures_are_offered_as_bags(open_app):
    paths = [f"{'ab'[k % 2]}/donor{k}/{j}.png" for k in range(4) for j in range(3)]
    app = uploaded(open_app, photos(paths))
    assert "12 bags" in app.text
    app.press("Each folder is a bag of pictures")
    assert "4 bags** · **12 instances" in app.text


@pytest.mark.slow
def test_a_file_in_the_data_folder_leads_to_the_form(open_app, libraries, tmp_path):
    libraries.data_dir = tmp_path / "course"
    libraries.data_dir.mkdir()
    rows = [(f"b{i // 2}", "ab"[i // 2 % 2], "xy"[i // 12], np.sin(i)) for i in range(24)]
    (libraries.data_dir / "t.csv").write_text(csv("bag,arm,fate,f", rows))
    app = open_app("overview", OFFERED + "t.csv")
    assert "Which column is the outcome?" in app.text
    assert app.set("selectbox", "Label", "fate").press("Load").context().data.outcome == "fate"
    (libraries.data_dir / "milcore.toml").write_text('columns = {arm = "label"}')
    assert open_app("data", OFFERED + "t.csv").address["tab"] != "upload"


def test_a_guest_cannot_choose_the_sentence_model_for_the_servers_files(
    open_app, libraries, tmp_path
):
    libraries.data_dir = tmp_path / "course"
    libraries.data_dir.mkdir()
    rows = [(f"b{i // 2}", "ab"[i // 2 % 2], "xy"[i // 12], f"It is day {i}.") for i in range(24)]
    (libraries.data_dir / "t.csv").write_text(csv("bag,arm,fate,text", rows))
    owner, guest = (open_app("overview", OFFERED + "t.csv", guest=who) for who in (None, "g" * 32))
    assert "Sentence model" in [field.label for field in owner.text_input]
    assert "Sentence model" not in [field.label for field in guest.text_input]
    guest.session_state["upload form"].values["text_model"] = str(tmp_path)
    assert "Only the owner" in guest.set("selectbox", "Label", "fate").press("Load").text


def test_load_stands_below_the_questions_that_it_depends_on(open_app):
    labels = [getattr(element, "label", "") for element in uploaded(open_app, COHORT).main]
    assert labels.index("Label") < labels.index("Pattern") < labels.index("Load")


def test_a_damaged_picture_is_reported_once(open_app):
    app = uploaded(open_app, {"a/1.png": b"no picture", "b/2.png": b"nor this"})
    app.set("button_group", "Features", "classic").press("Load")
    assert len(app.error) == 1 and not app.warning


def test_a_dinov2_model_is_not_offered_the_classic_features(open_app, monkeypatch):
    def refuse(*_, **__):
        raise dinov2.WeightsUnavailable("No weights.", Remedy("features", {"Classic": "classic"}))

    monkeypatch.setattr("milcore.library.tasks.load.read_new", refuse)
    app = open_app("model", "standard").upload("Files like", "t.csv", b"bag,x,y\na,1,2\n")
    assert "No weights" in app.press("Predict").text
    assert "Classic" not in [button.label for button in app.button]
