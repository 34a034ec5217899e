"""The one way from files to a `Dataset`, for the app, the command line and notebooks.

Readers are imported where they are used, so that importing the package stays quick.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from milcore.data import checks, features, limits
from milcore.data.dataset import Dataset
from milcore.data.files.options_file import UNSTATED, with_stated_options
from milcore.data.files.sources import (
    OPTIONS_FILE,
    InputFiles,
    SourceFile,
    as_source,
    list_files,
    source_name,
)
from milcore.data.formats import FORMAT_SUFFIXES
from milcore.data.labels.duplicate_bags import with_duplicates_grouped
from milcore.data.labels.paths import for_new_files, match_all
from milcore.data.options import Options, controls
from milcore.data.reader import ClaimedFiles, Members, Reader
from milcore.data.wording import listed
from milcore.errors import DataError, Question
from milcore.progress import Progress, silent, span

if TYPE_CHECKING:
    from pandas import DataFrame

    from milcore.data.labels.layout import Layout

# Each exports a `READER`. The first that claims the files reads them.
_READERS = ("cohorts", "slides", "images", "documents", "formats.reader", "tables")
_ACCEPTED = (
    "Accepted are a table (.csv, .tsv, .xlsx, .parquet), a file in a format of the field "
    f"({', '.join(FORMAT_SUFFIXES)}), a folder or ZIP of images or of .txt files, or a folder or "
    "ZIP with one file of features per bag."
)


@dataclass(frozen=True)
class LoadPlan:
    """How a source will be read.

    Attributes:
        data: The bags. Where each is a file, only their ids so far.
        members: If a pattern makes each bag of several files, their ids.
        questions: What is open. The rest of the plan assumes the first answer to each.
    """

    claim: ClaimedFiles
    options: Options
    data: Dataset
    layout: "Layout"
    members: Members
    questions: Sequence[Question] = ()


def load_dataset(
    source: "InputFiles | DataFrame", *, progress: Progress | None = None, **options: Any
) -> Dataset:
    """Read bags from a table, a file in one of the field's formats, images, text or embeddings.

    `load_dataset(new_source, **data.recipe)` gives new files the same features as `data`.

    Args:
        source: A file, a folder or a ZIP (a path, an `Upload` or a list of them), or a DataFrame.
        progress: Called with the fraction done and a phrase.
        options: Those of `milcore.data.options.Options`, and of each reader's own `Options`.
            docs/data-formats.md lists them. None stands for the default, and an option for
            another kind of data is passed over. They take precedence over a milcore.toml.

    Raises:
        DataError: The input cannot be used, or can be read in several ways. The message says
            where, and what to do.
    """
    progress = progress or silent
    for name in options:
        if not any(name in reader.Options.model_fields for reader in readers()):
            raise TypeError(f"load_dataset() got an unexpected keyword argument {name!r}")
    reader, claim, options = reader_of(as_source(source), options)
    progress(0.0, f"Reading {claim.name}")
    plan = plan_loading(reader, claim, options, progress)
    if plan.questions:
        raise Question.together(plan.questions)
    if plan.claim.bags and not plan.claim.labelled:
        plan = _plan(reader, claim, plan.options, progress, read=True)
    chosen, labels = plan.options, plan.layout.labels
    data = _with_embeddings(plan.layout.applied(plan.data, chosen), chosen, progress)
    data = checks.handle_missing_values(features.select_features(data, labels, chosen), chosen)
    if data.coords is not None and data.pictures is None:
        from milcore.data.media.tiles import TilePictures

        data.pictures = TilePictures.from_coords(data.coords)
    if "columns" in data.recipe or not data.described:
        # With feature names in the recipe, new files may also lack the columns that it gives roles.
        data.recipe["feature_names"] = list(data.feature_names)
    if labels and chosen.training:
        data = with_duplicates_grouped(data)
    data.origin = {"source": claim.name, "options": chosen.given}
    if labels and not labels.texts.keys().isdisjoint(data.bag_ids):
        rows, y, names, member = labels.encoded(data.bag_ids)
        data.class_names = names
        data = reader.with_truth(data, member, claim, chosen, span(progress, 1, 1))
        data = replace(data, instance_labels=None).labelled(rows, y, names)
    notes = data.notes + (checks.training_warnings(data) if chosen.training else [])
    progress(1.0, f"Read {claim.name}")
    return replace(data, instance_labels=None, notes=list(dict.fromkeys(notes)))


def readers() -> Iterator[Reader[Any]]:
    return (import_module(f"milcore.data.{module}").READER for module in _READERS)


def reader_of(
    source: InputFiles, options: Mapping[str, Any] = {}
) -> tuple[Reader[Any], ClaimedFiles, dict[str, Any]]:
    """Find the reader that a source needs and its files, and add milcore.toml to the options."""
    name, encoding = source_name(source), Options.of(options).encoding
    entries = list_files(source, encoding)
    options = with_stated_options(source, entries, options, _file_options)
    if (stated := Options.of(options).encoding) != encoding:
        entries = list_files(source, stated)
    files: list[SourceFile] = [entry for entry in entries if entry.path.name != OPTIONS_FILE]
    for reader in readers():
        if claim := reader.claims(files, name):
            return reader, claim, options
    raise DataError(f"Cannot read {listed(entry.path for entry in entries)}. {_ACCEPTED}")


def plan_loading(
    reader: Reader[Any],
    claim: ClaimedFiles,
    options: Mapping[str, Any],
    progress: Progress = silent,
) -> LoadPlan:
    """Decide the layout before any slow work. Go on past a question, to find all that is open."""
    questions: list[Question] = []
    while True:
        try:
            plan = _plan(reader, claim, reader.Options.of(options), progress)
        except DataError as error:
            if isinstance(error, Question) and str(error) not in map(str, questions):
                questions.append(error)
                options = error.assumed(options) | {"missing": "fill"}
            elif questions:  # the fault may come from an assumed answer
                raise Question.together(questions) from None
            else:
                raise
        else:
            return replace(plan, questions=questions)


def checked_recipe(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Check a recipe from a file, which may only set what a recipe holds, and so no path."""
    allowed = {"columns"}
    for reader in readers():
        names = {"columns", *reader.Options.recipe_names()}
        reader.Options.of({name: value for name, value in recipe.items() if name in names})
        allowed |= names
    if others := sorted(set(recipe) - allowed):
        raise DataError(f"A recipe cannot set {listed(others)}.")
    return {name: value for name, value in recipe.items() if value is not None}


def _file_options() -> list[str]:
    """List what milcore.toml may set."""
    names = (control.name for reader in readers() for control in controls(reader.Options))
    return [name for name in dict.fromkeys(names) if name != UNSTATED]


def _plan(
    reader: Reader[Any],
    claim: ClaimedFiles,
    options: Options,
    progress: Progress,
    read: bool = False,
) -> LoadPlan:
    """Decide the layout once. Bags that are files without labels are only read if `read`."""
    from milcore.data.labels.layout import Layout, decide_layout

    gathered, members = claim.gathered(options)
    limits.check_files(len(gathered.bags), 0, claim.name)
    if claim.bags and not claim.labelled and not read:
        ids = list(gathered.bags)
        data = Dataset([np.empty((0, 0))] * len(ids), None, ids, [], [], name=claim.name)
    else:
        if members:
            data = reader.read_gathered(claim, members, options, progress)
        else:
            data = reader.read(claim, options, progress)
        checks.check_read_bags(data)
        recipe = {name: value for name, value in options.recipe.items() if name != "medians"}
        if members and options.pattern and options.gathering == options.pattern:
            matches = match_all(options.pattern, list(map(gathered.path_of, members)))
            recipe["bag_pattern"] = for_new_files(options.pattern, matches)
        data = features.apply_feature_roles(replace(data, recipe=recipe | data.recipe), options)
    try:
        layout = decide_layout(
            data, gathered, options, lambda b: not members and reader.skips(claim, b)
        )
    except DataError as error:  # nothing beside bags to be predicted is a reason to refuse them
        if options.training or options.label_sources:
            raise
        layout = Layout(notes=[f"The labels are ignored. {error}"])
    return LoadPlan(gathered, options, data, layout, members)


def _with_embeddings(data: Dataset, options: Any, progress: Progress) -> Dataset:
    if not data.texts or (data.feature_names and not options.text_encoder):
        return data
    from milcore.data.text import embed_bags

    bags, names, recipe, notes = embed_bags(data.texts, options, progress)
    return replace(
        data, bags=bags, feature_names=names, recipe=data.recipe | recipe, notes=data.notes + notes
    )
