import gzip
import sys

import numpy as np
import pytest

from milcore import DataError, load_dataset, load_sample
from milcore.data.files.sources import Upload
from milcore.data.samples import sequences
from milcore.data.text import TextOptions, embed_bags


def test_terms_opens_without_the_sentence_model(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    data = load_sample("terms")
    assert data.class_names == ["changes", "liability", "none", "termination"]
    assert data.sizes.tolist() == list(map(len, data.texts)) == [12] * 200
    clauses = np.array([np.nansum(truth, axis=0) for truth in data.instance_truth])
    assert ((clauses > 0) == data.membership * [1, 1, 0, 1]).all()


@pytest.mark.slow
def test_the_stored_embeddings_are_those_that_new_text_gets():
    data = load_sample("terms").subset([0, 199])
    try:
        fresh = embed_bags(data.texts, TextOptions.of(data.recipe))
    except DataError as error:
        pytest.skip(str(error))
    np.testing.assert_allclose(fresh.bags, data.bags, atol=1e-3)
    assert fresh.feature_names == data.feature_names


def test_heartbeats_is_what_its_file_reads_as():
    data = load_sample("heartbeats")
    read = load_dataset(Upload("beats.csv", gzip.decompress(sequences.HEARTBEATS.read_bytes())))
    assert (len(data), len(data.feature_names), (data.y == "ectopic").sum()) == (181, 42, 31)
    for name in ("bags", "y", "times", "feature_names", "instance_truth"):
        np.testing.assert_equal(getattr(data, name), getattr(read, name), name)
