"""Small seeded bags with known witnesses."""

import numpy as np


def planted(seed=0, n_bags=24, classes=2, p=4, sizes=(2, 7), strength=4.0):
    """Bags of noise. The first instance of a bag of class k > 0 is moved along axis k - 1."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_bags) % classes
    bags = [rng.normal(size=(rng.integers(*sizes), p)) for _ in y]
    for bag, k in zip(bags, y, strict=True):
        if k:
            bag[0, k - 1] += strength
    return bags, y


def planted_labels(seed=0, n_bags=40, labels=3, p=4):
    """As `planted`, with one or more labels per bag. Instance k is the witness of label k."""
    rng = np.random.default_rng(seed)
    y = (rng.random((n_bags, labels)) < 0.35).astype(int)
    y[np.arange(n_bags), np.arange(n_bags) % labels] = 1
    bags = [rng.normal(size=(rng.integers(labels, labels + 3), p)) for _ in y]
    for bag, row in zip(bags, y, strict=True):
        bag[range(labels), range(labels)] += 6 * row
    return bags, y
