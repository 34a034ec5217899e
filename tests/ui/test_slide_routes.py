from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from starlette.applications import Starlette
from starlette.testclient import TestClient

from milcore.data.media.slide_files import SlideFile
from milcore.library.visitor import Visitor
from milcore.ui.access import Permit
from milcore.ui.slides import routes
from tests.pyramids import LESION, write_slide

pytest.importorskip("openslide", reason="whole slides need the slides extra")

get = TestClient(Starlette(routes=routes.ROUTES)).get


@pytest.fixture
def token_for(spaces):
    permit = Permit(Visitor(spaces), [])
    return lambda slide, earlier=None: routes.token_for(slide, permit, earlier)


@pytest.fixture
def slide(tmp_path):
    path = write_slide(tmp_path / "a.tif", (1301, 600), (0, 0, 1301, 600), (1024, 512, 1301, 600))
    return SlideFile.at(path, "a")


def test_a_token_leads_to_the_pieces_of_its_slide(slide, token_for):
    source = f"/slide/{token_for(slide)}"
    corner = Image.open(BytesIO(get(f"{source}/0/2_1.jpg").content))
    assert corner.size == (277, 88) and np.abs(np.asarray(corner, int) - LESION).max() <= 2
    assert Image.open(BytesIO(get(f"{source}/2/0_0.jpg").content)).size == (326, 150)
    for beyond in ("0/3_0", "0/0_2", "3/0_0", f"{10**30}/0_0", f"0/{10**30}_0", "0/-1_0"):
        assert get(f"{source}/{beyond}.jpg").status_code == 404


def test_nothing_else_does(slide, token_for):
    token = token_for(slide)
    assert token_for(slide, token) == token != token_for(slide)
    assert token_for(slide._replace(path="another"), token) != token
    assert token_for(slide, "chosen") != "chosen"
    for guess in ("a.tif", token[:-1], "chosen"):
        assert get(f"/slide/{guess}/0/0_0.jpg").status_code == 403
    routes._slides.expire(routes._slides.timer() + routes.LIFETIME + 1)
    assert get(f"/slide/{token}/0/0_0.jpg").status_code == 403
