from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from starlette.applications import Starlette
from starlette.testclient import TestClient

from milcore import load_sample
from milcore.data.media.slide_files import SlideFile
from milcore.library.visitor import Visitor
from milcore.ui import routes
from milcore.ui.session import BrowserSession
from tests.pyramids import LESION, write_slide

pytest.importorskip("openslide", reason="whole slides need the slides extra")

get = TestClient(Starlette(routes=routes.ROUTES)).get


@pytest.fixture
def tab(libraries):
    return BrowserSession(Visitor(libraries), "one")


@pytest.fixture
def slide(tmp_path):
    path = write_slide(tmp_path / "a.tif", (1301, 600), (0, 0, 1301, 600), (1024, 512, 1301, 600))
    return SlideFile.at(path, "a")


def test_a_token_leads_to_the_pieces_of_its_slide(slide, tab):
    source = tab.grant(routes.SLIDE, slide, slide)
    corner = Image.open(BytesIO(get(f"{source}/0/2_1.jpg").content))
    assert corner.size == (277, 88) and np.abs(np.asarray(corner, int) - LESION).max() <= 2
    assert Image.open(BytesIO(get(f"{source}/2/0_0.jpg").content)).size == (326, 150)
    for beyond in ("0/3_0", "0/0_2", "3/0_0", f"{10**30}/0_0", f"0/{10**30}_0", "0/-1_0"):
        assert get(f"{source}/{beyond}.jpg").status_code == 404


def test_nothing_else_does(slide, tab):
    url, other = tab.grant(routes.SLIDE, slide, slide), slide._replace(path="another")
    assert tab.grant(routes.SLIDE, slide, slide) == url != tab.grant(routes.SLIDE, other, other)
    assert BrowserSession(tab.visitor, "two").grant(routes.SLIDE, slide, slide) != url
    for guess in ("/slide/a.tif", url[:-1]):
        assert get(f"{guess}/0/0_0.jpg").status_code == 403
    assert get(f"{url.replace('/slide', '/thumbnail')}/0").status_code == 403
    tab.finish()
    assert get(f"{url}/0/0_0.jpg").status_code == 200
    tab.turn += 1  # a page without the slide
    tab.finish()
    assert get(f"{url}/0/0_0.jpg").status_code == 403


def test_thumbnails_are_those_of_the_datas_bags_and_instances(tab):
    data = load_sample("digits").subset(range(2))
    url, size = tab.grant(routes.THUMBNAIL, data), len(data.bags[1])
    found = [get(f"{url}/{end}").status_code for end in ("1", f"1/{size - 1}", "2", f"1/{size}")]
    assert found == [200, 200, 404, 404]
    assert get(f"{url}/{10**30}").status_code == 404
