"""The samples whose instances come in order: sentences of contracts, and beats of an ECG."""

import csv
import gzip
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from milcore.data.dataset import Dataset
from milcore.data.labels.classes import instance_truth_from
from milcore.data.text import TextOptions, embed_bags, models
from milcore.paths import SAMPLE_DATA

TERMS, HEARTBEATS = SAMPLE_DATA / "terms/terms.csv", SAMPLE_DATA / "heartbeats.csv.gz"
_EMBEDDINGS = TERMS.with_name("embeddings.npy")

Rows = list[dict[str, str]]


def load_terms() -> Dataset:
    """Load the passages with their stored embeddings, so that nothing is downloaded."""
    passages = _passages()
    embeddings = np.load(_EMBEDDINGS).astype(np.float32)
    bags = np.split(embeddings, np.cumsum([len(rows) for rows in passages.values()])[:-1])
    return replace(
        _with_truth(passages, bags, [f"embedding {j}" for j in range(embeddings.shape[1])]),
        groups=np.array([rows[0]["company"] for rows in passages.values()]),
        texts=[[row["text"] for row in rows] for rows in passages.values()],
        recipe={"text_encoder": models.DEFAULT_ID},
    )


def store_terms() -> None:
    """Embed the sentences afresh, and write what `load_terms` reads."""
    texts = [[row["text"] for row in rows] for rows in _passages().values()]
    np.save(_EMBEDDINGS, np.concatenate(embed_bags(texts, TextOptions.of({})).bags, dtype="<f2"))


def load_heartbeats() -> Dataset:
    with gzip.open(HEARTBEATS, "rt", encoding="utf-8", newline="") as file:
        strips = _rows_by(file, "bag")
    names = [name for name in strips["strip000"][0] if name.startswith("mV")]
    bags = [np.array([itemgetter(*names)(row) for row in rows], float) for rows in strips.values()]
    times = [np.array([row["time"] for row in rows], float) for rows in strips.values()]
    return replace(_with_truth(strips, bags, names), times=times)


def _passages() -> dict[str, Rows]:
    with TERMS.open(encoding="utf-8", newline="") as file:
        return _rows_by(file, "passage")


def _rows_by(lines: Iterable[str], column: str) -> dict[str, Rows]:
    return {bag: list(rows) for bag, rows in groupby(csv.DictReader(lines), itemgetter(column))}


def _with_truth(table: dict[str, Rows], bags: list[np.ndarray], names: list[str]) -> Dataset:
    y = np.array([rows[0]["label"] for rows in table.values()])
    data = Dataset(bags, y, list(table), np.unique(y).tolist(), names)
    flags = [np.array([row["instance_label"] for row in rows]) for rows in table.values()]
    return replace(
        data, instance_truth=instance_truth_from(flags, data.membership, data.class_names)
    )
