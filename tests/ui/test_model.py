import io

import numpy as np
import pytest

from milcore import MILMPC, load_dataset
from milcore.evaluation.holdout import holdout
from milcore.evaluation.predicting import save_run
from milcore.evaluation.run import train_run
from milcore.library.tasks.fit import Fit
from tests.runs import KINDS, dataset, example, run_of

ROWS = b"bag,feature 0,feature 1,feature 2,feature 3\nill,5,0,0,0\nill,0,1,0,0\nwell,-1,0,0,0\n"


def load(app, content):
    return (
        app.go("model", tab="files")
        .upload("A saved model", "m.milcore", content, False)
        .press("Load")
    )


def predict(app, name, content):
    return app.upload("Files like", name, content).press("Predict")


def file_of(run, with_bags=True):
    save_run(run, file := io.BytesIO(), with_bags)
    return file.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["m3i", "milmpc"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_serves_every_page_without_training(open_app, kind, method, monkeypatch):
    monkeypatch.setattr(Fit, "automatic", 0)
    saved = run_of(kind, method)
    app = load(open_app("model", "standard"), file_of(saved))
    assert app.run.seconds == saved.seconds and np.allclose(app.run.scores, saved.scores)
    offered = {button.label for button in app.go("model", tab="export").get("download_button")}
    assert {"Report", "Predictions", "Instance scores"} < offered
    assert ("Evidence overlays" in offered) == (saved.data.pictures is not None)
    for page in ("regions", "metrics" if method == "m3i" else "concepts", "inspect"):
        assert not app.go(page).error and "Train" not in [button.label for button in app.button]
    assert "is right on" in app.go("overview").text


@pytest.mark.slow
def test_the_sidebar_takes_the_settings_of_a_loaded_model_until_one_is_moved(open_app):
    data, app = dataset("table"), open_app("model", "standard")
    model = MILMPC(nc=4, C=7.5, positive_class="class 0", standardize=False, max_instances=3)
    trained = train_run(data, model, *holdout(data, 0.33, 4))
    load(app, file_of(trained))
    expected = {
        "method": "milmpc",
        "nc": "4",
        "svm_C": "7.5",
        "positive_class": "class 0",
        "max_instances": "3",
    }
    assert app.address.query.items() >= expected.items() and "standardize=False" in app.text
    assert app.run.test.tolist() == trained.test.tolist()
    assert not app.set("select_slider", "Concept limit", "2").address["run"]
    assert len(app.library.runs(app.context().source.id)) == 2


def test_loading_needs_no_run_and_explains_a_bad_file(open_app, monkeypatch):
    monkeypatch.setattr(Fit, "automatic", 0)
    app = open_app("model", dataset("three classes"))
    assert app.run is None and "no trained model" in app.text
    assert "is not a model saved by" in load(app, b"not a model").error[0].value
    load(app, file_of(run_of("table")))
    assert app.run.data.bag_ids == dataset("table").bag_ids and not app.error
    assert len(app.library.entries()) == 2


@pytest.mark.slow
def test_new_rows_are_labelled_and_can_be_inspected_with_either_method(open_app):
    app = predict(open_app("model", dataset("table")), "new.csv", ROWS)
    table = app.dataframe[0].value
    assert table.predicted.tolist() == ["class 1", "class 0"] and len(table.filter(like="probab").T)
    assert not app.find("file_uploader", "Files like").value
    app.go("inspect", new=app.address["new"], bag="ill")
    assert "Predicted **class 1 (" in app.text and "Labelled" not in app.text
    app.set("button_group", "Method", "milmpc").set("toggle", "MILMPC and", True)
    assert "a new bag" in app.text and "**M3I** predicts **class 1" in app.text
    assert "**MILMPC** predicts **class 0" in app.press("Next").text


@pytest.mark.slow
def test_a_mismatch_is_explained_and_leaves_with_its_file_and_gaps_have_their_remedies(open_app):
    app = predict(open_app("model", dataset("table")), *example("slide-embeddings.zip"))
    assert "16 features where 4 are expected" in app.error[0].value
    assert not app.upload("Files like", "new.csv", ROWS + b"well,0,,1,0\n").error
    assert "Fill" in " ".join(button.label for button in app.press("Predict").button)
    assert app.press("Drop").dataframe[0].value.bag.tolist() == ["ill", "well"]


def test_a_model_without_bags_predicts_and_replaces_nothing(open_app):
    app = open_app("model", "standard")
    before = app.address
    predict(load(app, file_of(run_of("table"), with_bags=False)), "new.csv", ROWS)
    assert app.dataframe[0].value.predicted.tolist() == ["class 1", "class 0"]
    assert "can only predict" in app.go("regions").text
    run = app.visit(before).run
    assert app.dataframe[0].value.bag.tolist() == [run.data.bag_ids[i] for i in run.test]


@pytest.mark.slow
def test_tile_geometry_starts_as_in_training_and_can_be_changed(open_app):
    slides = example("slide-embeddings.zip")
    app = open_app("model", load_dataset(slides, patch_size=100))
    for typed, side in ((None, 100), ("50", 50)):
        app.upload("Files like", *slides)
        if typed:
            app.settle(app.main.text_input[0].set_value(typed))
        new = app.session.visitor.source(app.press("Predict").address["new"]).data
        expected = load_dataset(slides, patch_size=side)
        assert new.pictures.boxes(0).tolist() == expected.pictures.boxes(0).tolist()


@pytest.mark.slow
def test_predicted_files_keep_their_predictions_and_meet_other_models(open_app):
    app = predict(open_app("model", dataset("table")), "new.csv", ROWS)
    expected, model, files = app.dataframe[0].value, app.context().source.id, app.address["new"]
    app.go("data", tab="library")
    assert "predicted by 1 model" in app.text
    kept = app.go("overview").set("selectbox", "Data set", "new.csv").dataframe[0].value
    assert kept.to_dict("list") == expected.to_dict("list") and not app.error
    other = load(open_app("model", "standard"), file_of(run_of("table", "milmpc"), False))
    app.settle().set("selectbox", "Run another model", other.context().source.id)
    assert app.dataframe[0].value.bag.tolist() == ["ill", "well"]
    assert other.set("selectbox", "Or predict bags", files).address["new"] == files
    app.session.visitor.delete(model)
    first, _ = app.library.predictions(files)
    app.visit(f"model?data=new.csv&by={first.key}")
    assert "no longer here" in app.text
    assert app.dataframe[0].value.to_dict("list") == expected.to_dict("list")
