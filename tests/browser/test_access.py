"""Unsharing reaches a guest's open tab, on a real server."""

import numpy as np
import pytest

from milcore import load_dataset
from milcore.library.store import Library
from tests import driving
from tests.pyramids import write_slide

pytest.importorskip("openslide", reason="whole slides need the slides extra")


def test_an_open_tab_gets_no_tissue_and_no_download_after_unsharing(new_page, tmp_path):
    corners = np.argwhere(np.ones((5, 4))) * 256
    for i in range(10):
        path = tmp_path / "cohort" / ("normal", "tumour")[i % 2] / f"s{i}.tif"
        write_slide(path, (1280, 1024), (0, 0, 1280, 1024), (512, 256, 768, 512), levels=(1, 4))
        features = np.random.default_rng(i).normal(size=(20, 4))
        np.savez(path.with_suffix(".npz"), features=features, coords=corners)
    library = Library(tmp_path / "home")
    id = library.add(load_dataset(tmp_path / "cohort"), "lung").id
    library.share(id, True)
    flags = "--host", "127.0.0.1", "--home", library.folder
    with driving.serve(*flags, env={"MILCORE_WARM_UP": "0"}) as server:
        guest = new_page(f"{server.url}/model?data=lung&tab=files")
        save = guest.get_by_role("button", name="Save the model")
        with guest.expect_download():
            save.click()
        zooming = new_page(guest.url, beside=guest)
        with zooming.expect_response(lambda response: "/slide/" in response.url) as piece:
            zooming.goto(f"{server.url}/inspect?data=lung&bag=s1")
        assert zooming.request.get(piece.value.url).ok

        library.share(id, False)
        assert zooming.request.get(piece.value.url).status == 403
        guest.bring_to_front()
        save.click()
        guest.get_by_text("Failed to generate file").wait_for()
        guest.reload()
        guest.get_by_text("no data set named lung").wait_for()
