"""Layouts of images, labels and masks."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image

from milcore import Cancelled, DataError, load_dataset
from milcore.data import limits
from milcore.data.files.sources import Upload, list_files
from milcore.data.images import READER, preview_regions
from milcore.data.images.decoding import encode
from milcore.data.samples.examples import zipped


def photo(seed=0):
    pixels = np.random.default_rng(seed).integers(30, 200, (3, 4, 3), dtype=np.uint8)
    return encode(Image.fromarray(pixels).resize((48, 32)), "PNG")


def mask(box, size=(48, 32), level=255):
    picture = Image.new("L", size)
    picture.paste(level, box)
    return encode(picture, "PNG")


LEFT, TOP = mask((0, 0, 24, 32)), mask((0, 0, 48, 16), level=1)
CLEAN = {"cat/1.png": photo(0), "cat/2.png": photo(1), "dog/1.png": photo(2), "dog/2.png": photo(3)}


def upload(files):
    return Upload("photos.zip", zipped(files))


def load(files, **options):
    return load_dataset(
        upload(files), **{"regions": "grid", "n_regions": 4, "features": "classic"} | options
    )


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def noted(data, *words):
    return any(all(word in note for word in words) for note in data.notes)


@pytest.mark.parametrize(
    "files",
    [
        CLEAN,
        under("My photos/all", CLEAN) | {"__MACOSX/._1.png": b"x", "My photos/readme.txt": b"Hi"},
        under("images", CLEAN) | {"LICENSE": b"free", "cameras.csv": b"make,year\nx,1\ny,2\n"},
        CLEAN | {"cat/broken.jpg": b"no image", "dog/cut.png": photo()[:200], "logo.png": photo()},
    ],
)
def test_class_folders_as_people_save_them_equal_clean_ones(files):
    data = load(files)
    assert data.bag_ids == list(CLEAN)
    assert data.y.tolist() == ["cat", "cat", "dog", "dog"]
    np.testing.assert_array_equal(data.bags, load(CLEAN).bags)


def test_skipped_files_are_named():
    data = load(CLEAN | {"cat/broken.jpg": b"no image", "logo.png": photo(), "a.docx": b""})
    assert noted(data, "cat/broken.jpg", "decoded")
    assert noted(data, "logo.png", "Left out of training")
    assert data.unlabelled.bag_ids == ["logo.png"]
    assert noted(data, "a.docx")
    with pytest.raises(DataError, match=r"no usable image.*broken\.jpg"):
        load({"broken.jpg": b"no image"})


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        ("bus train", "bus train"),
        ("invalid valid", "invalid valid"),
        ("test/bus test/train train/bus train/train", "bus train bus train"),
        ("test_set/cat test_set/dog training_set/cat", "cat dog cat"),
        ("cat dog test", "cat dog"),
        ("train/cat train/dog valid", "cat dog"),
    ],
)
def test_the_place_of_a_folder_tells_a_class_from_a_split(folders, classes):
    data = load({f"{folder}/1.png": photo() for folder in folders.split()})
    assert data.y.tolist() == classes.split()
    assert (data.folds is not None) == folders.startswith("test")
    assert not noted(data, "outer folder")


def test_deep_images_share_one_scale_which_new_images_get_too():
    def deep(level):
        return encode(Image.fromarray(np.full((32, 48), level, dtype=np.uint16)), "PNG")

    data = load({"a.png": deep(3900), "b.png": deep(4300), "c.png": deep(1000)})
    a, b, c = (data.pictures.image(i).mean() for i in range(3))
    assert (a / b, c / b) == pytest.approx((3900 / 4300, 1000 / 4300), abs=0.01)
    new = load_dataset(Upload("new.png", deep(1000)), **json.loads(json.dumps(data.recipe)))
    np.testing.assert_array_equal(new.bags[0], data.bags[2])


def test_train_and_test_folders_are_not_classes():
    data = load(under("train", CLEAN) | {"test/dog/9.png": photo()})
    assert data.y.tolist() == ["dog", "cat", "cat", "dog", "dog"]
    assert data.folds.tolist() == ["test", *["train"] * 4]


@pytest.mark.parametrize("folder", ["new", "set/images"])
def test_a_flat_folder_is_unlabelled(folder):
    assert load(under(folder, {"a.png": photo(), "b.png": photo(1)})).y is None


def test_a_label_table_is_found_or_given():
    images = {"images/a.png": photo(), "images/b.png": photo(1), "images/bad.png": b""}
    table = b"image,labels\nb,sea\na.png,sand;sea\n"
    for data in (load(images | {"t.csv": table}), load(images, labels=Upload("t.csv", table))):
        assert data.class_names == ["sand", "sea"]
        assert data.y.tolist() == [[1, 1], [0, 1]]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"t.csv": b"image,label\na,x\n"}, r"no row for 1 bag: b\.png"),
        ({"t.csv": b"image,label\nq,x\nr,y\n"}, "no row for 2 bags"),
        ({"t.csv": b"image,label\na,x\nb,y\n", "u.csv": b"image,label\na,y\n"}, "Several tables"),
    ],
)
def test_a_table_that_does_not_fit_is_explained(tables, message):
    with pytest.raises(DataError, match=message):
        load({"a.png": photo(), "b.png": photo(1)} | tables)


def test_masks_mark_regions_of_their_own_image_and_class():
    masks = {"cat/1.png": LEFT, "dog/1.png": TOP, "dog/2.png": mask((0, 0, 5, 5), (10, 30))}
    found = load(under("images", CLEAN) | under("masks", masks))
    for data in (found, load(CLEAN, masks=upload(masks))):
        assert data.bag_ids == list(CLEAN)
        assert data.instance_truth[0][:, 0].tolist() == [1, 0, 1, 0]
        assert data.instance_truth[2][:, 1].tolist() == [1, 1, 0, 0]
        assert np.isnan(data.instance_truth[0][:, 1]).all()
        assert np.isnan(data.instance_truth[3]).all()
        assert noted(data, "another shape", "dog/2.png")


def test_masks_of_a_multilabel_image_lie_in_class_folders():
    files = {"images/a.png": photo(), "images/b.png": photo(1)}
    files |= {"masks/sand/a.png": LEFT, "masks/sea/a.png": TOP}
    data = load(files | {"labels.csv": b"image,labels\na,sand;sea\nb,sea\n"})
    assert data.instance_truth[0].T.tolist() == [[1, 0, 1, 0], [1, 1, 0, 0]]


def test_a_mask_beside_its_image_is_no_bag_but_a_class_may_be_called_mask():
    data = load(CLEAN | {"cat/2_mask.png": LEFT})
    assert data.bag_ids == list(CLEAN)
    assert data.instance_truth[1][:, 0].tolist() == [1, 0, 1, 0]
    faces = load({"mask/1.png": photo(), "no_mask/1.png": photo(1)})
    assert faces.class_names == ["mask", "no_mask"]


def test_blank_background_can_be_dropped():
    page = Image.new("RGB", (48, 32), "white")
    blank = encode(page, "PNG")
    page.paste("purple", (24, 16, 48, 32))
    data = load({"a.png": encode(page, "PNG"), "b.png": blank}, drop_blank=True)
    assert data.sizes.tolist() == [1]
    assert (data.region_map(0) >= 0).tolist() == (np.asarray(page)[..., 1] == 0).tolist()
    assert noted(data, "b.png", "blank")


def test_preview_and_recipe_repeat_the_real_cut():
    data = load(CLEAN, regions="slic", n_regions=6)
    preview = preview_regions(list_files(upload(CLEAN)), 2, regions="slic", n_regions=6)
    np.testing.assert_array_equal(preview.region_map(0), data.region_map(2))
    again = load_dataset(Upload("new.png", photo(2)), **json.loads(json.dumps(data.recipe)))
    np.testing.assert_array_equal(again.bags[0], data.bags[2])


def test_pictures_survive_a_trip_to_a_worker():
    data = load(CLEAN)
    sent = pickle.loads(pickle.dumps(data.subset([2])))
    np.testing.assert_array_equal(sent.pictures.image(0), data.pictures.image(2))


def test_progress_can_cancel():
    def cancel(fraction, message):
        if fraction >= 0.5:
            raise Cancelled(message)

    with pytest.raises(Cancelled, match="2 of 4"):
        load(CLEAN, progress=cancel)


@pytest.mark.parametrize("options", [{"regions": "x"}, {"features": "x"}, {"n_regions": 0}])
def test_a_wrong_option_is_named(options):
    with pytest.raises(DataError, match=next(iter(options))):
        load(CLEAN, **options)


def test_too_many_pixels_are_refused():
    side = int(limits.MAX_PIXELS**0.5) + 1
    with (
        pytest.warns(Image.DecompressionBombWarning),
        pytest.raises(DataError, match=r"huge\.png.*megapixels"),
    ):
        load({"huge.png": encode(Image.new("1", (side, side)), "PNG")})


def test_dinov2_is_the_default_but_a_model_of_32_features_gets_the_classic_ones():
    assert READER.Options().features == "dinov2"
    data = load_dataset(upload(CLEAN), feature_names=[f"f{j}" for j in range(32)])
    assert data.recipe["features"] == "classic"
    with pytest.raises(DataError, match="not trained on regions"):
        load_dataset(upload(CLEAN), feature_names=["size"])
