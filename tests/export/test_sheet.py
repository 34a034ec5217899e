import io

import numpy as np
import pytest
from PIL import Image

from milcore import M3I, DataError, load_sample
from milcore.evaluation.holdout import holdout
from milcore.evaluation.run import train_run
from milcore.export import fonts
from milcore.export.sheet import (
    SLIDE,
    SheetPanel,
    bag_png,
    before_after_png,
    chart_png,
    gallery_png,
    sheet_png,
)
from tests.runs import run_of

RED = Image.new("RGB", (300, 200), "red")


def opened(content):
    sheet = Image.open(io.BytesIO(content))
    pixels = np.array(sheet)
    border = pixels.copy()
    border[30:-30, 30:-30] = 255
    assert (border == 255).all(), "something reaches into the margin"
    return sheet, pixels


@pytest.fixture(scope="module")
def runs():
    data = load_sample("flowers").subset(range(0, 239, 6))
    return [train_run(data, M3I(C=C), *holdout(data)) for C in (30, 1000)]


@pytest.mark.slow
def test_a_gallery_names_its_data_class_settings_and_photographers(runs):
    run = runs[0]
    roses = [(i, 2) for i in np.flatnonzero(run.truth[:, 2])[:3]]
    sheet, _ = opened(gallery_png(run, "likeness", roses))
    assert sheet.size == SLIDE
    assert sheet.text["Title"] == f"{run.quantity('likeness').question} Likeness for rose"
    assert all(part in sheet.text["Description"] for part in ("flowers", "DINOv2", "C=30"))
    assert all(run.data.pictures.credit(i) in sheet.text["Copyright"] for i, _ in roses)


def test_one_bag_is_shown_beside_each_map_that_it_has(runs):
    run = runs[0]
    trained, held_out = (opened(bag_png(run, i, 0))[0] for i in (run.train[0], run.test[0]))
    assert trained.text["Title"].startswith("daisy") and trained.size == held_out.size == SLIDE
    assert held_out.text["Copyright"] == run.data.pictures.credit(run.test[0])


def test_before_and_after_names_both_runs_and_shows_what_differs(runs):
    shown = [(i, runs[0].truth[i].argmax()) for i in runs[0].train[:2]]
    sheet, changed = opened(before_after_png(*runs, "significance", shown))
    _, before, after = sheet.text["Description"].splitlines()
    assert "C=30" in before and "C=1000" in after
    _, same = opened(before_after_png(runs[0], runs[0], "significance", shown))
    pictures = np.s_[180:900]
    assert (changed[pictures] != same[pictures]).any(axis=2).mean() > 0.03


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2, 7, 12, 60])
def test_every_picture_is_shown_whole_and_undistorted(count):
    from scipy.ndimage import find_objects, label

    _, pixels = opened(sheet_png([SheetPanel(RED, "a caption")] * count, "Title"))
    boxes = find_objects(label((pixels == [255, 0, 0]).all(axis=2))[0])
    shapes = [(x.stop - x.start) / (y.stop - y.start) for y, x in boxes]
    assert shapes == pytest.approx([1.5] * count, abs=0.02)


def test_a_table_is_compared_on_one_scale_and_under_each_runs_settings():
    before = run_of("table")
    after = train_run(before.data, M3I(C=3000, margin=0.6), before.train, before.test)
    shown = [(i, before.truth[i].argmax()) for i in before.train[:3]]
    sheet, _ = opened(before_after_png(before, after, "significance", shown))
    _, old, new = sheet.text["Description"].splitlines()
    assert "C=100," in old and "C=3000," in new


def test_a_dark_chart_gets_a_dark_sheet_with_light_text():
    sheet = Image.open(io.BytesIO(chart_png(Image.new("RGB", (1832, 850), "#12151C"), "Title", [])))
    assert sheet.size == SLIDE and sheet.getpixel((0, 0)) == (0x12, 0x15, 0x1C)
    assert np.array(sheet)[:120].max() > 220


@pytest.mark.slow
def test_long_and_odd_text_makes_the_sheet_taller_and_is_never_cut():
    odd = "W" * 150 + " 山と川 שלום <b>$x$</b> \udc80\x00"
    sheet, _ = opened(sheet_png([SheetPanel(RED, odd, odd)] * 12, odd * 4, [odd]))
    assert sheet.width == SLIDE[0] and sheet.height > SLIDE[1]
    lines = fonts.wrap_text(odd, 20, 200)
    assert "".join(lines).replace(" ", "") == odd.replace(" ", "")
    assert max(fonts.width(line, 20) for line in lines) <= 200


def test_each_character_takes_a_font_that_has_it(monkeypatch):
    installed = fonts._files()[0]
    if not installed or not fonts._has(installed, "Ж"):
        pytest.skip("this machine has no font with Cyrillic")
    monkeypatch.setattr(fonts, "_files", lambda: [None, installed])
    fonts._file_for.cache_clear()
    ((font, text),) = fonts._runs("a Ж", 20)
    fonts._file_for.cache_clear()
    assert (font.path, text) == (installed, "a Ж")
    assert not fonts._has(None, "Ж")


def test_a_sheet_needs_some_pictures_and_not_too_many():
    for count in (0, 61):
        with pytest.raises(DataError, match="1 to 60"):
            gallery_png(run_of("pictures"), "evidence", [(0, 0)] * count)
