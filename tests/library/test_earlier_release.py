"""Libraries and models that a release wrote open whole. Never write these fixtures again."""

import json
import shutil

import numpy as np
import pytest

from milcore.data.marks import Mark
from milcore.evaluation.predicting import restore_run
from milcore.library.store import Library
from milcore.models.saving import read_saved
from tests.library.fixture_contents import FIXTURES, seen, seen_in


@pytest.fixture(
    scope="module", params=sorted(FIXTURES.glob("library-v*.zip")), ids=lambda p: p.stem
)
def old(request, tmp_path_factory):
    stem, folder = request.param, tmp_path_factory.mktemp("old")
    shutil.unpack_archive(stem.with_suffix(".zip"), folder)
    expected = json.loads(stem.with_suffix(".json").read_text())
    for picture in expected["data"]["photos"]["pictures"]:
        if picture["patches"]:  # format 1 began with the main subject's share, which has gone
            picture["patches"] = picture["patches"][-1:]
    return Library(folder), expected


def assert_holds(found, expected, where):
    """`found` may have gained members since."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        for i, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}[{i}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-4, nan_ok=True), where
    else:
        assert found == expected, where


def test_its_data_sets(old):
    library, expected = old
    assert {entry.name for entry in library.entries()} == {*expected["data"], "predictor"}
    for name, members in expected["data"].items():
        assert_holds(seen(library.data(library.find(name).id)), members, name)


def test_its_runs(old):
    library, expected = old
    methods = []
    for title, values in expected["runs"].items():
        name, key = title.split()
        id = library.find(name).id
        run = library.run(id, key, library.data(id))
        found = seen_in(run)
        if run.method.name == "milmpc" and "predictions" not in expected:
            # Since format 1, its map has kept only the leading members.
            mapped, stored = (np.vstack(each.pop("learned")) for each in (found, dict(values)))
            leading = np.isfinite(mapped)
            assert leading.any() and (mapped[leading] == stored[leading]).all()
            values = {name: values[name] for name in found}
        assert_holds(found, values, title)
        methods.append(run.method.name)
    assert methods == ["m3i", "milmpc", "abmil", "m3i"]


def test_its_names_marks_and_sharing(old):
    library, expected = old
    assert [entry.name for entry in library.entries() if entry.shared] == ["photos"]
    (run,) = library.runs(library.find("photos").id)
    assert (run.name, run.settings) == ("best", {"key": "a"})
    assert run.scores["accuracy"] == expected["accuracy"]
    assert library.marks("scenes") == (Mark("x", 1, "is not", "beach"),)
    saved = library.saved(library.find("first name").id)
    assert saved.class_names == ["well", "worse"]
    bags = library.data(library.find("cohort.csv").id).bags[:3]
    assert_holds(seen(saved.model.predict_proba(bags)), expected["predictor"], "predictor")
    tables = [kept.table for kept in library.predictions(library.find("cohort.csv").id)]
    assert tables == ([expected["predictions"]] if "predictions" in expected else [])


@pytest.mark.parametrize("name", ["m3i", "milmpc", "abmil", "text", "photographs"])
def test_a_saved_model_of_format_3(name):
    expected = json.loads((FIXTURES / "models-v3.json").read_text())[name]
    saved = read_saved(FIXTURES / f"{name}-v3.milcore")
    assert saved.version == 3
    assert_holds(seen(saved.data), expected["data"], name)
    assert_holds(seen_in(restore_run(saved)), expected["run"], name)
