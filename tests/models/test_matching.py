import numpy as np
import pytest
from scipy.spatial.distance import cdist

from milcore import Cancelled
from milcore.bags import Bags
from milcore.matching import nearest


@pytest.fixture(autouse=True, params=["numpy", "compiled"])
def kernel(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr("milcore.matching.COMPILED_PAIRS", 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nearest_equals_a_literal_search(seed, dtype):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 1, 2, 7, 7, 128, 129, 300, 1100], size=14)
    bags = [rng.normal(size=(size, 5)).astype(dtype) for size in sizes]
    queries = rng.normal(size=(2100, 5)).astype(dtype)
    found = nearest(queries, Bags.stack(bags))
    for bag, position, distance in zip(bags, *found, strict=True):
        literal = cdist(queries, bag, "sqeuclidean")
        np.testing.assert_allclose(distance, literal.min(axis=1), atol=1e-4)
        np.testing.assert_allclose(literal[range(len(queries)), position], distance, atol=1e-4)


@pytest.mark.parametrize("size", [4, 200])
def test_the_first_of_equal_instances_wins(size):
    bag = np.ones((size, 2))
    bag[0] = 9
    assert nearest(np.ones((1, 2)), Bags.stack([bag])).position.item() == 1


def test_a_search_can_be_cancelled():
    def cancel(fraction, message):
        raise Cancelled

    with pytest.raises(Cancelled):
        nearest(np.ones((3, 2)), Bags(np.ones((5000, 2)), np.full(50, 100)), cancel)
