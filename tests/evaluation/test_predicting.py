import io

import numpy as np
import pytest

from milcore import M3I, DataError, load_dataset
from milcore.data.files.sources import Upload
from milcore.evaluation.predicting import conform, predict_run, predictor_of, read_new, save_run
from milcore.evaluation.run import train_run
from milcore.models.saving import read_saved
from tests.planted import planted
from tests.runs import example, run_of, table_of

COLUMNS = "feature 0,feature 1,feature 2,feature 3"


def csv(text):
    return Upload("new.csv", text.encode())


@pytest.mark.slow
def test_new_images_go_through_the_regions_of_training():
    source = example("class-folders.zip")
    run = train_run(
        load_dataset(source, regions="grid", n_regions=6, features="classic"), M3I(variant="c2b")
    )
    save_run(run, file := io.BytesIO(), with_bags=False)
    saved = read_saved(Upload("m", file.getvalue()))
    new = predict_run(saved.model, read_new(source, saved))
    assert saved.data is None and np.array_equal(new.scores, run.model.class_scores(run.data.bags))
    assert np.array_equal(new.truth, run.truth)


def test_columns_are_matched_by_name():
    new = read_new(
        csv("feature 3,bag,feature 1,extra,feature 0,feature 2\n3.5,a,1.5,9,0.5,2.5\n"),
        predictor_of(run_of("table")),
    )
    assert new.bags[0].tolist() == [[0.5, 1.5, 2.5, 3.5]] and new.y is None


def test_labels_are_kept_only_if_the_model_knows_them():
    rows = f"bag,label,{COLUMNS}\na,class 2,1,2,3,4\nb,{{}},4,3,2,1\n"
    saved = predictor_of(run_of("three classes"))
    known = read_new(csv(rows.format("class 0")), saved)
    assert known.membership.tolist() == [[False, False, True], [True, False, False]]
    unknown = read_new(csv(rows.format("zebra")), saved)
    assert unknown.y is None and "no class zebra" in unknown.notes[-1]
    several = read_new(csv(rows.format("class 0")), predictor_of(run_of("multi-label table")))
    assert several.y.tolist() == [[0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    ("kind", "source", "message"),
    [
        ("table", csv("bag,feature 0,feature 1,other\na,1,2,3\n"), "feature 2, feature 3"),
        ("table", "new-scenes.zip", "holds images, but the model was not trained on"),
        ("table", "slide-embeddings.zip", "16 features where 4 are expected"),
        ("pictures", csv(f"bag,{COLUMNS}\na,1,2,3,4\n"), "lacks"),
    ],
)
def test_a_feature_mismatch_is_explained(kind, source, message):
    with pytest.raises(DataError, match=message):
        read_new(example(source) if isinstance(source, str) else source, predictor_of(run_of(kind)))


def test_notes_on_training_are_left_out():
    source = csv(f"bag,label,{COLUMNS}\na,class 1,1,2,3,4\n")
    assert any("Training needs two" in note for note in load_dataset(source).notes)
    notes = read_new(source, predictor_of(run_of("table"))).notes
    assert not any("Training needs two" in note or "too few" in note for note in notes)


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda x: x, None),
        (lambda x: 1000 * x, "far outside"),
        (lambda x: x / 1000, "outside"),
        (lambda x: x + 6, "Most values lie outside"),
        (lambda x: np.where(x == x.max(), -9999, x), "far outside"),
    ],
)
def test_new_data_far_from_trainings_range_is_flagged(change, note):
    old, new = (table_of([bag + 20 for bag in bags], y) for bags, y in (planted(0), planted(1)))
    for bag in new.bags:
        bag[:, 2] = change(bag[:, 2])
    save_run(train_run(old, M3I()), file := io.BytesIO(), with_bags=False)
    notes = conform(new, read_saved(Upload("m", file.getvalue()))).notes
    assert len(notes) == bool(note)
    assert all(note in text and "feature 2" in text and "feature 1" not in text for text in notes)


def test_missing_values_are_filled_as_in_training():
    rows = [f"b{i},{i % 2},{i}.5,{i % 7}.25" for i in range(21)]
    run = train_run(load_dataset(csv("\n".join(["bag,label,size,mass", *rows]))), M3I())
    new = read_new(csv("bag,size,mass\na,,1\nb,3,2\n"), predictor_of(run), missing="fill")
    assert new.bags[0].tolist() == [[10.5, 1]]
