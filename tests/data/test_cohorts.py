"""Output folders, built as each pipeline writes them."""

import os
import tracemalloc
from io import BytesIO

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from milcore import DataError, load_dataset
from milcore.data.files import disk_bags
from milcore.data.files.sources import Upload
from milcore.data.images.decoding import encode
from milcore.data.media.tiles import slide_tiles
from milcore.data.samples.examples import zipped

A, B = np.random.default_rng(0).normal(size=(2, 3, 5)).astype(np.float32)
COORDS = np.array([[0, 0], [512, 0], [1024, 512]])
TABLE = {"labels.csv": b"case_id,slide_id,label\np2,b.1.svs,tumour\np1,007,normal\n"}
THUMBNAIL = encode(Image.new("RGB", (100, 50)), "PNG")


def h5(attrs=(), on="coords", **datasets):
    buffer = BytesIO()
    with h5py.File(buffer, "w") as file:
        file.update(datasets)
        if attrs:
            file[on].attrs.update(attrs)
    return buffer.getvalue()


def npy(array):
    buffer = BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def npz(*arrays, **named):
    np.savez(buffer := BytesIO(), *arrays, **named)
    return buffer.getvalue()


def pt(content, **options):
    torch = pytest.importorskip("torch", reason=".pt files need the pt extra")
    torch.save(content(torch), buffer := BytesIO(), **options)
    return buffer.getvalue()


def dsmil(bag):
    rows = [range(bag.shape[1]), *([f"{value:.4f}" for value in row] for row in bag)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def load(files, **options):
    return load_dataset(Upload("slides.zip", zipped(files)), **options)


def both(pattern, first, second=None):
    return {pattern.format("007"): first, pattern.format("b.1"): second or first}


WHOLE = h5(features=A, coords=COORDS), h5(features=B, coords=COORDS)
CLAM_SETTINGS = b"slide_id,process,use_otsu,use_padding\n007.svs,0,False,True\nb.1.svs,0,False,True"
TRIDENT = "20x_256px_0px_overlap/"
STAMP = {"unit": "um", "tile_size_um": 256.0, "tile_size_px": 224, "extractor": "uni"}
LAYOUTS = {
    "flat": both("{}.h5", *WHOLE),
    "clam": both("out/h5_files/{}.h5", *WHOLE)
    | both("out/pt_files/{}.pt", b"never opened")
    | both("out/patches/{}.h5", h5(coords=COORDS))
    | both("out/masks/{}.png", THUMBNAIL)
    | {"out/process_list_autogen.csv": CLAM_SETTINGS},
    "trident": both(TRIDENT + "features_uni/{}.h5", h5(features=A), h5(features=B[None]))
    | both(TRIDENT + "patches/{}_patches.h5", h5(coords=COORDS))
    | both(TRIDENT + "slide_features_titan/{}.h5", h5(features=A[0]))
    | both(TRIDENT + "visualization/{}.jpg", THUMBNAIL)
    | {f"{TRIDENT}patch_images/007/{j}.png": THUMBNAIL for j in range(40)}
    | {TRIDENT + "_logs_feats_uni.txt": b"007.svs: Features extracted.", "_config.json": b"{}"},
    "stamp": both("uni-0a1b2c3d/{}.h5", *(h5(STAMP, "/", feats=b, coords=COORDS) for b in (A, B)))
    | both("uni-0a1b2c3d/{}.jpg", THUMBNAIL),
    "npy": both("features/{}.npy", npy(A), npy(B)) | both("coords/{}.npy", npy(COORDS)),
    "npz": both("{}.npz", npz(features=A, coords=COORDS), npz(features=B, coords=COORDS)),
    "two cohorts": {"tcga/h5_files/007.h5": WHOLE[0], "cptac/h5_files/b.1.h5": WHOLE[1]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bags(layout):
    data = load(LAYOUTS[layout] | TABLE)
    data = data.subset(np.argsort(data.bag_ids))
    assert data.bag_ids == ["007", "b.1"]
    assert data.y.tolist() == ["normal", "tumour"]
    assert data.groups.tolist() == ["p1", "p2"]
    np.testing.assert_array_equal(data.bags, np.array([A, B]), strict=True)
    np.testing.assert_array_equal(data.coords, [COORDS, COORDS])
    assert data.pictures.thumbnails == [None, None]
    assert np.unique(data.region_map(0)).tolist() == [-1, 0, 1, 2]
    assert load(LAYOUTS[layout]).y is None


@pytest.mark.parametrize("kind", ["patch", "slice", "frame"])
def test_torchmil_folders_give_labels_and_witnesses(kind):
    data = load(
        both("patches_512/features/features_uni/{}.npy", npy(A))
        | both("patches_512/labels/{}.npy", npy(0.0), npy([1.0]))
        | both(f"patches_512/{kind}_labels/{{}}.npy", npy([0, 0, 0]), npy([0, 1, -1]))
        | {"splits.csv": b"bag_name,split\n007,train\nb.1,test\n"}
    )
    assert (data.y.tolist(), data.folds.tolist()) == ([0, 1], ["train", "test"])
    np.testing.assert_array_equal(data.instance_truth[1][:, 1], [0, 1, np.nan])
    assert data.pictures is None


def test_class_folders_label_slides_of_equal_name():
    data = load({"normal/a.h5": WHOLE[0], "tumour/a.h5": WHOLE[1]})
    assert (data.bag_ids, data.y.tolist()) == (["normal/a", "tumour/a"], ["normal", "tumour"])


def test_a_slide_does_not_take_the_thumbnail_of_its_namesake():
    files = {"normal/a.h5": WHOLE[0], "tumour/a.h5": WHOLE[1], "tumour/a.png": THUMBNAIL}
    assert load(files, coordinate_scale=32).pictures.thumbnails == [None, THUMBNAIL]


def test_a_slide_outside_the_class_folders_is_named():
    data = load({"normal/a.h5": WHOLE[0], "tumour/b.h5": WHOLE[1], "c.h5": WHOLE[0]})
    assert data.y.tolist() == ["normal", "tumour"] and data.unlabelled.bag_ids == ["c"]


def test_the_recipe_repeats_the_geometry_that_was_given():
    files = {"a.h5": WHOLE[0], "thumbnails/a.png": THUMBNAIL}
    assert "patch_size" not in load(files).recipe
    recipe = load(files, patch_size=256, coordinate_scale=25.6).recipe
    assert load(files, **recipe).pictures.boxes(0)[2].tolist() == [40, 20, 50, 30]


@pytest.mark.parametrize(
    ("attrs", "options"),
    [
        ({"patch_size": 128, "patch_size_level0": 256, "level0_width": 2560}, {}),
        ({"patch_size": 64, "patch_level": 1, "downsample": [4, 4], "level_dim": [640, 320]}, {}),
        ({"patch_size": 999}, {"patch_size": 256, "coordinate_scale": 25.6}),
    ],
)
def test_geometry_comes_from_options_or_attributes(attrs, options):
    files = {"a.h5": h5(attrs, features=A, coords=COORDS), "thumbnails/a.png": THUMBNAIL}
    assert load(files, **options).pictures.boxes(0)[2].tolist() == [40, 20, 50, 30]


def test_each_thumbnail_has_the_scale_of_its_own_slide():
    def slide(width):
        attrs = {"patch_size_level0": 256, "level0_width": width, "level0_height": width // 2}
        return h5(attrs, features=A, coords=COORDS)

    files = both("features_uni/{}.h5", slide(2560), slide(5120)) | {"features_uni/c.h5": WHOLE[0]}
    data = load(files | both("thumbnails/{}.png", THUMBNAIL) | {"thumbnails/c.png": THUMBNAIL})
    assert [data.pictures.boxes(i)[2].tolist() for i in (0, 1)] == [
        [40, 20, 50, 30],
        [20, 10, 25, 15],
    ]
    assert data.pictures.thumbnails[2] is None
    assert "tiles of c are drawn without their thumbnail" in " ".join(data.notes)


@pytest.mark.slow
def test_clam_tensors_take_their_places_from_the_patches():
    attrs = {"patch_size": 128, "patch_level": 1, "downsample": [2, 2], "level_dim": [1280, 640]}
    tensor = pt(lambda torch: torch.from_numpy(A))
    data = load(both("pt_files/{}.pt", tensor) | both("patches/{}.h5", h5(attrs, coords=COORDS)))
    np.testing.assert_array_equal(data.bags[1], A, strict=True)
    assert slide_tiles(data.pictures, 0).boxes[2].tolist() == [1024, 512, 1280, 768]


@pytest.mark.slow
def test_features_and_coordinates_may_lie_in_twin_files():
    tensor = pt(lambda torch: torch.from_numpy(A))
    data = load(both("h5/{}.h5", h5(coords=COORDS)) | both("pt/{}.pt", tensor))
    assert data.y is None
    np.testing.assert_array_equal(
        [data.bags[1][:, 0], data.coords[1][:, 0]], [A[:, 0], COORDS[:, 0]]
    )


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("npz", npz(features=A)),
        ("h5", h5({"unit": [1, 2], "patch_size": "big"}, features=A, coords=np.eye(3))),
        ("csv", dsmil(A)),
        ("csv", pd.DataFrame(A).to_csv().encode()),
        ("csv", dsmil(A).partition(b"\n")[2]),
        ("csv", dsmil(A).replace(b"0,1,2,3,4", b"feat_1,feat_2,feat_3,feat_4,feat_5")),
        ("csv", dsmil(A).replace(b",", b";").replace(b".", b",").replace(b"\n", b"\r\n")),
    ],
)
def test_slides_named_test_are_still_one_bag_each(suffix, content):
    data = load({f"{'ab'[i % 2]}/test_00{i}.{suffix}": content for i in range(3)})
    assert data.y.tolist() == list("aab")
    np.testing.assert_allclose(data.bags, [A] * 3, atol=1e-4)


def test_slideflow_gives_the_centres_of_tiles():
    files = both("bags/{}.pt", pt(lambda torch: torch.from_numpy(A)))
    files |= {"bags/007.index.npz": npz(COORDS + 256), "bags/b.1.index.npy": npy(COORDS + 256)}
    data = load(files | {"bags/bags_config.json": b'{"tile_um": "10x"}'} | TABLE)
    assert data.bag_ids == ["007", "b.1"]
    for i in (0, 1):
        assert slide_tiles(data.pictures, i).boxes[:, :2].tolist() == COORDS.tolist()


def test_dsmil_has_a_table_per_slide_and_lists_of_them():
    files = {f"set/{'ab'[i % 2]}/s{i}.csv": dsmil(A + i) for i in range(4)}
    rows = [f"datasets/{path},{i % 2}\n" for i, path in enumerate(files)]
    lists = {"set": rows, "a": rows[::2], "b": rows[1::2]}
    lists = {
        f"set/{name}.csv": "".join(["0,label\n", *own]).encode() for name, own in lists.items()
    }
    assert load(files | lists).class_names == ["a", "b"]
    for data in (load(files), load(files | {"set/set.csv": lists["set/set.csv"]})):
        assert data.bag_ids == ["s0", "s2", "s1", "s3"]
        assert data.membership[:, 1].tolist() == [False, False, True, True]
        np.testing.assert_allclose(data.bags[1], A + 2, atol=1e-4)
    assert load_dataset(Upload("new.csv", dsmil(B)), **data.recipe).bag_ids == ["new"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (TRIDENT + "features_uni", TRIDENT + "features_conch"),
        (TRIDENT + "features_uni", "10x_256px_0px_overlap/features_uni"),
        ("uni-0a1b2c3d", "conch-4e5f6a7b"),
        ("uni/h5_files", "resnet/h5_files"),
    ],
)
def test_among_several_sets_of_features_the_user_chooses(first, second):
    files = both(first + "/{}.h5", WHOLE[0]) | both(second + "/{}.h5", WHOLE[1]) | TABLE
    with pytest.raises(DataError, match="several sets") as caught:
        load(files)
    remedy = caught.value.remedies[0]
    for title in remedy.choices:
        data = load(files, **remedy.applied({}, title))
        np.testing.assert_array_equal(data.bags, [A, A] if title in first else [B, B])
        assert load({"new.h5": WHOLE[0]}, **data.recipe).bag_ids == ["new"]
    assert len(remedy.choices) == 2
    with pytest.raises(DataError, match="no features in virchow"):
        load(files, feature_set="virchow")


def test_folders_above_a_pipelines_output_may_give_the_split():
    data = load({"train/h5_files/007.h5": WHOLE[0], "test/h5_files/b.1.h5": WHOLE[1]} | TABLE)
    assert dict(zip(data.bag_ids, data.folds, strict=True)) == {"007": "train", "b.1": "test"}


@pytest.mark.parametrize(
    "content",
    [
        lambda torch: torch.from_numpy(A).bfloat16(),
        lambda torch: torch.from_numpy(A.T.copy()).T.requires_grad_(),
        lambda torch: {"features": torch.from_numpy(A).half(), "coords": torch.from_numpy(COORDS)},
    ],
)
@pytest.mark.parametrize("zip_format", [True, False])
def test_plain_tensors_are_read_but_not_from_a_guest(content, zip_format):
    files = {"a.pt": pt(content, _use_new_zipfile_serialization=zip_format)}
    np.testing.assert_allclose(load(files).bags[0], A, rtol=0.01)
    with pytest.raises(DataError, match="only this app's owner"):
        load(files, trusted=False)


def test_anything_else_in_a_pt_file_is_refused_and_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (
        lambda torch: Trap(),
        lambda torch: torch.nn.Linear(2, 2),
        lambda torch: [torch.ones(2, 2)],
        lambda torch: {"features": torch.ones(2, 2), "note": "text"},
        lambda torch: torch.eye(2).to_sparse(),
    ):
        with pytest.raises(DataError, match="other than plain tensors"):
            load({"a.pt": pt(content)})
    assert not (tmp_path / "ran").exists()


def test_an_empty_slide_and_a_broken_thumbnail_are_named():
    empty = h5(features=A[:0], coords=COORDS[:0])
    data = load({"a.h5": empty, "b.h5": WHOLE[1], "thumbnails/b.png": b"x"})
    assert data.bag_ids == ["b"]
    assert all(name in " ".join(data.notes) for name in ("a.h5", "thumbnails/b.png"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.npy": npy(np.array([{}], dtype=object))}, "a.npy holds pickled"),
        ({"a.h5": b"x"}, "a.h5 cannot be read"),
        ({"a.h5": h5(weights=A)}, "holds weights"),
        ({"a.h5": h5(features=h5py.ExternalLink("other.h5", "x"))}, "only links"),
        ({"a.h5": h5(coords=COORDS)}, "no features"),
        ({"a.h5": h5(features=A, coords=COORDS[:2])}, "3 rows of features"),
        ({"a.npy": npy(A), "b.npy": npy(B[:, :4])}, "b.npy has 4 features"),
        ({f"{e}/{e}.h5": h5({"extractor": e}, "/", feats=A) for e in "ab"}, "features of b"),
        ({"patches/a.h5": h5(coords=COORDS), "stitches/a.png": THUMBNAIL}, "no features"),
        ({"a.npy": npy(A[0])}, "one row per instance"),
        ({"features_x/a.npy": npy(A), "features_y/a.npy": npy(B)}, "several sets"),
        (both("features/{}.npy", npy(A)) | {"labels/007.npy": npy(1)}, "no label for bag b.1"),
        (LAYOUTS["flat"] | TABLE | {"c.h5": WHOLE[0]}, "no row for 1 bag: c"),
    ],
)
def test_bad_input_is_explained(files, message):
    with pytest.raises(DataError, match=message):
        load(files)


@pytest.mark.slow
@pytest.mark.parametrize(("held", "share"), [(10**9, 1.3), (10**6, 0.3)])
def test_features_are_held_once_or_not_at_all(tmp_path, monkeypatch, held, share):
    monkeypatch.setattr(disk_bags, "MOST_BYTES_IN_MEMORY", held)
    bag = np.random.default_rng(0).normal(size=(500, 384)).astype(np.float32)
    for i in range(40):
        (tmp_path / f"{i}.h5").write_bytes(h5(features=bag + i))
    load({"a.h5": WHOLE[0]})  # so that imports are not counted
    tracemalloc.start()
    data = load_dataset(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < share * sum(bag.nbytes for bag in data.bags)
    np.testing.assert_array_equal(data.bags[data.bag_ids.index("7")], bag + 7)
