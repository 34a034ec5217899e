"""Every kind of data follows the one contract by which bags and instances are drawn."""

import re
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

from milcore import Dataset
from milcore.data.media.tiles import TilePictures
from milcore.export.raster import to_image
from milcore.models.quantities import EVIDENCE
from milcore.viz.faces import BagMap, Look, face_of
from milcore.viz.faces.contract import WARM
from milcore.viz.faces.profile import UNUSUAL_COLOUR, Band
from milcore.viz.scale import Scale

SCALE = Scale(EVIDENCE, -1, 1)
ODD = '"><img src=x onerror=alert(1)> & <b>'


def table(n=9, p=5, names=None, **more):
    bags = list(np.random.default_rng(0).normal(size=(12, n, p)))
    ids, names = [f"{ODD}{i}" for i in range(12)], names or [f"{ODD}{f}" for f in range(p)]
    more["instance_names"] = [[f"{ODD}{j}" for j in range(n)]] * 12
    return Dataset(bags, np.arange(12) % 2, ids, ["0", "1"], names, **more)


def timed(n=9, p=5, names=None):
    return table(n, p, names, times=[np.arange(n) * 0.8] * 12)


def tiles(n=9):
    corners = [np.column_stack([np.arange(n) % 50, np.arange(n) // 50]) * 256] * 12
    return table(n, pictures=TilePictures.from_coords(corners))


KINDS = {
    "rows": table,
    "one feature": lambda n: table(n, 1),
    "many features": lambda n: table(n, 700 if n < 100 else 70),
    "plane": lambda n: table(n, 2),
    "lanes": timed,
    "one time": lambda n: table(n, times=[np.zeros(n)] * 12),
    "spectra": lambda n: timed(n, 20, [f"{400 + 2 * f} nm" for f in range(20)]),
    "recording": lambda n: timed(n, 20, [f"mV at {f / 20 - 0.5:+.2f} s" for f in range(20)]),
    "text": lambda n: table(n, texts=[[f"{ODD} Sentence {j}." for j in range(n)]] * 12),
    "tiles": tiles,
}


def parsed(drawing):
    return BeautifulSoup(drawing.html, "html.parser")


def instances(drawing):
    return [int(tag["data-instance"]) for tag in parsed(drawing).select("[data-instance]")]


@pytest.mark.slow
@pytest.mark.parametrize("n", [1, 9, 2000])
@pytest.mark.parametrize("kind", KINDS)
def test_every_drawing_is_inert_small_and_reaches_the_leading_instance(kind, n):
    face, values, top = face_of(KINDS[kind](n)), np.zeros(n), n * 2 // 3
    values[0], values[top] = np.nan, 1
    for size in ("small", "large"):
        mapped = face.bag(0, BagMap(values, SCALE, 0), Look(size=size))
        marked = face.bag(
            0, BagMap(values, SCALE, 0), Look(size=size, chosen=n - 1, off=frozenset({0}))
        )
        for drawing in (mapped, marked, face.bag(0), face.instance(0, top, size)):
            assert not parsed(drawing).select("[onerror], b, script")
            assert len(drawing.html) < 400_000
            assert not re.search(r'[" M]nan[" ]', drawing.html)
        assert marked.html != mapped.html
        assert face.is_picture or (top in instances(mapped) and n - 1 in instances(marked))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["rows", "plane", "lanes", "recording"])
def test_half_precision_is_drawn_as_its_values_are(kind):
    data = KINDS[kind](9)
    bags = [(bag**3 * 500).astype(np.float16) for bag in data.bags]
    half, full = (face_of(replace(data, bags=b)) for b in (bags, [x.astype(float) for x in bags]))
    assert half.bag(0) == full.bag(0)
    assert all(half.instance(0, j, "large") == full.instance(0, j, "large") for j in range(9))


def test_a_click_on_a_picture_finds_its_tile():
    face = face_of(tiles())
    assert [face.instance_at(0, (j + 0.5) / 9, 0.5) for j in range(9)] == list(range(9))
    assert face.instance_at(0, 1.0, 0.5) is None


def test_text_is_literal_in_reading_order_and_only_the_witness_is_highlighted():
    data = KINDS["text"](9)
    drawing = face_of(data).bag(0, BagMap(np.eye(9)[6], SCALE, 0), Look(size="large"))
    assert parsed(drawing).text == " ".join(data.texts[0])
    clear = [f"{WARM}00" in span["style"] for span in parsed(drawing).select("span")]
    assert clear == [j != 6 for j in range(9)]


def test_long_text_keeps_its_leading_sentences_in_order_and_marks_the_gaps():
    values = np.full(500, -1.0)
    values[[400, 30]] = 1, 0.5
    face = face_of(KINDS["text"](5000))
    values = np.append(values, np.full(4500, -2.0))
    large = instances(face.bag(0, BagMap(values, SCALE, 0), Look(size="large")))
    assert large == sorted(large) and {30, 400} <= set(large) and len(large) < 5000
    drawing = face.bag(0, BagMap(values, SCALE, 0))
    shown = instances(drawing)
    assert shown == list(range(397, 404))  # the leader, between its neighbours
    assert parsed(drawing).text.count("[…]") == 2


def test_the_band_holds_nine_in_ten_and_the_odd_feature_is_named():
    data = table(200, names=list("abcde"))
    data.bags[3][7, 4] = 40
    face, rows = face_of(data), np.concatenate(data.bags)
    inside = (face.band.low <= rows) & (rows <= face.band.high)
    assert inside.mean(axis=0) == pytest.approx(0.9, abs=0.005)
    assert face.describe(3, 7).startswith("Least ordinary: e is 40,")
    data.bags[3][8] = 0
    assert UNUSUAL_COLOUR in face.instance(3, 7).html
    assert UNUSUAL_COLOUR not in face.instance(3, 8).html


@pytest.mark.parametrize(
    ("name", "smooth", "is_trace"),
    [
        (lambda f: f"{4000 - 2.5 * f} cm-1", False, True),
        (lambda f: f"f{f}", True, True),
        (lambda f: f"f{f}", False, False),
        (lambda f: "abcdefghijkl"[f], True, False),
    ],
)
def test_which_rows_are_traces(name, smooth, is_trace):
    data = table(p=12, names=[name(f) for f in range(12)])
    if smooth:
        data = replace(data, bags=[bag.cumsum(axis=1) for bag in data.bags])
    assert Band.of(data).is_trace == is_trace


def test_overlapping_windows_are_joined_into_their_recording():
    offsets, times = np.arange(-20, 8) / 20, np.array([1, 1.8, 2.3, 3.4, 4.2])
    names = [f"{1000 * offset:.0f} ms" for offset in offsets]
    data = replace(timed(5, 28, names), bags=[times[:, None] + offsets] * 12, times=[times] * 12)
    paths = [path["d"] for path in parsed(face_of(data).bag(0)).select("path")]
    x, y = np.array(paths[0][1:].split(), dtype=float).reshape(-1, 2).T
    assert (np.diff(x) >= 0).all() and np.diff(x).max() < 0.03 * np.ptp(x)
    assert np.corrcoef(x, y)[0, 1] < -0.9999  # the recording was a ramp


def test_an_early_instance_is_called_early():
    data = timed()
    data.times = [np.array([0, 0.8, 1.6, 2.1, 2.9, 3.7, 4.5, 5.3, 6.1]), *data.times[1:]]
    said = [face_of(data).describe(0, j) for j in range(9)]
    assert said[3].startswith("It comes early: 0.5 after the one before, where 0.8 is usual.")
    assert sum("It comes" in each for each in said) == 1


def test_instances_stand_at_their_times():
    data = table(4, times=[np.array([0.0, 1, 2, 10])] * 12)
    targets = parsed(face_of(data).bag(0)).select("[data-instance]")
    left = {int(tag["data-instance"]): float(tag["x"]) for tag in targets}
    assert (left[3] - left[1]) / (left[2] - left[1]) == pytest.approx(8.5, abs=0.01)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "tiles"])
def test_a_png_shows_the_highlight_and_known_instances_are_starred(kind):
    face = face_of(KINDS[kind](9))
    warm = []
    for values in (np.zeros(9), np.eye(9)[4]):
        pixels = np.asarray(to_image(face.bag(0, BagMap(values, SCALE, 0)), 300), dtype=int)
        warm.append(
            ((pixels[..., 0] - pixels[..., 2] > 30) & (pixels[..., 1] > pixels[..., 2])).sum()
        )
    assert warm[0] == 0 and warm[1] > 30
    assert to_image(face.instance(0, 4, "large"), 300).width == 300
    face.data.instance_truth = [np.eye(9)[:, 1:3]] * 12
    starred = face.bag(0, BagMap(values, SCALE, 0), Look(size="large", masks=True))
    assert "★" in starred.html and "★" not in face.bag(0).html


@pytest.mark.parametrize("make", [KINDS["text"], table])
def test_compared_drawings_show_the_instance_that_changed_most(make):
    data, (before, after) = make(500), np.zeros((2, 500))
    before[[10, 300]], after[[90, 300]] = (1, 0.8), (1, -0.9)
    look = Look().led_by(after - before)
    for values in (before, after):
        assert 300 in instances(face_of(data).bag(0, BagMap(values, SCALE, 0), look))
    assert 300 not in instances(face_of(data).bag(0, BagMap(after, SCALE, 0)))
