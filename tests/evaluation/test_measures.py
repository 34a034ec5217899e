import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from milcore.evaluation.intervals import corrected_interval
from milcore.evaluation.measures import score


@pytest.mark.parametrize("classes", [2, 4])
def test_single_label_scores_agree_with_scikit_learn(classes):
    rng = np.random.default_rng(0)
    y, scores = rng.integers(classes, size=60), rng.dirichlet(np.ones(classes), 60)
    guess, one_hot = scores.argmax(axis=1), np.eye(classes, dtype=bool)
    ranked = scores[:, 1] if classes == 2 else scores
    assert score(one_hot[y], scores, one_hot[guess], False) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, guess),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, guess),
            "auc": metrics.roc_auc_score(y, ranked, multi_class="ovr"),
        }
    )


def test_multi_label_scores_on_a_worked_example():
    truth = np.array([[1, 0, 1], [0, 1, 0]], dtype=bool)
    scores = np.array([[0.9, 0.5, -0.1], [0.4, 0.2, -0.3]])
    assert score(truth, scores, scores > 0, True) == pytest.approx(
        {
            "micro_f1": 4 / 7,
            "macro_f1": (2 / 3 + 2 / 3 + 0) / 3,
            "hamming_loss": 3 / 6,
            "one_error": 1 / 2,
            "coverage": (2 + 1) / 2,
            "ranking_loss": 1 / 2,
            "average_precision": ((1 + 2 / 3) / 2 + 1 / 2) / 2,
            "accuracy": 0,
        }
    )


def test_the_interval_is_the_paired_t_widened_for_overlap():
    values = np.random.default_rng(0).normal(0.02, 0.05, 30)
    plain = stats.ttest_1samp(values, 0)
    assert corrected_interval(values, 0)[1:] == pytest.approx(
        (*plain.confidence_interval(), plain.pvalue)
    )
    found = corrected_interval(values, 1 / 9)
    widening = (found.high - found.low) / np.ptp(plain.confidence_interval())
    assert widening == pytest.approx(np.sqrt(1 + 30 / 9))


def test_constant_or_missing_scores_give_no_false_certainty():
    assert corrected_interval([0, 0, 0], 0.5) == (0, 0, 0, 1)
    assert np.isnan(corrected_interval([0.8, np.nan], 0.5).low)
