"""Attention MIL (Ilse, Tomczak and Welling, 2018), as torchmil implements it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from milcore.bags import Bags, BagsLike
from milcore.errors import DataError
from milcore.models.base import BagClassifier
from milcore.models.codec import Archive, Codec, Part, ZipMembers
from milcore.models.cost import Cost, ProblemShape, scaling_cost
from milcore.models.method import COMPONENTS, Control, Method
from milcore.models.quantities import Quantity, TrainedModel
from milcore.models.scaling import BagScaler, working_features
from milcore.models.training_set import FitCache, TrainingSet
from milcore.progress import Progress

_BATCH = 8  # bags in one step of training; a convention
# The network's parameters under torchmil's names, with their shapes: r working coordinates, h
# hidden units and K classes.
_LAYERS = {
    "embedding": ("feat_ext.0.weight", "hr"),
    "embedding_bias": ("feat_ext.0.bias", "h"),
    "attention": ("pool.fc1.module.weight", "hh"),
    "attention_bias": ("pool.fc1.module.bias", "h"),
    "pooling": ("pool.fc2.weight", "1h"),
    "classifier": ("classifier.weight", "Kh"),
    "classifier_bias": ("classifier.bias", "K"),
}


class ABMIL(BagClassifier):
    """Embed each instance, average the embeddings by learned attention, and classify the mean.

    With h_i = relu(U x_i + u) and a = softmax(w' tanh(V h_i + v)), class k scores
    c_k + sum_i a_i C_k h_i, and each term of that sum is an instance's evidence. Only training
    needs torch. `standardize` and `n_components` are as for `M3I`.

    Attributes:
        weights_: The arrays of `_LAYERS`.
    """

    max_instances = None
    scaler_: BagScaler
    weights_: dict[str, np.ndarray]

    def __init__(
        self,
        epochs: int = 30,
        learning_rate: float = 0.003,
        weight_decay: float = 0.001,
        hidden: int = 64,
        random_state: int = 0,
        standardize: bool = True,
        n_components: int | str | None = "auto",
    ) -> None:
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.hidden = hidden
        self.random_state = random_state
        self.standardize = standardize
        self.n_components = n_components

    def attention(self, X: BagsLike) -> list[np.ndarray]:
        """Return each bag's (n_i,) attention, which sums to 1."""
        bags = self._queries(X, None)
        return bags.restored(self._attend(bags)[1])

    def _embed(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (q, hidden) embeddings of some instances, and their (q,) attention logits."""
        w = self.weights_
        embedded = (points @ w["embedding"].T + w["embedding_bias"]).clip(0)
        logits = np.tanh(embedded @ w["attention"].T + w["attention_bias"]) @ w["pooling"][0]
        return embedded, logits

    def _attend(self, bags: Bags) -> tuple[np.ndarray, np.ndarray]:
        embedded, logits = self._embed(bags.instances)
        raw = np.exp(logits - np.maximum.reduceat(logits, bags.starts)[bags.owner], dtype=float)
        return embedded, raw / np.add.reduceat(raw, bags.starts)[bags.owner]

    def _evidence(self, bags: Bags) -> np.ndarray:
        embedded, attention = self._attend(bags)
        return attention[:, None] * (embedded @ self.weights_["classifier"].T)

    def _class_scores(self, bags: Bags) -> np.ndarray:
        return np.add.reduceat(self._evidence(bags), bags.starts) + self.weights_["classifier_bias"]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._require_number("epochs", 1, whole=True)
        self._require_number("learning_rate", 1e-12, 1)
        self._require_number("weight_decay", 0)
        self._require_number("hidden", 1, 4096, whole=True)
        self._require_number("random_state", 0, whole=True)

    def _fit(self, training: TrainingSet, cache: FitCache, progress: Progress) -> None:
        trained = self._network(training, progress).state_dict()
        weights = {name: trained[key].numpy().copy() for name, (key, _) in _LAYERS.items()}
        if not self.multilabel_:  # softmax ignores what all classes share, so evidence must too
            for name in ("classifier", "classifier_bias"):
                weights[name] -= weights[name].mean(axis=0)
        self.weights_ = weights

    def _network(self, training: TrainingSet, progress: Progress) -> Any:
        """Train torchmil's network, with one output per class and the classes weighted equally."""
        if not METHOD.available:
            raise DataError(METHOD.install)
        progress(0, "Loading torch")
        import torch
        from torch import nn
        from torchmil.models import ABMIL as Network

        bags, rng = training.bags, np.random.default_rng(self.random_state)
        r, labels = bags.instances.shape[1], torch.tensor(training.membership, dtype=torch.float32)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.random_state)
            embedding = nn.Sequential(nn.Linear(r, self.hidden), nn.ReLU())
            network = Network((r,), self.hidden, feat_ext=embedding)
            network.classifier = nn.Linear(self.hidden, labels.shape[1])
        balance = len(labels) / labels.shape[1] / labels.sum(0).clamp(1)
        loss = nn.BCEWithLogitsLoss() if self.multilabel_ else nn.CrossEntropyLoss(balance)
        optimiser = torch.optim.Adam(
            network.parameters(), self.learning_rate, weight_decay=self.weight_decay
        )
        tensors = torch.tensor(bags.instances, dtype=torch.float32).split(bags.sizes.tolist())
        for epoch in range(self.epochs):
            order = rng.permutation(len(bags))
            for first in range(0, len(bags), _BATCH):
                progress((epoch + first / len(bags)) / self.epochs, f"Epoch {epoch + 1}")
                batch = order[first : first + _BATCH]
                padded = nn.utils.rnn.pad_sequence([tensors[i] for i in batch], batch_first=True)
                mask = torch.tensor(np.arange(padded.shape[1]) < bags.sizes[batch, None])
                optimiser.zero_grad()
                loss(network(padded, mask), labels[batch]).backward()
                optimiser.step()
        return network

    def _reorder(self, order: np.ndarray, before: np.ndarray) -> None:
        names = ("classifier", "classifier_bias")
        self.weights_ = self.weights_ | {name: self.weights_[name][order] for name in names}


def _write(model: ABMIL, members: ZipMembers) -> Part:
    members |= {f"abmil/{name}": array for name, array in model.weights_.items()}
    return Part()


def _read(model: ABMIL, state: Part, archive: Archive) -> None:
    size = {"r": model.scaler_.n_coordinates, "h": model.hidden, "K": len(model.classes_), "1": 1}
    model.weights_ = {
        name: archive.numbers(f"abmil/{name}", *(size[axis] for axis in axes))
        for name, (_, axes) in _LAYERS.items()
    }


def _attention(run: TrainedModel, bags: Sequence[int]) -> list[np.ndarray]:
    """Return attention times the bag's size, so that bags of all sizes have one scale."""
    found = run.model.attention([run.data.bags[i] for i in bags])
    return [np.outer(a, np.full(len(run.model.classes_), len(a))) for a in found]


def _activation(model: ABMIL, points: np.ndarray, own: int) -> np.ndarray:
    """Score a point by its evidence beside one other instance, whose attention logit is 0."""
    embedded, logits = model._embed(points)
    return expit(logits)[:, None] * (embedded @ model.weights_["classifier"].T).clip(0)


def _cost(model: ABMIL, shape: ProblemShape) -> Cost:
    seconds, memory = scaling_cost(shape)
    r = working_features(shape.n_features, model.standardize, model.n_components)
    padded = len(shape.sizes) * float(np.quantile(shape.sizes, 1 - 1 / _BATCH))
    epoch = 2e-3 * len(shape.sizes) / _BATCH + 2e-10 * padded * model.hidden * (r + model.hidden)
    return Cost(seconds + model.epochs * epoch, memory + 4e8 + 16 * shape.instances * model.hidden)


METHOD: Method = Method(
    "abmil",
    "Attention MIL",
    "A small neural network that pools a bag's instances by learned attention.",
    ABMIL,
    kind="main",
    stated=("epochs", "learning_rate"),
    extra="abmil",
    module="torchmil",
    controls=(
        Control(
            "epochs",
            "Epochs",
            "How often training passes over the bags. More fit them more closely.",
            (3, 10, 20, 30, 50, 100, 200),
            advanced=False,
        ),
        Control(
            "learning_rate",
            "Learning rate",
            "The size of each step of training.",
            (0.0001, 0.0003, 0.001, 0.003, 0.01),
        ),
        COMPONENTS,
    ),
    cost=_cost,
    activation=_activation,
    learned=Quantity(
        "attention",
        "Attention",
        "What does the model look at?",
        "How much of its bag's attention each {noun} has; 1 is an even share. Attention is the "
        "same for every class.",
        "any",
        "weight",
        ("less attention", "more attention"),
        _attention,
        if_flat="Train for more epochs.",
    ),
    codec=Codec("abmil", ABMIL, Part, _write, _read),
)
