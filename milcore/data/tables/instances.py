"""A table with one row per instance, made into a `Dataset`."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from milcore.data import limits
from milcore.data.checks import MissingValues
from milcore.data.dataset import Dataset
from milcore.data.features import numbered_features
from milcore.data.files.sources import SourceFile
from milcore.data.formats.assemble import split_by
from milcore.data.labels.classes import could_be_outcome, labels_from_instances, without_missing
from milcore.data.labels.names import NAMES, columns_named, name_key, part_named, part_within
from milcore.data.labels.paths import bag_names, for_new_files, match_all
from milcore.data.options import ROLES
from milcore.data.reader import ClaimedFiles
from milcore.data.tables.files import open_table
from milcore.data.tables.numbers import numbers_of
from milcore.data.tables.roles import check_files_are_bags
from milcore.data.tables.table import Column, Table
from milcore.data.text import split_sentences
from milcore.data.wording import listed
from milcore.errors import DataError, Remedy

if TYPE_CHECKING:
    from milcore.data.tables.reader import TableOptions

_BAG, _FILE = "{bag}", "{file}"
_FLAG_ROWS = 12  # filled cells from which a two-valued column may be a label's copy. A judgement
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average")
_ADVICE = {
    "label": "A bag has one label. Write several as a;b in every row or, if these are labels of "
    "instances, name the column instance_label or give it the role 'instance label'.",
    "group": "A bag belongs to one group. Correct it, or give the column the role 'ignore'.",
    "fold": "A bag belongs to one fold. Correct it, or give the column the role 'ignore'.",
}


def table_of(
    claim: ClaimedFiles, entry: SourceFile, options: "TableOptions"
) -> tuple[Table, dict[str, str]]:
    """Open the table, and add what file names and a pattern say as columns, with their roles."""
    if claim.bags or options.columns.get(_FILE) == "bag":
        files = dict(zip(claim.bags, claim.files, strict=False)) or {entry.path.stem: entry}
        table = _stack_tables(claim.name, files, options.header)
        if stated := table.columns.keys() & options.columns_as("bag"):
            return table, {} if _FILE in stated else {_FILE: "ignore"}
        check_files_are_bags(table, _FILE)
        return table, {_FILE: "bag"}
    table = open_table(entry, options.header)
    if not options.gathering:
        return table, {}
    named = options.columns_as("instance") + options.columns_as("bag")
    named += columns_named(table.columns, [*NAMES["bag"], *NAMES["instance"], "id", "name"])
    named += [name for name, column in table.columns.items() if not column.numeric]
    source = next(name for name in (*named, *table.columns) if name in table.columns)
    matches = match_all(options.gathering, table[source].values.tolist())
    roles = {source: "instance"}
    for role in matches[0].groupdict():
        texts = bag_names(matches) if role == "bag" else [match[role] for match in matches]
        table.columns[f"{{{role}}}"] = Column(Column.of(texts).cells.take(table[source].codes))
        roles[f"{{{role}}}"] = role
    table.recipe = {"bag_pattern": for_new_files(options.gathering, matches)}
    return table, roles


def _stack_tables(name: str, files: Mapping[str, SourceFile], header: bool | None) -> Table:
    """Stack tables of one bag each, with their bags' names in the column {file}."""
    tables, count = [], 0
    for entry in files.values():
        tables.append(table := open_table(entry, header, may_be_empty=True))
        limits.check_cells(count := count + len(table.rows), len(table.columns), name)
        if odd := table.columns.keys() ^ tables[0].columns.keys():
            raise DataError(
                f"Only one of {tables[0].name} and {table.name} has the column "
                f"{listed(sorted(odd))}. Give every bag's table the same columns."
            )
    ids = np.repeat(np.arange(len(files)), [len(table.rows) for table in tables])
    columns = {_FILE: Column(Column.of(files).cells.take(ids))} | {
        title: Column(pa.concat_arrays([table[title].text for table in tables]))
        for title in tables[0].columns
    }
    rows, names = np.concatenate([t.rows for t in tables]), np.array([t.name for t in tables], "O")
    if empty := [table.name for table in tables if not len(table.rows)]:
        tables[0].notes.append(f"Skipped files without any instance: {listed(empty)}.")
    return replace(tables[0], name=name, columns=columns, rows=rows, files=names[ids])


def dataset_from(table: Table, roles: Mapping[str, str], options: "TableOptions") -> Dataset:
    """Return the table's bags as `Reader.read` gives them, with a recipe that repeats the roles."""
    having = _columns_by_role(table, roles)
    one = {role: names[0] for role, names in having.items() if names}
    features, labels = having["feature"], having["label"]
    _check_ids(table, having["bag"])
    table = replace(table, columns=table.columns | {_BAG: table.combined(having["bag"])})
    ids, codes = table[_BAG].values.tolist(), table[_BAG].codes
    times = (
        _complete(table, having["time"], "time", options.decimal)[:, 0] if "time" in one else None
    )
    order = slice(None) if times is None else np.lexsort((times, codes))

    def by_bag(rows: np.ndarray) -> list[np.ndarray]:
        return split_by(codes[order], rows[order])

    metadata = _metadata(table, having, options)
    values = numbers_of(table, features, options.decimal)
    if options.missing == "refuse":
        _refuse_gaps(table, features, values, metadata)
    data = Dataset(
        bags=by_bag(values),
        y=None,
        bag_ids=ids,
        class_names=[],
        feature_names=features if table.header else numbered_features(len(features)),
        name=table.name,
        metadata=metadata,
        recipe={"columns": {n: role for n, role in roles.items() if role != "feature"}}
        | table.recipe,
    )
    if "instance" in one:
        data.instance_names = [bag.tolist() for bag in by_bag(table[one["instance"]].texts)]
    if "x" in one:
        data.coords = by_bag(_complete(table, [one["x"], one["y"]], "coordinate", options.decimal))
    if times is not None:
        data.times = by_bag(times)
    if "text" in one:
        data.texts = [bag.tolist() for bag in by_bag(table[one["text"]].texts)]
    if "instance label" in one:
        data.instance_labels = by_bag(table[one["instance label"]].texts)
    if len(labels) == 1:
        data.y, data.outcome = _per_bag(table, labels[0], "label"), labels[0]
    elif not labels and data.instance_labels is not None:
        data.y = labels_from_instances(data.instance_labels)
        table.notes.append("Each bag's label was derived from the labels of its instances.")
    data.notes = [_roles_note(table, having), *table.notes]
    documents = len(ids) == len(table.rows) and (not features or options.text_encoder)
    return _as_sentences(data) if data.texts and documents else data


def _as_sentences(data: Dataset) -> Dataset:
    """Split each bag's one row into sentences. The row's name and place no longer apply."""
    texts = [split_sentences(document) for (document,) in data.texts or ()]
    bags = [np.empty((len(sentences), 0)) for sentences in texts]
    rows: dict[str, Any] = dict.fromkeys(("instance_names", "instance_labels", "coords", "times"))
    data = replace(data, bags=bags, feature_names=[], texts=texts, **rows)
    if empty := [bag for bag, own in zip(data.bag_ids, texts, strict=True) if not own]:
        data.notes.append(f"Skipped the bags without any text: {listed(empty)}.")
    return data.subset(np.flatnonzero(data.sizes))


def _metadata(
    table: Table, having: dict[str, list[str]], options: "TableOptions"
) -> dict[str, dict[str, str]]:
    """Collect the columns that describe whole bags. Without a label, a feature may be one."""
    ids, found = table[_BAG].values.tolist(), {}
    unstated = [name for name in having["ignore"] if name not in options.columns]
    for name in having["label"]:
        _per_bag(table, name, "label")
    for role in ("group", "fold"):
        if options.training and (named := having[role] or columns_named(unstated, NAMES[role])):
            _per_bag(table, named[0], role)
    names = having["group"] + having["fold"] + having["ignore"]
    names += [name for role in ("bag", "label") if len(having[role]) > 1 for name in having[role]]
    names += filter(part_named, having["feature"])  # a 0/1 column named test may be the split
    if table.header and not having["label"] and not options.for_new_bags:
        names += [
            name
            for name in having["feature"]
            if name not in options.columns and table[name].discrete
            if len(ids) < len(table.rows) or name_key(name) == "y"
        ]
    for name in names:
        if not table[name].empty and len(table[name].values) <= len(ids) + 1:
            texts, clash = table.texts_by(_BAG, name)
            own = dict(zip(ids, texts, strict=True))
            if not clash and (
                name not in having["feature"] or could_be_outcome(without_missing(own))
            ):
                found[name] = own
    return found


def _check_ids(table: Table, names: list[str]) -> None:
    """Refuse rows that are no instances, such as those of units or totals."""
    for name in names:
        ids = table[name]
        if "" in ids.values:
            raise DataError(
                f"{table.place(np.argmax(ids.texts == ''), name)}: the bag id is empty. Write it "
                "in every row, or remove the row if it is not data, such as units or totals."
            )
        if (
            name_key(ids.values[ids.codes[-1]]) in _TOTALS
            and (ids.codes == ids.codes[-1]).sum() == 1
        ):
            raise DataError(f"{table.place(-1, name)}: this looks like a row of totals. Remove it.")


def _per_bag(table: Table, name: str, role: str) -> np.ndarray:
    """Return each bag's label, group or fold, and refuse a bag whose rows disagree."""
    texts, clash = table.texts_by(_BAG, name, role)
    instead = "instance label" if role == "label" else "ignore"
    remedy = Remedy("columns", {f"Give {name} the role {instead}": {name: instead}})
    if clash:
        raise DataError(f"{clash} {_ADVICE[role]}", remedy)
    only_test = role == "fold" and set(map(part_within, set(texts) - {""})) == {"test"}
    if role != "label" and not only_test and "" in texts and any(texts):
        row = np.argmax(texts[table[_BAG].codes] == "")
        raise DataError(
            f"{table.place(row, name)}: bag {table[_BAG].texts[row]} has no {role}. Fill it in, "
            "or give the column the role 'ignore'.",
            remedy,
        )
    return texts.astype(str)


def _complete(table: Table, names: list[str], what: str, decimal: str | None) -> np.ndarray:
    """Read columns of times or coordinates, in which no value may be missing."""
    seconds = table[names[0]].seconds if what == "time" and not table[names[0]].numeric else None
    values = numbers_of(table, names, decimal) if seconds is None else seconds[:, None]
    if len(gaps := np.argwhere(~np.isfinite(values))):
        row, column = gaps[0]
        raise DataError(
            f"{table.place(row, names[column])}: the {what} is missing. Fill it in, or give "
            f"{' and '.join(names)} the role 'ignore'.",
            Remedy("columns", {f"Ignore {' and '.join(names)}": dict.fromkeys(names, "ignore")}),
        )
    return values


def _columns_by_role(table: Table, roles: Mapping[str, str]) -> dict[str, list[str]]:
    """List the columns in each role, and refuse roles that cannot make a data set."""
    having: dict[str, list[str]] = {role: [] for role in ROLES}
    for name, role in roles.items():
        if role != "ignore" and (fault := table.uncomputed(name)):
            raise DataError(fault, Remedy("columns", {f"Ignore {name}": {name: "ignore"}}))
        needed = role in ("bag", "feature") or not table[name].empty
        having[role if needed else "ignore"].append(name)
    if not having["feature"] and not having["text"]:
        raise DataError(
            f"{table.name} has no column of numbers to use as a feature: its columns are "
            f"{listed(table.columns, 10)}. If it is a label table, add the data that it labels."
        )
    for role, names in having.items():
        if len(names) > 1 and role not in ("feature", "bag", "label", "ignore"):
            raise DataError(
                f"{listed(names)} all have the role {role!r}. Give it to one column.",
                Remedy("columns"),
            )
    if len(having["x"]) != len(having["y"]):
        raise DataError(
            f"Coordinates in {table.name} need both an x and a y column. Choose both.",
            Remedy("columns"),
        )
    return having


def _refuse_gaps(
    table: Table, names: list[str], values: np.ndarray, of_bags: Container[str]
) -> None:
    """Name the row of a gap. A column that may be the label, or its copy, is judged later."""
    gaps = ~np.isfinite(values)
    for j in np.flatnonzero(gaps.any(axis=0)):
        known = values[~gaps[:, j], j]
        flags = len(known) >= _FLAG_ROWS and len(np.unique(known)) == 2
        gaps[:, j] &= not flags and names[j] not in of_bags
    if gaps.any():
        row, column = np.unravel_index(gaps.argmax(), gaps.shape)
        raise MissingValues.at(table.place(row, names[column]), int(gaps.sum()))


def _roles_note(table: Table, having: dict[str, list[str]]) -> str:
    shown = {role: names for role, names in having.items() if role not in ("feature", "ignore")}
    taken = [f"{role} = {listed(names)}" for role, names in shown.items() if names]
    start = f"Columns of {table.name}" if table.header else f"{table.name} has no header. Assumed"
    return f"{start}: {'; '.join(taken)}."
