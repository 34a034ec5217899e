"""Who gets a slide and a download from a real server, before and after it is shared."""

from functools import partial

import numpy as np
import pytest

from milcore import load_dataset
from milcore.library.store import Library
from tests.driving import settle, wait_for_query
from tests.pyramids import write_slide

pytest.importorskip("openslide", reason="whole slides need the slides extra")


@pytest.fixture
def share(server, tmp_path):
    """A function that shares or unshares a cohort of slides in the owner's library."""
    corners = np.argwhere(np.ones((5, 4))) * 256
    for i in range(10):
        path = tmp_path / "cohort" / ("normal", "tumour")[i % 2] / f"s{i}.tif"
        write_slide(path, (1280, 1024), (0, 0, 1280, 1024), (512, 256, 768, 512), levels=(1, 4))
        features = np.random.default_rng(i).normal(size=(20, 4))
        features[9] += 9 * (i % 2)
        np.savez(path.with_suffix(".npz"), features=features, coords=corners)
    library = Library(server.home)
    return partial(library.share, library.add(load_dataset(tmp_path / "cohort"), "lung").id)


def open_slide(page, address):
    """Go to a slide on Inspect, and return the server's answer for a piece of its tissue."""
    with page.expect_response(lambda response: "/slide/" in response.url) as piece:
        page.goto(address)
    return piece.value


def test_the_owner_sees_a_slide_and_a_guests_open_tab_only_while_it_is_shared(
    new_page, server, share
):
    address = f"{server.url}/inspect?data=lung&bag=s1"
    owner = new_page(server.link.replace("/?", "/learn?"))
    assert open_slide(owner, address).ok
    settle(owner)
    frame = owner.locator("canvas").bounding_box()
    owner.locator("canvas").click(position={"x": frame["width"] / 2, "y": frame["height"] / 2 + 9})
    wait_for_query(owner, instance="10")

    zooming = new_page(address)
    zooming.get_by_text("no data set named lung").wait_for()
    assert not zooming.locator("canvas").count()

    share(True)
    piece = open_slide(zooming, address)
    assert zooming.request.get(piece.url).ok
    saving = new_page(f"{server.url}/model?data=lung&tab=files", beside=zooming)
    save = saving.get_by_role("button", name="Save the model")
    with saving.expect_download():
        save.click()

    share(False)
    assert zooming.request.get(piece.url).status == 403
    save.click()
    saving.get_by_text("Failed to generate file").wait_for()
    saving.reload()
    saving.get_by_text("no data set named lung").wait_for()
