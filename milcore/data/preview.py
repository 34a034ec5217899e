"""A look at how files would be read: real rows or paths, their roles, and the resulting counts."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from statistics import median
from typing import Any

from milcore.data import features
from milcore.data.files.sources import InputFiles
from milcore.data.labels.classes import LabelCandidate, label_candidates
from milcore.data.labels.columns import Origin
from milcore.data.labels.names import part_named
from milcore.data.labels.paths import without_common_folders
from milcore.data.load import LoadPlan, plan_loading, reader_of
from milcore.data.reader import ClaimedFiles
from milcore.errors import DataError, Question

PATH = "{path}"
_MANY_PICTURES = 3  # in the median folder, for folders to be offered as bags. A judgement
_FEWEST_FOLDERS = 4  # two for each of two classes


@dataclass
class Preview:
    """What `load_dataset` would make of a source, as far as that is known before any slow work.

    Attributes:
        kind: The reader's name.
        cells: Some texts of each column, row by row. `PATH` holds the paths or ids of bags.
        roles: The role of each of those columns.
        of_bags: The columns with one value per bag, which could be the label, group or split.
        of_rows: The columns of a table that could name its bags.
        group: The column that is the group, which may also be part of the bag's name.
        questions: What is open. All else assumes the first answer to each.
        problem: Why loading would fail, apart from the questions.
        patterns: Other readings of the names, each with its `pattern`.
        counts: Of bags and, where they are known, instances, features and groups.
        parts: The number of bags in each part or fold of the data's own split.
        stated: The options that were given or that milcore.toml holds, with files by name.
    """

    kind: str
    cells: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    of_bags: list[str] = field(default_factory=list)
    of_rows: list[str] = field(default_factory=list)
    group: str | None = None
    questions: list[Question] = field(default_factory=list)
    problem: DataError | None = None
    patterns: dict[str, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    classes: LabelCandidate | None = None
    parts: dict[str, int] = field(default_factory=dict)
    stated: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    header: bool = True
    n_rows: int = 0


def preview(source: InputFiles, n_rows: int = 6, spread: bool = True, **options: Any) -> Preview:
    """Preview a source, with rows that are `spread` over all of it, or else its first."""
    reader, claim, options = reader_of(source, options)
    found, plan = Preview(reader.name), None
    if reader.name != "table":  # reading a cohort for the labels in its files would take too long
        claim = replace(claim, labelled=False)
    try:
        found.stated = reader.Options.of(options).given
        plan = plan_loading(reader, claim, options)
    except Question as question:
        found.questions = [question]
    except DataError as error:
        found.problem = error
        with suppress(DataError):
            plan = plan_loading(reader, claim, options | {"missing": "fill"})
    if plan:
        found.questions = list(plan.questions)
    names = [str(claim.path_of(bag)) for bag in claim.bags] or (plan.data.bag_ids if plan else [])
    found.patterns = _folders_as_bags(names) if reader.name == "images" else {}
    bags = _some(names if plan is None else plan.data.bag_ids, n_rows, spread)
    if reader.name == "table":
        with suppress(DataError):  # which `problem` then holds
            chosen = plan.options if plan else reader.Options.of(options)
            bags = _add_rows(found, claim, chosen, n_rows, spread)
    else:
        found.cells[PATH] = [plan.claim.path_of(bag) for bag in bags] if plan else bags
        found.roles[PATH] = "bag"
    if plan:
        _add_layout(found, plan, bags)
    return found


def _some(items: Any, count: int, spread: bool) -> list[Any]:
    """Take the first items, or pairs of neighbours from the start, the middle and the end."""
    if not spread or len(items) <= count:
        return list(items[:count])
    starts = [k * (len(items) - 2) // (count // 2 - 1) for k in range(count // 2)]
    return [items[start + step] for start in starts for step in (0, 1)]


def _add_rows(
    found: Preview, claim: ClaimedFiles, options: Any, count: int, spread: bool
) -> list[str]:
    """Add rows of a table of instances, and return the bag of each."""
    from milcore.data.tables.instances import table_of
    from milcore.data.tables.roles import assign_roles

    table, stated = table_of(claim, claim.files[0], options)
    found.header, found.n_rows = table.header, len(table.rows)
    found.roles = {n: "feature" if c.numeric else "ignore" for n, c in table.columns.items()}
    found.of_rows = [name for name, column in table.columns.items() if column.discrete]
    try:
        found.roles = assign_roles(table, stated | options.columns)
    finally:
        rows = _some(range(len(table.rows)), count, spread)
        found.cells = {name: table[name].text.take(rows).to_pylist() for name in found.roles}
    bag = table.combined([name for name, role in found.roles.items() if role == "bag"])
    return bag.text.take(rows).to_pylist()


def _add_layout(found: Preview, plan: LoadPlan, bags: list[str]) -> None:
    layout, columns = plan.layout, plan.layout.columns
    data = layout.applied(plan.data, plan.options)
    if data.feature_names and not plan.options.for_new_bags:
        data = features.select_features(data, layout.labels, plan.options)
    numbers = [name for name, role in found.roles.items() if role == "feature"]
    read = features.numbered_features(len(numbers)) if not found.header else numbers
    found.roles |= {
        c: "ignore" for c, n in zip(numbers, read, strict=True) if n in data.left_out_names
    }
    for name, texts in columns.texts.items():
        if name not in found.cells:
            found.cells[name] = [texts.get(bag, "") for bag in bags]
            found.roles[name] = "feature" if name in data.feature_names else "ignore"
    if layout.labels and not layout.labels.columns:  # a format's own, or derived from instances
        found.cells.setdefault(layout.labels.name, [layout.labels.texts.get(b, "") for b in bags])
        found.roles.setdefault(layout.labels.name, "label")
    found.roles |= {n: role for n, role in layout.roles.items() if found.roles.get(n) != "bag"}
    constant = data.bag_columns() if data.feature_names and found.header else {}
    labels = [name for name, role in found.roles.items() if role == "label"]
    found.of_bags = list(dict.fromkeys([*labels, *columns.texts, *constant]))
    found.group = layout.group
    found.of_bags.sort(key=lambda n: n in columns.tables and columns.tables[n].rank == Origin.PATHS)
    pictures = sum(map(len, plan.members.values())) if found.kind == "images" else 0
    counts = {
        "bag": len(data),
        "instance": pictures or int(data.sizes.sum()),
        "feature": len(data.feature_names),
        "group": len(set(layout.groups.values())),
    }
    found.counts = {noun: count for noun, count in counts.items() if count}
    if layout.labels:
        (found.classes,) = label_candidates({layout.labels.name: layout.labels.texts}, data.bag_ids)
    found.parts = dict(sorted(Counter(layout.folds.values()).items()))
    found.notes = data.notes
    for remedy in (remedy for question in plan.questions for remedy in question.remedies):
        if remedy.option == "pattern":
            found.patterns |= remedy.choices


def _folders_as_bags(paths: list[str]) -> dict[str, str]:
    """Suggest a pattern, if folders below the classes, or numbered ones, hold many pictures."""
    found = {}
    files = without_common_folders(list(map(PurePosixPath, paths)))
    folders = Counter(file.parts[:-1] for file in files)
    full = median(folders.values()) >= _MANY_PICTURES
    if full and len(folders) >= _FEWEST_FOLDERS and len(set(map(len, folders))) == 1:
        fields: list[str] = []
        for names in list(zip(*folders, strict=True))[:-1]:
            role = "{fold}" if all(map(part_named, names)) else "{label}"
            fields.append("*" if role in fields else role)
        if fields or all(any(map(str.isdigit, name)) for (name,) in folders):
            found["Each folder is a bag of pictures"] = "/".join([*fields, "{bag}", "*"])
    return found
