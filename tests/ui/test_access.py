"""Every route to the owner's data, against everyone who may try it."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import streamlit as st
from starlette.applications import Starlette
from starlette.testclient import TestClient

from milcore import DataError
from milcore.data.media.slide_files import SlideFile
from milcore.data.media.tiles import TilePictures, slide_tiles
from milcore.library.user_libraries import UserLibraries
from milcore.library.visitor import Visitor
from milcore.ui import access, routes
from milcore.ui.page_address import PageAddress
from tests.evaluation.bags import dataset
from tests.library.examples import cohort
from tests.planted import planted
from tests.pyramids import write_slide
from tests.ui.app import App

pytest.importorskip("openslide", reason="whole slides need the slides extra")

GUEST, STRANGER = "a" * 32, "b" * 32
SERVER = Starlette(routes=routes.ROUTES)


@pytest.fixture(params=[False, True], ids=["this machine", "hosted"])
def libraries(request, tmp_path):
    libraries = UserLibraries(tmp_path / "home", hosted=request.param)
    yield libraries
    libraries.close()


def on_slides(folder):
    """Twenty-four bags of tiles with two outcomes, all on one slide."""
    path = write_slide(folder / "a.tif", (1301, 600), (0, 0, 1301, 600), (1024, 512, 1301, 600))
    slide, data = SlideFile.at(path, "a"), dataset(*planted(n_bags=24))
    corners = [64 * np.column_stack(np.divmod(np.arange(n), 4)) for n in data.sizes]
    pictures = replace(TilePictures.from_coords(corners), slides=[tuple(slide)] * len(data))
    outcomes = {
        "status": dict(zip(data.bag_ids, map(str, data.y), strict=True)),
        "grade": {bag: "xy"[i // 2 % 2] for i, bag in enumerate(data.bag_ids)},
    }
    return replace(data, pictures=pictures, outcomes=outcomes, outcome="status", name="cohort")


def open_everything(visitor, address, monkeypatch):
    """Visit the pages in tabs that stay open, and give a try of each route that they offered."""
    made = {}
    monkeypatch.setattr(
        st, "download_button", lambda label, make, *_, **__: made.update({label: make})
    )
    model = App(visitor, address.to("model", tab="export"))
    downloads = [made["Save the model"], made["Predictions"]]
    inspect, overview = App(visitor, address.to("inspect")), App(visitor, address)
    concepts = App(visitor, address.to("concepts"))
    sessions = inspect.session, concepts.session, overview.session
    grants = {grant.route: grant for each in sessions for grant in each.grants.values()}
    preview = grants[routes.PREVIEW]
    urls = {
        "slide": f"{grants[routes.SLIDE].url}/0/0_0.jpg",
        "thumbnail": f"{grants[routes.THUMBNAIL].url}/0",
        "preview": f"{preview.url}/{next(iter(preview.content))}",
    }
    tabs = model, inspect, overview, concepts
    return SimpleNamespace(urls=urls, downloads=downloads, tabs=tabs, address=address)


def reached(opened, sender):
    """The names of the routes that give `sender` anything."""
    libraries = sender.libraries
    cookies = {access.GUEST_COOKIE: sender.guest}
    client = TestClient(
        SERVER, cookies=cookies if sender.guest else {access.owner_cookie(libraries): libraries.key}
    )
    found = {name for name, url in opened.urls.items() if client.get(url).status_code != 403}
    if App(sender, opened.address.to("data")).metric:
        found.add("page")
    if "not here" not in App(sender, f"model?data=standard&new={opened.address['data']}").text:
        found.add("prediction")
    if sender == opened.tabs[0].session.visitor:
        for make in opened.downloads:
            try:
                found.add(make() and "download")
            except DataError as error:
                assert "no longer shared" in str(error)
    return found


OVER_HTTP = {"slide", "thumbnail", "preview", "page", "prediction"}


@pytest.mark.slow
@pytest.mark.parametrize("derived", [False, True], ids=["shared", "derived"])
def test_every_route_against_every_visitor(libraries, tmp_path, monkeypatch, derived):
    owner, guest, stranger = (Visitor(libraries, secret) for secret in (None, GUEST, STRANGER))
    id = owner.library.add(on_slides(tmp_path)).id
    address = PageAddress("overview", {"data": id})
    if not derived:
        private = open_everything(owner, address, monkeypatch)
        assert reached(private, owner) == OVER_HTTP | {"download"}
        assert reached(private, stranger) == set()
    owner.library.share(id, True)
    if derived:
        made = App(guest, address.to("data")).press("Use this outcome")
        address = PageAddress("overview", {"data": made.context().source.id})
    lent = open_everything(guest, address, monkeypatch)
    assert reached(lent, guest) == OVER_HTTP | {"download"}
    assert reached(lent, stranger) == (set() if derived else OVER_HTTP)
    owner.library.share(id, False)
    assert reached(lent, guest) == reached(lent, stranger) == set()
    assert [source.kind for source in guest.sources() if source.entry] == []
    owner.delete(id)
    assert guest.library.entries() == [] and guest.library.runs(id) == []


def test_what_is_derived_from_derived_data_goes_too(libraries):
    owner, guest = Visitor(libraries), Visitor(libraries, GUEST)
    id = owner.library.add(cohort()).id
    owner.library.share(id, True)
    first = guest.derive(guest.source(id), cohort().subset(range(8)), "first")
    guest.derive(guest.source(first.id), cohort().subset(range(6)), "second")
    third = guest.derive(guest.source(id), cohort(), "third")
    guest.library.with_outcome(third.id, "grade")
    own = guest.library.add(cohort(), "own upload")
    owner.library.share(id, False)
    assert [source.id for source in guest.sources() if source.entry] == [own.id]


def test_a_copy_from_an_earlier_release_does_not_reach_the_owners_slides(libraries, tmp_path):
    guest = Visitor(libraries, GUEST)
    id = guest.library.add(on_slides(tmp_path)).id
    assert slide_tiles(guest.source(id).data.pictures, 0).slide is None
    libraries.data_dir = tmp_path
    assert slide_tiles(guest.source(id).data.pictures, 0).slide.at_hand


@pytest.mark.parametrize("libraries", [False], indirect=True)
def test_data_shared_for_a_run_is_private_again_without_it(open_app):
    app = open_app("regions", dataset(*planted())).set("select_slider", "C", "10")
    library, id = app.library, app.context().source.id
    first, second = (run.key for run in library.runs(id))
    app.go("data", tab="library")
    for on in (True, False):
        app.settle(app.toggle[-1].set_value(on))
        assert library.entry(id).shared == on
    for key in (first, second):
        library.share_run(id, key, True)
    library.share_run(id, first, False)
    assert library.entry(id).shared
    library.delete_run(id, second)
    assert not library.entry(id).shared
    library.share(id, True)
    library.share_run(id, first, True)
    library.share_run(id, first, False)
    assert library.entry(id).shared  # it was shared for its own sake


@pytest.mark.parametrize("libraries", [False], indirect=True)
def test_a_guest_compares_only_with_a_run_that_is_shared(open_app, libraries):
    owner = open_app("regions", dataset(*planted()), C=7).set("select_slider", "C", "10")
    id, key = owner.context().source.id, owner.address["before"]
    owner.library.share(id, True)
    for shared in (False, True, False):
        owner.library.share_run(id, key, shared)
        guest = App(Visitor(libraries, GUEST), owner.address.but(pinned=1))
        assert bool(re.search(r"C\b.* 7 → 10", guest.text)) == shared
        assert ("pinned run is not here" in guest.text) != shared
