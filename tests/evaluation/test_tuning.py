import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from milcore import M3I, MILMPC
from milcore.evaluation.comparison import compare
from milcore.evaluation.cross_validation.trials import Trial
from milcore.evaluation.folds import Procedure
from milcore.evaluation.tuned import Tuned
from milcore.evaluation.tuning import Search, cells, search
from milcore.models.baselines import SummarySVM
from milcore.models.milmpc.candidates import Candidates
from milcore.models.registry import METHODS
from tests.evaluation.bags import dataset
from tests.planted import planted, planted_labels

SMALL = {"C": (1.0, 100.0), "nc": (1, 3)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "grid"), [(M3I(), {"C": (3.0, 300.0), "margin": (0.05, 0.5)}), (MILMPC(), SMALL)]
)
def test_a_cell_scores_as_a_model_fitted_by_itself(model, grid):
    data = dataset(*planted(n_bags=30, strength=2))
    found = search(data, model, grid, Procedure(3, 1))
    folds = [(split.train, split.test) for split in found.splits]
    for cell, mean in zip(cells(grid), found.means("auc").ravel(), strict=True):
        alone = type(model)(**dict(zip(grid, cell, strict=True)))
        expected = cross_val_score(alone, data.bags, data.y, cv=folds, scoring="roc_auc")
        assert mean == pytest.approx(expected.mean())


@pytest.mark.slow
def test_a_sweep_over_nc_finds_its_candidates_once_per_fold(monkeypatch):
    calls, of = [], Candidates.of
    monkeypatch.setattr(Candidates, "of", lambda *given: calls.append(1) or of(*given))
    search(dataset(*planted()), MILMPC(positive_class=1), {"nc": range(1, 11)}, Procedure(3, 1))
    assert len(calls) == 3


def searched(grid, heights):
    """A search whose cells have these merits, with the folds along the last axis."""
    data, splits = Procedure(heights.shape[-1], 1).prepare(dataset(*planted(n_bags=200)))
    rows = heights.reshape(-1, len(splits))
    trials = [
        Trial(cell, split, None, None, dict.fromkeys(["auc", "balanced_accuracy"], merit), 0, {})
        for cell, row in zip(cells(grid), rows, strict=True)
        for split, merit in enumerate(row)
    ]
    return Search(data, splits, grid, trials, MILMPC())


def test_a_lone_peak_loses_to_a_good_neighbourhood():
    heights = np.full((5, 5, 2), 0.6)
    heights[1, 1], heights[3:, 3:] = 0.9, 0.8
    assert searched({"C": range(5), "nc": range(5)}, heights).recommended() == {"C": 4, "nc": 4}


def test_the_defaults_are_left_only_on_clear_evidence():
    method, rng = METHODS["milmpc"], np.random.default_rng(0)
    defaults = {name: method.defaults[name] for name in method.grid}
    shape = (*map(len, method.grid.values()), 5)
    by_luck = [searched(method.grid, rng.normal(0.8, 0.04, shape)) for _ in range(40)]
    assert np.mean([found.recommended() == defaults for found in by_luck]) >= 0.9
    assert by_luck[0].advice.startswith("No cell is clearly better than the method's defaults")
    heights = rng.normal(0.7, 0.02, shape)
    heights[:2, :2] += 0.2
    found = searched(method.grid, heights)
    assert found.recommended() == {"C": 1, "nc": 1} and "clearly better" in found.advice


def test_a_search_never_sees_the_datas_test_bags():
    data = dataset(*planted(n_bags=36), folds=np.repeat(["test", "train"], [12, 24]))
    for procedure in (None, Procedure(3, 1)):
        assert search(data, MILMPC(), {"nc": (1,)}, procedure).data.bag_ids == data.bag_ids[12:]


@pytest.mark.slow
def test_tuning_on_shuffled_labels_reports_chance():
    data = dataset(*planted(n_bags=60))
    shuffles = [Procedure(3, 1, seed, shuffled=True) for seed in range(4)]
    model, grid = SummarySVM(), {"C": (0.3, 100.0), "statistic": ("mean", "minmax")}
    nested = [compare(data, {"t": Tuned(model, grid)}, p).table().accuracy[0] for p in shuffles]
    best_cell = [search(data, model, grid, p).means("accuracy").max() for p in shuffles]
    assert np.mean(nested) == pytest.approx(0.5, abs=0.08)
    assert np.mean(best_cell) > np.mean(nested)


@pytest.mark.slow
def test_inner_folds_keep_groups_together_and_never_see_the_test_bags(monkeypatch):
    groups = np.arange(36) // 3
    data, fits, fit_scaler = dataset(*planted(n_bags=36), groups=groups), [], MILMPC._fit_scaler
    number = {id(bag): i for i, bag in enumerate(data.bags)}

    def watched(model, bags, membership, given):
        fits.append({number[id(bag)] for bag in bags})
        assert len(set(given)) == len(bags) // 3
        return fit_scaler(model, bags, membership, given)

    monkeypatch.setattr(MILMPC, "_fit_scaler", watched)
    found = compare(data, {"tuned": Tuned(MILMPC(), SMALL)}, Procedure(2, 1))
    half = len(fits) // 2
    for split, own in zip(found.splits, (fits[:half], fits[half:]), strict=True):
        assert any(bags < set(split.train) for bags in own)
        for bags in own:
            assert bags <= set(split.train)
            assert len(bags) == 3 * len(set(groups[list(bags)]))
    assert set(found.fold_scores().tuned_nc) <= set(SMALL["nc"])


def test_a_search_passes_groups_and_prepares_each_fold_once(monkeypatch):
    data, seen, fit_scaler = dataset(*planted(), groups=np.arange(24) // 4), [], MILMPC._fit_scaler
    monkeypatch.setattr(
        MILMPC, "_fit_scaler", lambda *given: seen.append(given[-1]) or fit_scaler(*given)
    )
    search(data, MILMPC(), SMALL, Procedure(2, 1), n_jobs=1)
    assert [np.bincount(groups).tolist() for groups in seen] == [[4, 4, 4]] * 2


@pytest.mark.slow
def test_a_tuned_model_is_its_estimator_with_the_chosen_settings():
    bags, y = planted_labels(n_bags=20)
    tuned = Tuned(MILMPC(), SMALL).fit(bags, y)
    alone = MILMPC(**tuned.best_params_).fit(bags, y)
    assert tuned.best_params_.keys() == SMALL.keys()
    assert tuned.decision_function(bags) == pytest.approx(alone.decision_function(bags))
    assert Tuned(MILMPC()).fit(bags[:3], [0, 0, 1]).best_params_ == {}


@pytest.mark.slow
@pytest.mark.parametrize("model", [M3I(variant="c2b-sc", margin=0.5), MILMPC()])
def test_localisation_is_the_auc_of_the_map_within_positive_bags(model):
    bags, y = planted(n_bags=40, strength=8, sizes=(5, 8))
    truth = [np.outer(np.arange(len(bag)) == 0, [0, k]) for bag, k in zip(bags, y, strict=True)]
    found = search(dataset(bags, y, instance_truth=truth), model, {"C": (model.C,)})
    split = found.splits[0]
    model.fit([bags[i] for i in split.train], y[split.train])
    if isinstance(model, M3I):
        maps = dict(zip(split.train, model.significance_, strict=True))
    else:
        maps = {i: model.explain([bags[i]])[0] for i in split.test}
    pairs = np.vstack([np.column_stack([truth[i][:, 1], maps[i][:, 1]]) for i in maps if y[i]])
    assert found.trials[0].measures["localisation"] == pytest.approx(roc_auc_score(*pairs.T))


@pytest.mark.slow
def test_a_tuned_model_follows_scikit_learn():
    bags, y = planted(n_bags=20)
    tuned = Tuned(MILMPC(), SMALL).fit(X=bags, y=y, marks=[(1, 0, "is", 1)])
    assert tuned.n_features_in_ == 4 and tuned.best_estimator_.mark_effects_ is not None
    assert np.array_equal(tuned.predict_proba(X=bags), tuned.best_estimator_.predict_proba(bags))
    assert tuned.score(X=bags, y=y) == tuned.best_estimator_.score(bags, y)
