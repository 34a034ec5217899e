"""Images as bags of regions."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from milcore.data import limits
from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import Spill, Spilled
from milcore.data.files.sources import TABLE_SUFFIXES, SourceFile, entries_of
from milcore.data.images import dinov2
from milcore.data.images.cutting import CutImage, Recipe, cut, pictures_of
from milcore.data.images.decoding import SUFFIXES, UnreadableImage, decode
from milcore.data.images.depth import Levels, as_eight_bit, levels_note, shared_levels
from milcore.data.images.masks import split_masks, truth_from_masks
from milcore.data.images.regions import DEFAULT_REGIONS, MAX_REGIONS
from milcore.data.labels.paths import without_common_folders
from milcore.data.media.thread_pool import picture_pool
from milcore.data.options import File, Options, option
from milcore.data.reader import ClaimedFiles, Members, Reader
from milcore.data.wording import counted, listed
from milcore.errors import DataError
from milcore.progress import Progress

_NAMED = 20  # skipped files that a note lists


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
        from milcore.data.images.contact_sheet import read_picture_bags

        files = dict(zip(claim.bags, claim.files, strict=False))
        return read_picture_bags(
            claim.name,
            {bag: [files[name] for name in own] for bag, own in members.items()},
            features=_recipe(options, claim.name).features,
            levels=options.levels,
            colour_profiles=options.colour_profiles,
            cache=options.cache,
            progress=progress,
        )

    def skips(self, claim: ClaimedFiles, bag: str) -> bool:
        entry = next(entry for entry in claim.files if entry.path == claim.bags[bag])
        try:
            decode(as_eight_bit(entry.read(), bag, None), bag, max_side=1)
        except UnreadableImage:
            return True
        return False

    def read(self, claim: ClaimedFiles, options: ImageOptions, progress: Progress) -> Dataset:
        recipe = _recipe(options, claim.name)
        images, notes = claim.files[: len(claim.bags)], []
        if stray := [entry.path for entry in claim.beside if entry.suffix not in TABLE_SUFFIXES]:
            notes.append(f"Ignored {counted(len(stray), 'file')} of other kinds: {listed(stray)}.")
        width = len(recipe.feature_names)
        limits.check_cells(len(images) * recipe.n_regions, width, claim.name)
        levels = options.levels or shared_levels(images)
        files, cuts = _cut_all(images, recipe, levels, options.cache, progress)
        results = dict(zip(claim.bags, cuts, strict=True))
        for fault in dict.fromkeys(result for result in cuts if isinstance(result, str)):
            skipped = [claim.bags[bag] for bag, result in results.items() if result == fault]
            notes.append(
                f"Skipped {counted(len(skipped), 'image')} {fault}: {listed(skipped, _NAMED)}."
            )
        good = {bag: result for bag, result in results.items() if not isinstance(result, str)}
        if not good:
            raise DataError(f"{claim.name} holds no usable image. {notes[-1]} Check the files.")
        data = _assembled(claim.name, list(good), files, list(good.values()), recipe)
        data.notes = notes + levels_note(levels)
        if levels is not None:
            data.recipe["levels"] = levels if isinstance(levels, str) else list(map(float, levels))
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
        masks = entries_of(options.masks, options.encoding) if options.masks else masks
        if not masks or options.gathering:
            return data
        truth, notes = truth_from_masks(data, member, masks, progress)
        return replace(data, instance_truth=truth, notes=data.notes + notes)


def _recipe(options: ImageOptions, name: str) -> Recipe:
    """Return how to cut images. For a model that does not say, match its number of features."""
    recipe = Recipe(**{field.name: getattr(options, field.name) for field in fields(Recipe)})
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


def preview_regions(
    entries: Sequence[SourceFile],
    index: int = 0,
    *,
    regions: str = "features",
    features: str = "dinov2",
    n_regions: int = DEFAULT_REGIONS,
    drop_blank: bool = False,
) -> Dataset:
    """Cut one image as loading would. `index` wraps round after the last image."""
    images = split_masks(entries)[0]
    if not images:
        raise DataError("There is no image to preview. Choose a folder or ZIP of images.")
    entry = images[index % len(images)]
    by_features = regions == "features" and dinov2.downloaded()  # a preview downloads nothing
    recipe = Recipe(regions, n_regions, features if by_features else "classic", drop_blank)
    result = _cut_one(entry, recipe, None, None)
    if isinstance(result, str):
        raise DataError(f"{entry.path} is an image {result}, so it will be skipped. Try another.")
    return _assembled(str(entry.path), [str(entry.path)], [result[0]], [result[1]], recipe)


def _cut_all(
    images: Sequence[SourceFile], recipe: Recipe, levels: Levels, cache: Any, progress: Progress
) -> tuple[Sequence[bytes], list[CutImage | str]]:
    """Return the files of the usable images, and what became of each image."""
    recipe.prepare(progress)
    spill = Spill()
    results: list[CutImage | str] = []
    with picture_pool() as pool:
        for result in pool.map(
            partial(_cut_one, recipe=recipe, levels=levels, cache=cache), images
        ):
            if not isinstance(result, str):
                spill.add(np.frombuffer(result[0], np.uint8))
            results.append(result if isinstance(result, str) else result[1])
            progress(len(results) / len(images), f"Image {len(results):,} of {len(images):,}")
    return Spilled(spill.bags()), results


def _cut_one(
    entry: SourceFile, recipe: Recipe, levels: Levels, cache: Any
) -> tuple[bytes, CutImage] | str:
    """Return the file's bytes and its bag, or a phrase that says why it has none."""
    try:
        file = as_eight_bit(entry.read(), str(entry.path), levels)
        image = cut(file, str(entry.path), recipe, cache)
    except UnreadableImage:
        return "that cannot be decoded"
    return (file, image) if len(image.bag) else "with nothing but blank background"


def _assembled(
    name: str, bag_ids: list[str], files: Sequence[bytes], images: list[CutImage], recipe: Recipe
) -> Dataset:
    bags, names = [image.bag for image in images], recipe.feature_names
    pictures = pictures_of(files, images)
    return Dataset(
        bags, None, bag_ids, [], names, name=name, pictures=pictures, recipe=recipe.options
    )
