"""The deep-zoom viewer, on a generated slide whose lesion is exactly one tile."""

import sys
from io import BytesIO

import h5py
import numpy as np
import pytest
from PIL import Image

from tests import driving
from tests.pyramids import LESION, TISSUE, write_slide

pytest.importorskip("openslide", reason="whole slides need the slides extra")
pytestmark = pytest.mark.slow

SIZE, SIDE = (9003, 7001), 70
CORNERS = np.argwhere(np.ones((100, 60))) * SIDE + (1013, 1507)
SPOT = 5_650
BOX = [*CORNERS[SPOT].tolist(), *(CORNERS[SPOT] + SIDE).tolist()]


@pytest.fixture(scope="module")
def viewer_server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for name, lesion in (("a", BOX), ("b", None)):
        write_slide(folder / f"{name}.tif", SIZE, (1013, 1507, 8013, 5707), lesion)
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file.update(features=np.eye(1, len(CORNERS), SPOT).T, coords=CORNERS)
    command = sys.executable, "-m", "tests.slide_page"
    with driving.serve(command=command, env={"COHORT": str(folder)}) as server:
        yield server


def pixels(page):
    """The canvas, once all its tissue has arrived."""
    page.evaluate("new Promise(requestAnimationFrame)")
    page.locator('.frame[aria-busy="false"]').wait_for()
    file = page.screenshot(clip=page.locator("canvas").bounding_box())
    return np.asarray(Image.open(BytesIO(file)).convert("RGB"), dtype=int)


def extent(mask):
    """Left, top, right and bottom, leaving out the buttons above and the ruler below."""
    mask[:32] = mask[-32:] = False
    y, x = np.nonzero(mask)
    return np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])


def dark(picture):
    return picture[..., 0] < (LESION[0] + TISSUE[0]) / 2


def test_the_map_lies_on_the_lesion_at_every_zoom(new_page, viewer_server):
    page = new_page(viewer_server.url)
    frame, toggle = page.locator("canvas").bounding_box(), page.get_by_text("Original")
    scale = frame["height"] / SIZE[1]
    margin = (frame["width"] - SIZE[0] * scale) / 2
    expected, widths = np.array(BOX) * scale + [margin, 0, margin, 0], []
    for _ in range(7):
        toggle.click()
        tissue = pixels(page)
        toggle.click()
        lesion = extent(dark(tissue))
        assert np.abs(extent((pixels(page) != tissue).any(axis=2)) - lesion).max() <= 1
        assert widths or np.abs(lesion - expected).max() <= 1
        widths.append(lesion[2] - lesion[0])
        x, y = frame["x"] + lesion[::2].mean(), frame["y"] + lesion[1::2].mean()
        page.mouse.move(x, y)
        page.mouse.wheel(0, -143)
        page.mouse.down()
        page.mouse.move(frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2 - 7)
        page.mouse.move(frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2)
        page.mouse.up()
    assert widths == sorted(set(widths)) and widths[-1] > 3 * SIDE


def test_a_click_chooses_the_tile_under_it(new_page, viewer_server):
    page = new_page(viewer_server.url)
    page.get_by_text("<b>A slide</b>").wait_for()
    page.get_by_role("button", name="Zoom to the chosen tile").click()
    page.get_by_text("Original").click()
    left, top, right, _ = extent(dark(pixels(page))).tolist()
    for x, box in ((left + 2, BOX), (right + 2, [BOX[2], BOX[1], BOX[2] + SIDE, BOX[3]])):
        page.locator("canvas").click(position={"x": x, "y": top + 2})
        page.get_by_text(f"Chose {box}").wait_for()
    page.get_by_text("Next slide").click()
    driving.settle(page)
    assert not page.get_by_text("Chose").count()
    assert not dark(pixels(page))[32:-32].any()
