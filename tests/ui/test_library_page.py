"""Adding, renaming, sharing and deleting, and who sees what."""

import numpy as np
import pytest

from milcore.data.media.slide_files import SlideFile, close_slides
from milcore.data.media.tiles import TilePictures, slide_tiles
from milcore.library.jobs.queue import QUEUE
from milcore.library.tasks import fit
from tests.evaluation.bags import dataset
from tests.library.file_events import held_files
from tests.planted import planted
from tests.pyramids import write_slide


def table(extra=lambda i: "", header=""):
    rows = [
        f"b{i // 2},{'ab'[i // 2 % 2]},{np.sin(i) + 3 * (i // 2 % 2):.3f}{extra(i // 2)}"
        for i in range(48)
    ]
    return "\n".join([f"bag,label,size{header}", *rows]).encode()


def add(app, name, content):
    return app.go("data", tab="upload").upload("A table", name, content).press("Load")


def forget_results():
    QUEUE._ended.clear()


@pytest.mark.slow
def test_loading_replaces_nothing_and_empties_the_uploader(open_app):
    app = add(open_app("data", "standard"), "cells.csv", table())
    assert app.address["data"] == "cells.csv" and "Your own data" in app.text
    assert not app.go("data").find("file_uploader", "A table").value
    add(app, "cells.csv", table().replace(b"b0,", b"c0,"))
    assert len({entry.name for entry in app.library.entries()}) == 2
    assert sum("Yours" in option for option in app.find("selectbox", "Data set").options) == 2


@pytest.mark.slow
def test_a_left_out_copy_of_the_label_can_be_put_back(open_app):
    app = add(open_app("data", "standard"), "cells.csv", table(lambda i: f",{i % 2}", ",flag"))
    assert app.context().data.feature_names == ["size"]
    assert app.go("data").press("Put flag back").context().data.feature_names == ["size", "flag"]


def test_renaming_keeps_links_and_runs(open_app, monkeypatch):
    app = open_app("regions", dataset(*planted()), "milmpc", positive=1)
    before, old = app.run, app.address
    monkeypatch.setattr(fit, "train_run", None)
    app.go("data", tab="library")
    for label, text in (("Name", "cells"), ("Class 0", "well"), ("Class 1", "ill")):
        next(box for box in app.text_input if box.label == label and "name " in box.key).set_value(
            text
        )
    after = app.press("Rename").go("regions").run
    assert (app.address["data"], after.data.class_names) == ("cells", ["ill", "well"])
    assert after.model.positive_class == "ill" and np.allclose(after.scores, before.scores[:, ::-1])
    assert app.visit(old.to("data")).address["data"] == "cells"


def test_a_deleted_data_set_is_gone_and_its_link_says_so(open_app):
    app = open_app("regions", dataset(*planted()))
    old = app.address
    app.go("data", tab="library").press("Delete for good")
    assert not app.library.entries() and "no data set of yours" in app.text
    assert "There is no data set named" in app.visit(old).text and not app.select_slider


def test_a_damaged_entry_leaves_the_rest_open_and_can_be_deleted(open_app):
    app = open_app("data", dataset(*planted(1)))
    sound, broken = app.address, app.library.add(dataset(*planted(2)), "broken")
    (app.library.folder / "data" / broken.id / "bags.bin").write_bytes(b"")
    assert "is damaged" in app.visit("regions?data=broken").text
    app.go("data", tab="library").settle(app.button(key=f"delete {broken.id}").click())
    assert len(app.library.entries()) == 1 and not app.visit(sound.to("regions")).error


@pytest.mark.parametrize("keeper", [None, "one guest"])
def test_nobody_else_can_list_or_open_a_data_set(open_app, keeper):
    app = open_app("regions", dataset(*planted()), guest=keeper)
    source, key = app.context().source, app.library.runs(app.context().source.id)[0].key
    for other in {None, "another guest"} - {keeper}:
        for name in (source.name, source.id):
            stranger = open_app("regions", name, guest=other, run=key)
            assert "There is no data set named" in stranger.text and not stranger.select_slider
            assert not [o for o in stranger.find("selectbox", "Data set").options if ":" in o]
        assert (
            "new bags are not here"
            in open_app("model", "standard", guest=other, new=source.id).text
        )


def test_a_shared_run_is_computed_once_and_can_be_taken_back(open_app, monkeypatch):
    owner = open_app("regions", dataset(*planted()), C=30).go("data", tab="library")
    source = owner.context().source
    owner.settle(owner.toggle[-1].set_value(True))
    link = owner.code[-1].value.lstrip("/")
    forget_results()
    monkeypatch.setattr(fit, "train_run", None)
    monkeypatch.setattr(fit.Fit, "automatic", 0)
    guest = open_app("data", "standard", guest="a student").visit(link)
    assert (
        "is right on" in guest.text
        and guest.address["C"] == "30"
        and "Shared by the owner" in guest.text
    )
    assert not guest.library.folder.exists()  # looking takes no space
    assert not guest.go("data", tab="library").toggle
    owner.library.share(source.id, False)
    assert "There is no data set named" in guest.visit(link).text


def test_what_lies_under_the_data_folder_is_offered_and_read_once(open_app, libraries, tmp_path):
    libraries.data_dir = tmp_path / "course"
    libraries.data_dir.mkdir()
    (libraries.data_dir / "cells.csv").write_bytes(table())
    app = open_app("data", "standard", guest="a student")
    assert app.set("selectbox", "Data set", "data-dir/cells.csv").metric[0].value == "24"
    open_app("regions", "data-dir/cells.csv", guest="another")
    (first,) = libraries.offered.entries()
    (libraries.data_dir / "cells.csv").write_bytes(table().replace(b"b0,", b"b2,"))
    assert app.settle().metric[0].value == "23" and first.id not in {
        e.id for e in libraries.offered.entries()
    }
    assert "There is no data set named" in app.visit("data?data=data-dir/../home").text


@pytest.mark.slow
@pytest.mark.parametrize("page", ["overview", "regions", "concepts", "inspect", "model"])
def test_deleting_frees_the_files_that_pages_have_opened(open_app, page):
    app = open_app(page, dataset(*planted()))
    assert held_files(app.library.folder)
    app.go("data", tab="library").press("Delete for good")
    assert not held_files(app.library.folder)


def test_moved_slides_are_named_and_found_again_and_others_attached(open_app, tmp_path):
    pytest.importorskip("openslide", reason="whole slides need the slides extra")
    data, folder = dataset(*planted(n_bags=4)), tmp_path / "slides"
    folder.mkdir()
    paths = [folder / f"{bag}.1f.tif" for bag in data.bag_ids[:3]]
    for path, side in zip(paths, (1301, 1301, 100), strict=True):
        write_slide(path, (side, side), (0, 0, side, side), (0, 0, 50, 50))
    corners = [512 * np.column_stack(np.divmod(np.arange(n), 3)) // 2 for n in data.sizes]
    data.pictures = TilePictures.from_coords(corners)
    data.pictures.slides = [tuple(SlideFile.at(paths[0], "a")), None, None, None]
    app = open_app("data", data)
    close_slides()
    moved = folder.rename(tmp_path / "moved")
    assert "1 slide cannot be opened" in app.settle().text
    for typed, words in (("nowhere", "no folder nowhere"), (moved, "Found 2 slides")):
        app.find("text_input", "The slides' folder").set_value(str(typed))
        assert words in app.press("Find the slides").text
    found = [slide_tiles(app.context().data.pictures, i).slide for i in range(4)]
    assert [bool(slide and slide.at_hand) for slide in found] == [True, True, False, False]
    assert "cannot be opened" not in app.text and f"For {data.bag_ids[2]}," in app.text
    app.library.share(app.context().source.id, True)
    guest = open_app("data", app.address["data"], guest="a guest")
    assert "Find the slides" not in [button.label for button in guest.button]
