"""A data set in plain text, with enough detail to expose a misread file."""

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.files.disk_bags import stream_bags
from milcore.data.wording import listed

_SHOWN = 8  # features that are listed: as many as fit a line


def describe_dataset(data: Dataset) -> str:
    """Counts, classes, the first bags, the first features' values, and the reader's notes."""
    sizes = data.sizes
    facts = {
        "Name": data.name,
        "Bags": f"{len(data)} ({listed(data.bag_ids)})",
        "Instances": f"{sizes.sum()} ({sizes.min()} to {sizes.max()} a bag, "
        f"median {np.median(sizes):.10g})",
        "Features": f"{len(data.feature_names)} ({listed(data.feature_names, _SHOWN)})",
        "Classes": _classes(data),
    }
    if data.y is not None:
        held = (";".join(np.array(data.class_names)[row]) for row in data.membership[:5])
        facts["First labels"] = ", ".join(label or "(none)" for label in held)
    for title, values in (("Groups", data.groups), ("Folds", data.folds)):
        if values is not None:
            distinct = dict.fromkeys(values.tolist())
            facts[title] = f"{len(distinct)} ({listed(distinct)})"
    extras = {
        "instance names": data.instance_names,
        "instance labels": data.instance_truth,
        "coordinates": data.coords,
        "pictures": data.pictures,
        "texts": data.texts,
        "times": data.times,
    }
    if present := [title for title, value in extras.items() if value is not None]:
        facts["Also"] = ", ".join(present)
    lines = [f"{title + ':':14}{text}" for title, text in facts.items()]
    notes = ["", "Notes:", *(f"- {note}" for note in data.notes)] if data.notes else []
    return "\n".join([*lines, "", *_values(data), *notes])


def _classes(data: Dataset) -> str:
    if data.y is None:
        return "none (unlabelled)"
    counts = zip(data.class_names, data.membership.sum(axis=0), strict=True)
    each = listed((f"{name}: {count}" for name, count in counts), 50)
    return f"{len(data.class_names)}{', multi-label' if data.multilabel else ''} ({each})"


def _values(data: Dataset) -> list[str]:
    """Tabulate the first features and the last, where a label most likely slips in."""
    count = len(data.feature_names)
    shown = sorted({*range(min(count, _SHOWN - 1)), count - 1})
    parts = (bag[:, shown].astype(float) for bag in stream_bags(data.bags))
    lows, sums, highs = np.stack([(p.min(axis=0), p.sum(axis=0), p.max(axis=0)) for p in parts], 1)
    means = sums.sum(axis=0) / data.sizes.sum()
    table = np.column_stack([data.bags[0][0, shown], lows.min(axis=0), means, highs.max(axis=0)])
    width = max(len("Feature"), *(len(data.feature_names[j]) for j in shown))
    lines = [f"{'Feature':{width}}" + "".join(f"{t:>14}" for t in ("first", "min", "mean", "max"))]
    for j, numbers in zip(shown, table, strict=True):
        lines.append(f"{data.feature_names[j]:{width}}" + "".join(f"{n:14.6g}" for n in numbers))
    return lines
