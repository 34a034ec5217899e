"""The names and flags that any release's manual shows keep working."""

import inspect
import re
from pkgutil import resolve_name

import pytest

from milcore import M3I, MILMPC, load_sample
from milcore.cli import main
from milcore.data.load import readers

# Each name, with the parameters that the manual passes by keyword.
NAMES = {
    "milcore:M3I": "C margin variant formulation max_rounds shrinkage standardize n_components "
    "max_instances start exact",
    "milcore:MILMPC": "nc C min_novelty positive_class standardize n_components max_instances "
    "concept exact",
    "milcore:M3I.class_scores": "own",
    "milcore:M3I.explain": "own",
    "milcore:M3I.c2b_distances": "own",
    "milcore:M3I.fit": "X y progress groups",
    "milcore:MILMPC.fit": "X y progress groups",
    "milcore:train": "model",
    "milcore:Mark": "",
    "milcore:Dataset": "",
    "milcore:DataError": "",
    "milcore:Cancelled": "",
    "milcore:load_dataset": "",
    "milcore:load_sample": "cut",
    "milcore:load_model": "",
    "milcore:save_model": "with_bags",
    "milcore.data.generators:generate": "",
    "milcore.data.checks:MissingValues": "",
    "milcore.data.tables:preview_table": "",
    "milcore.data.samples.build": "",
    "milcore.evaluation.comparison:compare": "n_jobs dask",
    "milcore.evaluation.corrections:look_alikes": "",
    "milcore.evaluation.corrections:suggestions": "count k",
    "milcore.evaluation.inspection.claims:claims": "",
    "milcore.evaluation.explanation:Explanation": "bag",
    "milcore.evaluation.folds:Procedure": "folds repeats own_folds tuning",
    "milcore.evaluation.holdout:holdout": "share seed",
    "milcore.evaluation.methods:make_method": "",
    "milcore.evaluation.predicting:predict_run": "",
    "milcore.evaluation.predicting:read_new": "",
    "milcore.evaluation.predicting:save_run": "with_bags",
    "milcore.evaluation.run:train_run": "",
    "milcore.evaluation.run:Run.show": "bag label quantity",
    "milcore.evaluation.run:Run.report": "note",
    "milcore.evaluation.trust:check_trust": "",
    "milcore.evaluation.tuned:Tuned": "",
    "milcore.evaluation.tuning:search": "n_jobs",
    "milcore.export.comparison:to_latex": "",
    "milcore.export.comparison:to_text": "",
    "milcore.export.report:html_report": "note",
    "milcore.export.overlays:overlays_zip": "style",
    "milcore.export.overlays:masks_zip": "",
    "milcore.export.sheet:before_after_png": "",
    "milcore.export.sheet:gallery_png": "",
    "milcore.export.tables:group_predictions": "",
    "milcore.export.spreadsheet:to_csv": "",
    "milcore.export.tables:predictions": "",
    "milcore.export.tables:instance_scores": "",
    "milcore.export.tables:top_instances": "",
    "milcore.export.tables:class_results": "",
    "milcore.export.tables:learned_metrics": "",
    "milcore.export.tables:concept_members": "",
    "milcore.models.saving:read_saved": "",
    "milcore.models.baselines:MILES": "",
    "milcore.models.baselines:BagSize": "",
    "milcore.models.baselines:Majority": "",
    "milcore.models.baselines:MiSVM": "",
    "milcore.models.baselines:SummarySVM": "",
    "milcore.viz.metrics:Metrics.of": "",
    "milcore.viz.metrics:Metrics.change": "",
    "milcore.viz.metrics:heatmap": "",
    "milcore.viz.overlay:overlay": "style",
    "milcore.viz.overlay:draw": "",
    "milcore.viz.scale:scale_of": "",
}
OPTIONS = (
    "labels missing training columns header feature_names regions n_regions features drop_blank "
    "masks patch_size coordinate_scale encoding decimal medians levels slides feature_set "
    "tile_microns trusted cache dinov2_version pattern text_model colour_profiles"
)
READING = (
    "--labels --column --header --no-header --missing --regions --n-regions --features "
    "--drop-blank --masks --patch-size --coordinate-scale --encoding --decimal --slides "
    "--feature-set --tile-microns --pattern --text-model"
)
FLAGS = {
    "": "--port --host --data-dir --no-browser --home --dask",
    "add": f"--name --home {READING}",
    "info": f"--toml {READING}",
    "train": f"--method -o --set --held-out --without-bags {READING}",
    "predict": f"--instances --groups {READING}",
    "evaluate": f"--method --json --folds --repeats --seed --shuffle-labels --jobs --csv --latex "
    f"--list --dask {READING}",
}
METHODS = (
    "m3i c2b-sc c2b-m c2b milmpc m3i-tuned milmpc-tuned miles mi-svm minmax-svm mean-svm bag-size "
    "majority m3i-paper milmpc-single citation-knn extra-trees"
)
SAMPLES = (
    "flowers scenes scenes-multilabel digits musk1 musk2 elephant corel standard generalised "
    "hybrid platelets terms heartbeats"
)


def lacks(thing, members):
    return [name for name in members.split() if not hasattr(thing, name)]


@pytest.mark.parametrize("name", NAMES)
def test_names_and_their_keywords(name):
    thing = resolve_name(name)
    assert thing is not None
    if keywords := NAMES[name].split():
        assert inspect.signature(thing).bind_partial(**dict.fromkeys(keywords))


def test_options_of_load_dataset():
    known = {name for reader in readers() for name in reader.Options.model_fields}
    assert set(OPTIONS.split()) <= known


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    assert set(FLAGS[command].split()) <= set(re.findall(r"-[\w-]+", capsys.readouterr().out))


def test_method_and_sample_names():
    make_method = resolve_name("milcore.evaluation.methods:make_method")
    assert all(hasattr(make_method(name), "fit") for name in METHODS.split())
    assert set(SAMPLES.split()) <= set(resolve_name("milcore.data.samples:SAMPLES"))


def test_members_of_data_and_estimators():
    data = load_sample("standard")
    members = "bags y bag_ids class_names feature_names groups folds coords instance_truth notes"
    assert not lacks(data, f"{members} recipe region_map subset pictures unlabelled candidates")
    assert not lacks(data, "with_outcome left_out_names with_feature marks with_marks")
    assert not lacks(data, "texts times with_groups")
    m3i, milmpc = (make().fit(data.bags, y=data.y, progress=None) for make in (M3I, MILMPC))
    both = "predict score classes_ decision_function class_scores explain sweep history_"
    both += " predict_proba choices bounded_ probability_thresholds_"
    assert not lacks(m3i, f"{both} stop_reason_ c2b_distances metrics_ significance_")
    assert not lacks(milmpc, f"{both} stop_reason_ transform positive_class_")
    (found,) = milmpc.concept_sets_.values()
    assert not lacks(found, "relevance concepts history stop_reason")
    assert m3i.explain(data.bags[:1])[0].shape == (8, 2)


@pytest.mark.slow
def test_members_of_runs_explanations_and_comparisons():
    from milcore.evaluation.comparison import compare
    from milcore.evaluation.explanation import Explanation
    from milcore.evaluation.folds import Procedure
    from milcore.evaluation.holdout import holdout
    from milcore.evaluation.run import train_run
    from milcore.evaluation.tuning import search

    data = load_sample("standard")
    run = train_run(data, M3I(C=100, margin=0.3), *holdout(data))
    assert not lacks(run, "train test predicted model pixel_map top")
    assert not lacks(run, "probabilities quantities description witness_class likeness_map")
    assert run.likeness.bounded is False
    assert run.values("evidence", [run.test[0]])[0].shape == (8, 2)
    why = Explanation(run, run, bag=run.test[0])
    assert why.prediction and why.contrast().sentence
    k = why.scores.argmax()
    assert not lacks(why.matched(why.ranked(k)[0], k), "bag significance share")
    comparison = compare(data, {"mine": M3I()}, Procedure(folds=2, repeats=1))
    assert len(comparison.table()) == 1 and len(comparison.fold_scores()) == 2
    assert 0 <= comparison.interval("mine", "accuracy")[0] <= 1
    found = search(data, MILMPC(), {"C": (1, 10), "nc": (3, 10)})
    assert found.advice
    assert found.means("accuracy").shape == (2, 2) and set(found.recommended()) <= {"C", "nc"}
