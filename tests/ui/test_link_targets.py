"""A link opens what it was made from, or says what is missing and opens nothing else."""

from dataclasses import replace

import numpy as np
import pytest

from milcore import M3I, MILMPC, load_sample
from milcore.data.marks import Mark
from milcore.data.samples import SAMPLES
from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import train_run
from milcore.library import source as sources
from milcore.library.jobs.queue import QUEUE
from milcore.library.runs import fingerprint
from milcore.library.tasks import fit
from milcore.library.visitor import Visitor
from milcore.models.registry import METHODS
from milcore.ui.page_address import PageAddress
from milcore.ui.widgets.downloads import file_stem
from tests.library.examples import flip, table, trained
from tests.ui.test_model import file_of, load


def patients():
    return table(classes=("healthy", "sick"))


@pytest.mark.slow
def test_each_loaded_model_of_the_same_bags_opens_itself(open_app):
    app, data = open_app("model", "standard"), patients()
    for model in (M3I(C=7), M3I(C=9), MILMPC(nc=2), M3I(C=7)):
        load(app, file_of(train_run(data, model, *holdout(data))))
        assert app.run.model.get_params() == model.get_params()
    assert len(app.library.entries()) == 1


@pytest.mark.slow
@pytest.mark.parametrize("names", [("normal", "disease"), ("sick", "healthy")])
def test_a_bookmark_keeps_its_classes_when_they_are_renamed(open_app, monkeypatch, names):
    app = open_app("inspect", patients(), "milmpc", positive=1, **{"class": "healthy"})
    bookmark, scores = app.address, app.run.scores
    released = PageAddress("inspect", {"data": "table", "method": "milmpc", "positive": "1"})
    monkeypatch.setattr(fit, "train_run", None)
    app.library.rename(app.context().source.id, classes={"healthy": names[0], "sick": names[1]})
    for address in (released, bookmark):
        assert app.visit(address).run.model.positive_class == names[1]
        assert np.allclose(app.run.scores, scores[:, ::-1])
    assert app.address["class"] == names[0]
    assert app.visit(app.address).address["class"] == names[0]


@pytest.mark.parametrize("choice", ["class", "positive_class"])
def test_a_class_that_is_not_there_is_said(open_app, choice):
    app = open_app("regions", patients(), **{choice: "ill"})
    assert "has no class ill" in app.text and not app.select_slider


@pytest.mark.slow
@pytest.mark.parametrize("split", [holdout(patients(), 0.5, 3), (np.arange(3, 16), np.arange(3))])
def test_a_loaded_model_is_refitted_on_its_own_split_and_settings(open_app, split):
    run = train_run(patients(), M3I(standardize=False), *split)
    app = load(open_app("model", "standard"), file_of(run))
    if len(split[1]) == 8:
        assert (app.address["held_out"], app.address["split"]) == ("0.5", "3")
    else:
        assert "split is that of the loaded model" in app.text
    bag = run.data.bag_ids[run.train[0]]
    app.go("inspect", bag=bag, instance=0, **{"class": "sick"}).press("Is sick")
    for _ in range(2):
        assert len(app.run.data.marks) == 1 and app.run.model.standardize is False
        assert [app.run.train.tolist(), app.run.test.tolist()] == [side.tolist() for side in split]
        key = app.library.runs(app.context().source.id)[-1].key
        app.visit(f"inspect?data=m&run={key}").set("select_slider", "C", "3")


def test_a_guests_upload_does_not_take_a_shared_name(open_app, libraries):
    shared = libraries.owner.add(table())
    libraries.owner.share(shared.id, True)
    app = open_app("data", "table", guest="a guest")
    bookmark = app.address
    assert app.library.add(table(1)).name == "table-2"
    for address in (bookmark, "data?data=table"):
        assert app.visit(address).context().source.id == shared.id


def test_a_name_that_is_used_again_does_not_capture_old_links(open_app):
    app = open_app("data", table())
    bookmark, first = app.address, app.context().source.id
    app.library.rename(first, "older")
    second = app.library.add(table(1)).id
    assert app.visit(bookmark).context().source.id == first
    assert app.visit(app.address.but(data="table-none")).context().source.id == first
    other = app.library.add(table(2), "typed").id
    assert app.visit(bookmark.but(data="typed")).context().source.id == other != second
    app.library.delete(first)
    assert "has been deleted" in app.visit(bookmark).text and not app.metric


@pytest.mark.slow
def test_a_run_that_is_gone_is_not_replaced_by_another(open_app):
    app = load(open_app("model", "standard"), file_of(trained()))
    app.library.delete_run(app.context().source.id, app.address["run"])
    assert "run is not here" in app.go("overview").text and "is right on" not in app.text


def test_a_pinned_run_that_is_gone_is_said_and_comparing_goes_on(open_app):
    app = open_app("regions", patients(), before="0" * 16, pinned=1)
    bookmark = app.address
    assert "pinned run is not here" in app.text
    assert "pinned" not in app.press("Unpin").address.query
    app.visit(bookmark).set("select_slider", "C", "10")
    assert app.find("button", "Pin") and "is not here" not in app.text


@pytest.mark.slow
def test_no_change_of_method_is_reported_that_nobody_made(open_app):
    app = open_app("concepts", patients()).set("select_slider", "Concept limit", "2")
    assert app.find("button", "Pin") and "MILMPC → M3I" not in app.go("overview").text


def test_a_link_made_with_other_marks_says_so(open_app):
    app = open_app("regions", patients().with_marks([Mark("bag 1", 0, "ignore")]))
    bookmark, (run,) = app.address, app.library.runs(id := app.context().source.id)
    app.library.set_marks(id, [Mark("bag 2", 0, "ignore")])
    assert "made with other marks" in app.visit(bookmark).text and f"run={run.key}" in app.text


def test_a_link_made_without_marks_notices_later_ones_until_a_setting_changes(open_app):
    app = open_app("regions", patients())
    bookmark, (run,) = app.address, app.library.runs(id := app.context().source.id)
    app.library.set_marks(id, [Mark("bag 2", 0, "ignore")])
    app.visit(bookmark).settle()
    assert "made without the marks" in app.text and f"run={run.key}" in app.text
    assert "without the marks" not in app.set("select_slider", "C", "10").text


def test_a_guests_comparison_opened_by_another_guest_says_what_is_missing(open_app):
    first = open_app("regions", "standard", guest="a" * 32).set("select_slider", "C", "10")
    assert first.find("button", "Pin")
    second = open_app("data", "standard", guest="b" * 32).visit(first.address)
    assert "the earlier one is not here" in second.settle().text


def test_settings_that_cannot_be_used_are_named(open_app):
    app = open_app("data", "standard", "nothing", C="many").settle()
    assert all(words in app.text for words in ("C=many", "method=nothing", "cannot be used"))


def test_a_method_that_is_not_installed_is_not_replaced_by_another(open_app, monkeypatch):
    monkeypatch.setitem(vars(METHODS["abmil"]), "available", False)
    app = open_app("regions", "standard", "abmil")
    assert "needs an extra" in app.text and not app.select_slider


def test_an_earlier_releases_run_opens_by_its_link_but_never_for_its_settings(
    open_app, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(fit, "VERSION", "0.0.1")
        app = open_app("regions", patients())
    (old,) = app.library.runs(id := app.context().source.id)
    assert "earlier release" not in app.go("regions").text
    assert [run.is_outdated for run in app.library.runs(id)] == [True, False]
    assert "differ by more than their settings" in app.go("regions", before=old.key).text
    assert "An earlier release trained this run" in app.go("regions", run=old.key).text
    assert (
        "before" not in app.go("regions", before=None).set("select_slider", "C", "3").address.query
    )


def test_only_sources_with_the_features_of_some_files_can_predict_them(libraries):
    owner, data = Visitor(libraries), table()
    owner.library.add(replace(data, feature_names=list("abcd")), "files")
    for name, features in {"same": list("dcba"), "other": list("abce")}.items():
        owner.library.add(replace(data, feature_names=features), name)
    files = owner.source("files")
    fitting = [name for name in ("same", "other", "musk1") if owner.source(name).can_predict(files)]
    assert fitting == ["same"]


@pytest.mark.parametrize(
    ("name", "released"),
    [("flowers", "df3c9ba81961"), ("musk1", "9775fcdda112"), ("scenes", "46847114e13b")],
)
def test_marks_and_runs_of_format_1_stay_with_the_regions_they_were_made_on(
    libraries, name, released
):
    owner, mark = Visitor(libraries), Mark(load_sample(name).bag_ids[0], 1, "ignore")
    owner.library.set_marks(name, [mark])
    cuts = (one for one in owner.sources() if one.sample is SAMPLES[name])
    (marked,) = (one for one in map(owner.marked, cuts) if one.marks)
    assert marked.data.marks == (mark,) and fingerprint(marked.data).startswith(released)


@pytest.mark.slow
def test_an_old_link_to_a_sample_leads_on_to_the_regions_of_its_run(open_app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fit, "VERSION", "0.0.1")
        app = open_app("model", "flowers-cut1", variant="c2b-sc")
    (old,) = app.library.runs("flowers")
    app.visit(f"model?data=flowers&run={old.key}")
    assert app.address["data"] == "flowers-cut1"
    assert "[Train its settings again](./model?data=flowers-cut1&" in app.text


def test_a_sample_that_has_changed_does_not_take_the_old_marks(libraries, monkeypatch):
    owner = Visitor(libraries)
    owner.library.set_marks("standard", [Mark(load_sample("standard").bag_ids[0], 1, "ignore")])
    monkeypatch.setattr(sources, "_content_key", lambda name, cut: "another")
    assert owner.marked(owner.source("standard")).marks == ()


def test_data_keeps_its_name_when_a_later_sample_takes_it(open_app, libraries, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("milcore.library.names.SAMPLES", {})
        id = libraries.owner.add(table(), "standard").id
    app = open_app("data", "standard", tab="samples")
    assert app.context().source.id == id
    assert app.settle(app.button(key="use standard").click()).context().source.sample


def test_runs_that_differ_in_marks_or_positive_class_look_different(open_app):
    app = open_app("regions", patients().with_marks([Mark("bag 1", 0, "ignore")]))
    app.library.set_marks(app.context().source.id, [Mark("bag 2", 0, "ignore")])
    app.settle().visit(app.address.but(method="milmpc", positive_class="sick")).settle()
    assert all(words in app.html for words in ("mark (set 1)", "mark (set 2)", "sick positive"))


def test_damaged_marks_can_be_restored_from_a_run_or_cleared(open_app):
    marks = (Mark("bag 1", 0, "ignore"),)
    app = open_app("regions", patients().with_marks(marks))
    path = app.library.folder / "data" / app.context().source.id / "marks.json"
    for button, expected in (("Restore the 1 mark", marks), ("Clear the marks", ())):
        path.write_bytes(path.read_bytes()[:9])
        assert len(app.settle().error) == 1
        assert app.press(button).run.data.marks == expected and not app.error


def test_a_damaged_run_is_named_and_trained_again(open_app):
    app = open_app("regions", patients())
    id, scores = app.context().source.id, app.run.scores
    (run,) = app.library.runs(id)
    flip(app.library.folder / "data" / id / "runs" / run.key / "run.bin")
    QUEUE.forget()
    assert "is damaged" in app.settle().text
    assert np.allclose(app.library.run(id, run.key, app.context().data).scores, scores)


@pytest.mark.parametrize(
    ("name", "start"), [("Study v1.2", "Study v1.2"), ("a.b 2.csv.gz", "a.b 2"), ("A.CSV", "A")]
)
def test_a_download_keeps_the_datas_name(name, start):
    assert file_stem(replace(trained(), data=replace(table(), name=name))) == f"{start} m3i"


def test_a_kept_run_of_other_features_is_replaced_when_its_settings_are_trained(
    open_app, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr("milcore.library.runs.fingerprint", lambda data: "other features")
        app = open_app("regions", patients())
    source = app.context().source
    assert [run.trained_on for run in app.library.runs(source.id)] == ["other features"]
    app.settle()
    assert [run.trained_on for run in app.library.runs(source.id)] == [fingerprint(source.data)]


def test_choosing_a_data_set_keeps_the_method_if_it_has_a_run(open_app):
    app = open_app("regions", patients(), C=10)
    name = app.go("concepts").address["data"]
    assert [run.method for run in app.library.runs(app.context().source.id)] == ["m3i", "milmpc"]
    app.visit("regions?data=standard").set("selectbox", "Data set", name)
    assert (app.address["method"], app.address["C"]) == ("m3i", "10")
