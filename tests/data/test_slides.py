"""Features over their real slides, and slides that are tiled here."""

import json
import os
import pickle
from io import BytesIO
from zipfile import ZipFile

import h5py
import numpy as np
import pytest
import tifffile

from milcore import M3I, Cancelled, DataError, load_dataset, load_model
from milcore.data.files.sources import Upload
from milcore.data.images import dinov2
from milcore.data.marks import Mark
from milcore.data.media.slide_files import SlideFile
from milcore.data.media.tiles import close_up, slide_tiles
from milcore.evaluation.predicting import save_run
from milcore.evaluation.run import train_run
from milcore.export.geojson import geojson_zip, has_positions, slide_geojson
from milcore.storage.pictures import read_pictures, write_pictures
from milcore.viz.overlay import thumbnail
from tests.pyramids import GLASS, LESION, TISSUE, write_slide

openslide = pytest.importorskip("openslide", reason="whole slides need the slides extra")

SIZE, TISSUE_BOX, LESION_BOX = (3001, 2203), (512, 256, 2560, 1792), (2048, 1280, 2304, 1536)
CORNERS = np.array([(x, y) for y in range(256, 1792, 256) for x in range(512, 2560, 256)])
AT_LESION = CORNERS.tolist().index([2048, 1280])
FEATURES = np.random.default_rng(0).normal(size=(len(CORNERS), 4))


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    write_slide(folder / "s.1.0A-1B.tif", SIZE, TISSUE_BOX, LESION_BOX)
    write_slide(folder / "unscaled.tif", SIZE, TISSUE_BOX, microns=None)
    return folder


def h5(path, coords, features=FEATURES, **attributes):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(feats=features, coords=coords)
        file.attrs.update(attributes)


def slideflow(folder):
    np.save(folder / "s.1.npy", FEATURES)
    np.savez(folder / "s.1.index.npz", CORNERS + 128)
    (folder / "bags_config.json").write_text('{"tile_px": 299, "tile_um": 128}')


PIPELINES = {
    "level 0": lambda folder: h5(folder / "s.1.h5", CORNERS),
    "STAMP": lambda folder: h5(folder / "s.1.h5", CORNERS / 2, unit="um", tile_size_um=128.0),
    "STAMP 2.0": lambda folder: h5(folder / "s.1.h5", CORNERS / 2, unit="um", tile_size=128.0),
    "Slideflow": slideflow,
}


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_tiles_land_on_the_lesion_in_any_units(tmp_path, slides, pipeline):
    PIPELINES[pipeline](tmp_path)
    pictures = load_dataset(tmp_path, slides=slides).pictures
    assert slide_tiles(pictures, 0).boxes[AT_LESION].tolist() == list(LESION_BOX)
    assert (close_up(pictures, 0, AT_LESION, 256) == LESION).all()
    assert (close_up(pictures, 0, AT_LESION + 1, 100)[2:-2, 2:-2] == TISSUE).all()
    painted = np.argwhere(pictures.region_map(0) == AT_LESION)
    dark = np.argwhere(pictures.image(0)[..., 0] < 143)
    assert np.abs(painted[[0, -1]] - [dark.min(axis=0), dark.max(axis=0)]).max() <= 1


def test_crops_survive_dropping_storing_and_the_loss_of_the_slide(tmp_path):
    slide = write_slide(tmp_path / "cohort/a.tif", SIZE, TISSUE_BOX, LESION_BOX)
    h5(tmp_path / "cohort/a.h5", CORNERS, np.vstack([[np.nan] * 4, FEATURES[1:]]))
    write_pictures(load_dataset(slide.parent, missing="drop").pictures, tmp_path / "stored")
    pictures = pickle.loads(pickle.dumps(read_pictures(tmp_path / "stored").subset([0])))
    assert (close_up(pictures, 0, AT_LESION - 1, 64)[1:-1, 1:-1] == LESION).all()
    slide.unlink()
    assert close_up(pictures, 0, AT_LESION - 1, 64) is None
    assert np.abs(np.asarray(thumbnail(pictures, 0, AT_LESION - 1))[56, 56] - LESION).max() < 9


@pytest.mark.parametrize(
    ("name", "coords", "attributes", "reason"),
    [
        ("s.1", CORNERS * 2, {}, "outside"),
        ("s.1", CORNERS // 256, {}, "not in the slide's pixels"),
        ("s.1", CORNERS, {"level0_width": 6002}, "another size"),
        ("unscaled", CORNERS / 2, {"unit": "um"}, "microns"),
    ],
)
def test_tiles_that_do_not_fit_a_slide_are_not_drawn_on_it(
    tmp_path, slides, name, coords, attributes, reason
):
    h5(tmp_path / f"{name}.h5", coords, **attributes)
    data = load_dataset(tmp_path, slides=slides)
    assert close_up(data.pictures, 0, 0, 8) is None and data.pictures.thumbnails == [None]
    assert reason in " ".join(data.notes)


def test_stamp_1_coordinates_are_in_units_of_256_microns_to_224(tmp_path, slides):
    corners = np.array([(x, y) for y in (256, 768, 1280) for x in (1024, 1536, 2048)])
    h5(tmp_path / "s.1.h5", corners * 0.5 * 224 / 256, FEATURES[:9])
    boxes = slide_tiles(load_dataset(tmp_path, slides=slides).pictures, 0).boxes
    assert boxes[-1].tolist() == [2048, 1280, 2560, 1792]
    h5(tmp_path / "s.1.h5", corners * 0.5 * 224 / 256, FEATURES[:9], patch_size=224)
    boxes = slide_tiles(load_dataset(tmp_path, slides=slides).pictures, 0).boxes
    assert boxes[-1].tolist() == [896, 560, 1120, 784]


def test_a_slide_that_is_replaced_by_another_of_its_size_is_not_shown(tmp_path):
    path = write_slide(tmp_path / "a.tif", SIZE, TISSUE_BOX, LESION_BOX)
    slide, original, stamp = SlideFile.at(path, "it"), path.read_bytes(), path.stat().st_mtime_ns
    write_slide(path, SIZE, TISSUE_BOX, (1024, 1280, 1280, 1536))
    os.utime(path, ns=(stamp, stamp))
    assert "no longer the slide" in slide.fault
    with pytest.raises(DataError, match="no longer the slide"):
        slide.thumbnail(64)
    path.write_bytes(original)
    assert slide.at_hand and SlideFile(*slide[:6]).at_hand


@pytest.mark.parametrize(
    ("planar", "compression", "side", "unit"),
    [(False, "zlib", 0.25, "µm"), (True, "zlib", 250, "nm"), (False, "jpeg", 0.25, "µm")],
)
def test_an_ome_tiff_reads_like_the_same_slide_in_a_plain_pyramid(
    tmp_path, planar, compression, side, unit
):
    plain = write_slide(
        tmp_path / "plain.tif", (1500, 1100), (0, 0, 1024, 1024), (512, 0, 700, 300), 0.25, (1, 4)
    )
    with tifffile.TiffWriter(ome := tmp_path / "a.ome.tif", ome=True) as file:
        for level in (0, 1):
            pixels = tifffile.imread(plain, key=level)
            size = {"PhysicalSizeX": side, "PhysicalSizeXUnit": unit}
            file.write(
                np.moveaxis(pixels, 2, 0) if planar else pixels,
                photometric="rgb",
                planarconfig="separate" if planar else "contig",
                tile=(256, 256),
                compression=compression,
                **({"subfiletype": 1} if level else {"subifds": 1, "metadata": size}),
            )
    data, expected = (load_dataset(path, features="classic") for path in (ome, plain))
    assert len(data.coords[0]) == 4
    np.testing.assert_array_equal(data.coords, expected.coords)
    slide, same = (slide_tiles(each.pictures, 0).slide for each in (data, expected))
    for box, size in [((-40, 200, 1560, 1200), (200, 125)), ((500, 250, 800, 350), (300, 100))]:
        difference = np.asarray(slide.region(box, size), int) - same.region(box, size)
        assert np.abs(difference).mean() <= (compression == "jpeg")
    with slide._opened() as handle:
        assert handle.level_count == 2


def test_slides_that_cannot_serve_are_explained(tmp_path, slides):
    h5(tmp_path / "features/other.h5", CORNERS)
    with pytest.raises(DataError, match=r"No slide in slides.* the bags are other"):
        load_dataset(tmp_path / "features", slides=slides)
    (tmp_path / "other.svs").write_bytes(b"[not a TIFF]")
    with pytest.raises(DataError, match=r"other\.svs is damaged"):
        load_dataset(tmp_path)
    with pytest.raises(DataError, match="owner"):
        load_dataset(tmp_path, trusted=False)


def test_a_region_is_the_same_from_any_level_and_in_pieces(slides, monkeypatch):
    slide = SlideFile.at(slides / "s.1.0A-1B.tif", "it")
    box, size = (1900.5, 1100, 3180.5, 2380), (64, 64)
    full = openslide.OpenSlide(slide.path).read_region((1900, 1100), 0, (1100, 1100))
    literal = np.asarray(full.convert("RGB").reduce(20), dtype=int)
    monkeypatch.setattr("milcore.data.media.slide_files._PIECE", 30)
    region = np.asarray(slide.region(box, size), dtype=int)
    assert np.abs(region[:54, :54] - literal[:54, :54]).mean() < 1.5
    assert (region[50, 50] == GLASS).all() and (region[57:] == 255).all()


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for i in range(6):
        lesion = None if i % 2 else (256 * (1 + i // 2), 512, 256 * (2 + i // 2), 768)
        path = folder / ("normal" if i % 2 else "tumour") / f"s{i}.tif"
        write_slide(path, (1300, 1100), (256, 256, 1024, 768), lesion, levels=(1, 4), grain=9)
    write_slide(folder / "normal/glass.tif", (1300, 1100), (0, 0, 0, 0), levels=(1, 4))
    return folder


@pytest.fixture(scope="module")
def run(cohort):
    data = load_dataset(cohort, features="classic")
    return train_run(data.with_marks([Mark("s2", 0, "is not", "tumour")]), M3I())


@pytest.mark.slow
def test_a_folder_of_slides_is_tiled_over_its_tissue(run):
    data = run.data
    assert (data.bag_ids, data.class_names) == (
        ["s1", "s3", "s5", "s0", "s2", "s4"],
        ["normal", "tumour"],
    )
    assert data.coords[0].tolist() == [[x, y] for y in (256, 512) for x in (256, 512, 768)]
    assert "without tissue: glass" in " ".join(data.notes)
    assert data.recipe == {"features": "classic", "tile_microns": 128}


def test_geojson_puts_the_top_tile_on_the_lesion(run):
    top, mark = json.loads(slide_geojson(run, 4, 1, top=1))["features"]
    square = [[512, 512], [768, 512], [768, 768], [512, 768], [512, 512]]
    assert top["geometry"] == {"type": "Polygon", "coordinates": [square]}
    assert top["properties"]["objectType"] == "annotation"
    assert top["properties"]["measurements"]["Evidence"] == run.values("evidence", [4])[0][4, 1]
    assert mark["geometry"]["coordinates"][0][0] == [256, 256]
    assert mark["properties"]["classification"]["name"] == "Marked is not tumour"
    assert len(ZipFile(BytesIO(geojson_zip(run, 1))).namelist()) == 6


def test_microns_without_a_slide_give_no_geojson(tmp_path):
    PIPELINES["STAMP"](tmp_path)
    assert not has_positions(load_dataset(tmp_path))


def test_a_saved_model_names_no_slide(run, tmp_path):
    save_run(run, tmp_path / "a.milcore", with_bags=True)
    with ZipFile(tmp_path / "a.milcore") as archive:
        assert not any(b"s1.tif" in archive.read(name) for name in archive.namelist())
    assert load_model(tmp_path / "a.milcore").predict(run.data.bags[:1]) == ["normal"]


def test_tiling_reports_progress_and_can_be_cancelled(cohort):
    seen = []

    def progress(done, text):
        seen.append(done)
        if text == "Tile 8 of 36, slide 2 of 6":
            raise Cancelled

    with pytest.raises(Cancelled):
        load_dataset(cohort, features="classic", progress=progress)
    assert seen == sorted(seen) and 0.2 < seen[-1] < 0.3


def test_an_uploaded_slide_gives_the_same_bag(cohort, run):
    upload = Upload("s0.tif", (cohort / "tumour/s0.tif").read_bytes())
    data = load_dataset(upload, trusted=False, **run.data.recipe)
    np.testing.assert_array_equal(data.bags[0], run.data.bags[3])
    assert slide_tiles(data.pictures, 0).slide is None


@pytest.mark.slow
def test_a_real_slide_is_tiled_and_described_by_dinov2(public_data):
    try:
        dinov2.download()
    except dinov2.WeightsUnavailable:
        pytest.skip("DINOv2 cannot be downloaded")
    path = public_data / "slides/CMU-1-Small-Region.svs"
    data, slide = load_dataset(path, tile_microns=200), openslide.OpenSlide(path)
    side = round(200 / float(slide.properties["openslide.mpp-x"]))
    crops = {
        (x, y): np.asarray(slide.read_region((x, y), 0, (side, side)).convert("RGB"))
        for x in range(0, slide.dimensions[0] - side, side)
        for y in range(0, slide.dimensions[1] - side, side)
    }
    stained = {corner: (crop[..., 1] < 200).mean() for corner, crop in crops.items()}
    kept = list(map(tuple, data.coords[0].tolist()))
    assert (
        {c for c in crops if stained[c] > 0.3}
        <= set(kept)
        <= {c for c in crops if stained[c] > 0.05}
    )
    assert data.bags[0].shape == (len(kept), 384)
    np.testing.assert_array_equal(close_up(data.pictures, 0, 5, side), crops[kept[5]])
    np.testing.assert_allclose(data.bags[0][5], dinov2.embed(close_up(data.pictures, 0, 5, 224)))
