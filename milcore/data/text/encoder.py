"""A pretrained sentence model, run from the files in its folder. No code in there is ever run."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from milcore.data.text.models import CONFIG, LENGTH, POOLING, TOKENIZER, weights_in
from milcore.pretrained.graph import Graph, session

_MOST_TOKENS = 512  # of a sentence, unless the model says fewer: what BERT has positions for


class EncodedSentence(NamedTuple):
    """A sentence's embedding, of length 1, and how much of the sentence the model could take in.

    Attributes:
        unknown: The share of its characters that the model has no token for.
        word_pieces: How many of its tokens hold a letter.
        truncated: Whether it has more tokens than the model reads.
    """

    embedding: np.ndarray
    unknown: float
    word_pieces: int
    truncated: bool


class Encoder:
    """The model in a folder laid out as sentence-transformers saves it. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        config, weights = _settings(folder / CONFIG), weights_in(folder)
        graph = weights.read_bytes() if weights.suffix == ".onnx" else _bert(weights, config)
        self._session = session(graph)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._first_token = _settings(folder / POOLING).get("pooling_mode_cls_token", False)
        self.most_tokens = _settings(folder / LENGTH).get("max_seq_length") or min(
            _MOST_TOKENS, config.get("max_position_embeddings", _MOST_TOKENS)
        )
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.most_tokens)
        self._unknown = {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        self.width = len(self("A sentence.").embedding)

    def __call__(self, sentence: str) -> EncodedSentence:
        """Embed one sentence. Batches are no quicker, and would let a sentence affect others."""
        tokens = self._tokenizer.encode(sentence)
        ids = np.array([tokens.ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        states = np.atleast_2d(states).astype(np.float32)  # some exported graphs pool for us
        pooled = states[0] if self._first_token else states.mean(axis=0)
        lengths = np.diff(tokens.offsets).ravel()
        unknown = lengths[[token in self._unknown for token in tokens.ids]].sum()
        return EncodedSentence(
            pooled / np.linalg.norm(pooled),
            float(unknown / max(1, lengths.sum())),
            sum(any(map(str.isalpha, sentence[start:end])) for start, end in tokens.offsets),
            bool(tokens.overflowing),
        )


def _settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _bert(path: Path, config: dict[str, Any]) -> bytes:
    """Assemble BERT (Devlin and others, 2019), or RoBERTa, which differs only in its positions."""
    kind = config["model_type"]
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): array.astype(np.float32, copy=False)
        for name, array in load_file(path).items()
    }
    graph = Graph(weights, quantised=False, epsilon=config["layer_norm_eps"])
    node, linear, norm = graph.node, graph.linear, graph.norm
    words, positions, segments = (
        weights[f"embeddings.{table}_embeddings.weight"]
        for table in ("word", "position", "token_type")
    )
    first = 0 if kind == "bert" else config["pad_token_id"] + 1
    ids = graph.input("input_ids", np.int64)
    count = node("Shape", ids, start=1)
    placed = node("Slice", positions[first:] + segments[0], np.zeros(1, np.int64), count)
    x = norm(node("Add", node("Gather", words, ids), placed), "embeddings.LayerNorm")
    for layer in (f"encoder.layer.{i}" for i in range(config["num_hidden_layers"])):
        attended = graph.attention(x, f"{layer}.attention.self", config["num_attention_heads"])
        x = node("Add", x, linear(attended, f"{layer}.attention.output.dense"))
        x = norm(x, f"{layer}.attention.output.LayerNorm")
        hidden = node("Gelu", linear(x, f"{layer}.intermediate.dense"))
        x = node("Add", x, linear(hidden, f"{layer}.output.dense"))
        x = norm(x, f"{layer}.output.LayerNorm")
    return graph.serialised(x, words.shape[1])
