"""Images as bags of regions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import SpooledArrays, SpooledFiles
from milcore.data.files.sources import TABLE_SUFFIXES, SourceFile, list_files
from milcore.data.images import dinov2
from milcore.data.images.cutting import CutImage, ImageRecipe, cut_file
from milcore.data.images.decoding import SUFFIXES, UnreadableImage, decode
from milcore.data.images.depth import Levels, as_eight_bit, levels_note
from milcore.data.images.masks import split_masks, truth_from_masks
from milcore.data.images.region_pictures import RegionPictures
from milcore.data.images.regions import DEFAULT_REGIONS, MAX_REGIONS
from milcore.data.labels.paths import without_common_folders
from milcore.data.media.thread_pool import thread_pool
from milcore.data.options import File, Options, option
from milcore.data.reader import ClaimedFiles, Members, Reader
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.progress import Progress


class ImageOptions(Options):
    regions: Literal["features", "slic", "grid"] = option(
        "features",
        "Regions",
        "Group the parts of an image that DINOv2 finds alike, so that a small, odd thing gets a "
        "region of its own (features); cut along colour borders (slic); or into equal cells "
        "(grid). With the classic features, the default is slic.",
        recipe=True,
        titles={"features": "By features", "slic": "By colour", "grid": "Grid"},
    )
    n_regions: int = option(
        DEFAULT_REGIONS,
        "Regions per image",
        "About how many regions to cut each image into.",
        recipe=True,
        ge=1,
        le=MAX_REGIONS,
    )
    features: Literal["dinov2", "classic"] = option(
        "dinov2",
        "Features",
        "DINOv2 is a pretrained network, far better at finding objects. The classic features are "
        "named colours and textures, quick and easy to read.",
        recipe=True,
        titles={"dinov2": "DINOv2", "classic": "Classic"},
    )
    drop_blank: bool = option(
        False, "Drop blank background", "Leave out regions of bare white or black.", recipe=True
    )
    masks: File = option(
        None, "Masks", "A folder or ZIP of masks, named like the images. They only check the maps."
    )
    levels: Levels = option(
        None,
        "Levels",
        "Black and white in images of more than 8 bits. By default, what all the images span.",
        recipe=True,
        form=False,
    )
    dinov2_version: Literal[1, 2] = option(
        2,
        "Version of the DINOv2 features",
        "A saved model sets this to the version that it was trained on.",
        recipe=True,
        form=False,
    )
    colour_profiles: bool = option(
        True,
        "Colour profiles",
        "Convert pictures with an embedded profile to sRGB. A model saved without this has False.",
        recipe=True,
        form=False,
    )
    cache: Any = option(None, "Cache", "A `FeatureCache` of images already cut.", form=False)


class ImageReader(Reader[ImageOptions]):
    """One bag per image. One that is damaged, or all blank with `drop_blank`, is skipped."""

    name, title, Options = "images", "Images", ImageOptions

    def claims(self, entries: Sequence[SourceFile], name: str) -> ClaimedFiles | None:
        images, masks = split_masks(entries)
        if not images:
            return None
        paths = [entry.path for entry in images]
        bags = dict(zip(map(str, without_common_folders(paths)), paths, strict=True))
        return ClaimedFiles(
            name, images + masks, [e for e in entries if e.suffix not in SUFFIXES], bags
        )

    def read_gathered(
        self, claim: ClaimedFiles, members: Members, options: ImageOptions, progress: Progress
    ) -> Dataset:
        from milcore.data.images.contact_sheet import read_picture_bags  # or imports would cycle

        files = dict(zip(claim.bags, claim.files, strict=False))
        bags = {bag: [files[name] for name in own] for bag, own in members.items()}
        recipe = replace(_recipe(options, claim.name), regions="whole")
        return read_picture_bags(claim.name, bags, recipe, options.cache, progress)

    def skips(self, claim: ClaimedFiles, bag: str) -> bool:
        entry = next(entry for entry in claim.files if entry.path == claim.bags[bag])
        try:
            decode(as_eight_bit(entry.read(), bag, None), bag, max_side=1)
        except UnreadableImage:
            return True
        return False

    def read(self, claim: ClaimedFiles, options: ImageOptions, progress: Progress) -> Dataset:
        recipe, images = _recipe(options, claim.name), claim.files[: len(claim.bags)]
        limits.check_cells(len(images) * recipe.n_regions, len(recipe.feature_names), claim.name)
        recipe = recipe.prepared(images, progress)
        files, cuts, skipped = SpooledArrays(), {}, defaultdict(list)
        with thread_pool() as pool:
            results = pool.map(partial(cut_file, recipe=recipe, cache=options.cache), images)
            for done, (bag, result) in enumerate(zip(claim.bags, results, strict=True), 1):
                if isinstance(result, str):
                    skipped[result].append(claim.bags[bag])
                else:
                    file, cuts[bag] = result
                    files.add(np.frombuffer(file, np.uint8))
                progress(done / len(images), f"Image {done:,} of {len(images):,}")
        notes = []
        if stray := [entry.path for entry in claim.beside if entry.suffix not in TABLE_SUFFIXES]:
            notes.append(f"Ignored {counted(len(stray), 'file')} of other kinds: {listed(stray)}.")
        for fault, paths in skipped.items():
            notes.append(f"Skipped {counted(len(paths), 'image')} {fault}: {listed(paths, 20)}.")
        if not cuts:
            raise DataError(f"{claim.name} holds no usable image. {notes[-1]} Check the files.")
        data = _dataset(claim.name, cuts, SpooledFiles(files.bags()), recipe)
        data.notes = notes + levels_note(recipe.levels)
        return data

    def with_truth(
        self,
        data: Dataset,
        member: np.ndarray,
        claim: ClaimedFiles,
        options: ImageOptions,
        progress: Progress,
    ) -> Dataset:
        masks = claim.files[len(claim.bags) :]
        masks = list_files(options.masks, options.encoding) if options.masks else masks
        if not masks or options.gathering:
            return data
        truth, notes = truth_from_masks(data, member, masks, progress)
        return replace(data, instance_truth=truth, notes=data.notes + notes)


def _recipe(options: ImageOptions, name: str) -> ImageRecipe:
    """Return how to cut images. For a model that does not say, match its number of features."""
    recipe = ImageRecipe(
        **{field.name: getattr(options, field.name) for field in fields(ImageRecipe)}
    )
    if options.feature_names is None or "features" in options.model_fields_set:
        return recipe
    for each in (recipe, replace(recipe, features="classic")):
        if len(each.feature_names) == len(options.feature_names):
            return each
    raise DataError(
        f"{name} holds images, but the model was not trained on regions cut from image files. Give "
        f"it bags with its {counted(len(options.feature_names), 'feature')}: "
        f"{listed(options.feature_names)}."
    )


def preview_regions(entries: Sequence[SourceFile], index: int = 0, **options: Any) -> Dataset:
    """Cut one image as loading would with these options. `index` wraps round after the last."""
    images = split_masks(entries)[0]
    if not images:
        raise DataError("There is no image to preview. Choose a folder or ZIP of images.")
    entry = images[index % len(images)]
    name = str(entry.path)
    recipe = _recipe(ImageOptions.of(options), name)
    if recipe.regions != "features" or not dinov2.downloaded():  # a preview downloads nothing
        recipe = replace(recipe, features="classic")
    if isinstance(result := cut_file(entry, recipe), str):
        raise DataError(f"{name} is an image {result}, so it will be skipped. Try another.")
    file, image = result
    return _dataset(name, {name: image}, [file], recipe)


def _dataset(
    name: str, cuts: dict[str, CutImage], files: Sequence[bytes], recipe: ImageRecipe
) -> Dataset:
    """Collect image files, and what each was cut into by its bag's id, as unlabelled bags."""
    bags, maps, sizes, previews, patches = map(list, zip(*cuts.values(), strict=True))
    data = Dataset(bags, None, list(cuts), [], recipe.feature_names, name=name)
    data.pictures = RegionPictures(files, maps, sizes, previews, patches)
    data.recipe = recipe.options
    return data
