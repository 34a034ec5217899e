"""A verdict on a paper's claim follows the numbers, whichever way they go."""

import json
from dataclasses import replace

import numpy as np
import pytest

from milcore import M3I, load_sample
from milcore.data.dataset import Dataset
from milcore.lessons.claims import CLAIMS
from milcore.lessons.claims.experiments import PROCEDURE
from milcore.progress import silent

AHEAD, LEVEL, BEHIND = [0.1, 0.02, 0.18, 0], [0.1, -0.02, 0.22, 0], [-0.1, -0.18, -0.02, 0]


def measured(claim, data):
    return json.loads(json.dumps(claim.measure(data, silent)))


@pytest.fixture(scope="module")
def comparison():
    claim = replace(CLAIMS["distance"], method="c2b-sc", rivals=("majority",), beside=())
    return claim, measured(claim, load_sample("standard"))


@pytest.mark.slow
def test_a_comparison_is_won_and_lost_by_its_scores(comparison):
    claim, result = comparison
    finding = claim.judge({"Points": result})
    assert finding.ruling == "Holds" and finding.table.bold == {("C2B-SC", "Points")}
    assert finding.table.cells["Points"].iloc[1].startswith("0.500")
    assert "formulation=balanced" in finding.table.to_latex()
    turned = replace(claim, method="majority", rivals=("c2b-sc",))
    assert (
        turned.judge({"Points": measured(turned, load_sample("standard"))}).ruling == "Contradicted"
    )


@pytest.mark.parametrize(
    ("leads", "better", "no_worse"),
    [
        ([AHEAD, LEVEL], "Holds", "Holds"),
        ([LEVEL, LEVEL], "Not shown", "Holds"),
        ([AHEAD, BEHIND], "Mixed", "Mixed"),
        ([LEVEL, BEHIND], "Contradicted", "Contradicted"),
    ],
)
def test_only_clear_differences_count(comparison, leads, better, no_worse):
    claim, result = comparison
    results = {str(k): result | {"leads": {"majority": lead}} for k, lead in enumerate(leads)}
    assert claim.judge(results).ruling == better
    assert replace(claim, no_worse=True).judge(results).ruling == no_worse


@pytest.fixture(scope="module")
def times():
    return measured(CLAIMS["speed"], load_sample("standard"))


@pytest.mark.parametrize(("m3i", "ruling"), [(1, "Holds"), (9, "Not shown"), (30, "Contradicted")])
def test_speed_follows_the_times(times, m3i, ruling):
    times["m3i"][1], times["citation-knn"][1] = m3i, 10
    assert CLAIMS["speed"].judge({"Points": times}).ruling == ruling


@pytest.mark.slow
def test_the_threshold_is_the_mean_distance_of_a_classs_own_bags():
    rng = np.random.default_rng(0)
    y = np.array([[1, 0], [0, 1], [1, 1]] * 10)
    bags = [rng.normal(size=(4, 2)) + np.vstack([5 * np.diag(row), np.zeros((2, 2))]) for row in y]
    data = Dataset(bags, y, list(map(str, range(30))), ["a", "b"], ["u", "v"])
    expected = []
    for split in PROCEDURE.prepare(data)[1]:
        train = data.subset(split.train)
        distances = M3I().fit(train.bags, train.y).c2b_distances(train.bags, np.arange(len(train)))
        expected.append([distances[train.y[:, k] == 1, k].mean() for k in range(2)])
    result = measured(CLAIMS["threshold"], data)
    np.testing.assert_allclose(result["thresholds"], np.mean(expected, axis=0))
    assert CLAIMS["threshold"].judge({"Planted": result}).table.cells.shape == (3, 2)


def test_convergence_is_judged_by_the_papers_rule_and_the_floor_is_called_ours():
    claim = CLAIMS["convergence"]
    result = measured(claim, load_sample("standard"))
    assert result["positives"] == 40 * 8 and result["ours"][-1] <= result["paper"][-1]
    short, whole = (result | {"paper": [40, size]} for size in (300, 320))
    assert claim.judge({"a": short}).ruling == "Holds"
    finding = claim.judge({"a": whole})
    assert finding.ruling == "Contradicted" and "ours" in finding.figure.layout.title.text
