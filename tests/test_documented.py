"""What the manual of release 0.1.0 shows keeps working. Its URLs are in tests/ui/test_links.py."""

import inspect
import re
from pkgutil import resolve_name

import pytest

from milcore import M3I, MILMPC, load_sample
from milcore.cli import main

# Each name, with the parameters that the manual passes by keyword.
NAMES = {
    "milcore:M3I": "C margin variant formulation max_rounds shrinkage standardize n_components "
    "max_instances",
    "milcore:MILMPC": "nc C min_novelty positive_class standardize n_components max_instances",
    "milcore:Dataset": "",
    "milcore:DataError": "",
    "milcore:Cancelled": "",
    "milcore:load_dataset": "labels missing training columns header feature_names regions "
    "n_regions features drop_blank masks patch_size coordinate_scale",
    "milcore:load_sample": "",
    "milcore:load_model": "",
    "milcore:save_model": "with_bags",
    "milcore.data.generators:generate": "",
    "milcore.data.checks:MissingValues": "",
    "milcore.data.tables:preview_table": "",
    "milcore.data.samples.build": "",
    "milcore.evaluation.comparison:compare": "n_jobs",
    "milcore.evaluation.explanation:Explanation": "bag",
    "milcore.evaluation.folds:Procedure": "folds repeats own_folds tuning",
    "milcore.evaluation.holdout:holdout": "",
    "milcore.evaluation.methods:make_method": "",
    "milcore.evaluation.predicting:predict_run": "",
    "milcore.evaluation.predicting:read_new": "",
    "milcore.evaluation.predicting:save_run": "with_bags",
    "milcore.evaluation.run:train_run": "",
    "milcore.evaluation.trust:check_trust": "",
    "milcore.evaluation.tuned:Tuned": "",
    "milcore.evaluation.tuning:search": "n_jobs",
    "milcore.export.comparison:to_latex": "",
    "milcore.export.comparison:to_text": "",
    "milcore.export.report:html_report": "",
    "milcore.export.overlays:overlays_zip": "",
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
    "milcore.viz.overlay:overlay": "",
    "milcore.viz.scale:scale_of": "",
}
READING = (
    "--labels --column --header --no-header --missing --regions --n-regions --features "
    "--drop-blank --masks --patch-size --coordinate-scale"
)
FLAGS = {
    "": "--port --host --data-dir --no-browser",
    "info": READING,
    "train": f"--method -o --set --held-out --without-bags {READING}",
    "predict": f"--instances {READING}",
    "evaluate": f"--method --json --folds --repeats --seed --shuffle-labels --jobs --csv --latex "
    f"{READING}",
}
METHODS = (
    "m3i c2b-sc c2b-m c2b milmpc m3i-tuned milmpc-tuned miles mi-svm minmax-svm mean-svm bag-size "
    "majority"
)
SAMPLES = "scenes scenes-multilabel digits musk1 musk2 elephant corel standard generalised hybrid"


def lacks(thing, members):
    return [name for name in members.split() if not hasattr(thing, name)]


@pytest.mark.parametrize("name", NAMES)
def test_names_and_their_keywords(name):
    thing = resolve_name(name)
    assert thing is not None
    if keywords := NAMES[name].split():
        assert inspect.signature(thing).bind_partial(**dict.fromkeys(keywords))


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
    assert not lacks(data, f"{members} recipe region_map subset pictures")
    m3i, milmpc = (make().fit(data.bags, y=data.y, progress=None) for make in (M3I, MILMPC))
    both = "predict score classes_ decision_function class_scores explain sweep history_"
    assert not lacks(m3i, f"{both} stop_reason_ c2b_distances metrics_ significance_")
    assert not lacks(milmpc, f"{both} stop_reason_ transform")
    (found,) = milmpc.concept_sets_.values()
    assert not lacks(found, "relevance concepts history stop_reason")
    assert m3i.explain(data.bags[:1])[0].shape == (8, 2)


def test_members_of_runs_explanations_and_comparisons():
    from milcore.evaluation.comparison import compare
    from milcore.evaluation.explanation import Explanation
    from milcore.evaluation.folds import Procedure
    from milcore.evaluation.holdout import holdout
    from milcore.evaluation.run import train_run
    from milcore.evaluation.tuning import search

    data = load_sample("standard")
    run = train_run(data, M3I(C=100, margin=0.3), *holdout(data))
    assert not lacks(run, "test predicted model")
    assert run.values("evidence", [run.test[0]])[0].shape == (8, 2)
    why = Explanation(run, run, bag=run.test[0])
    k = why.scores.argmax()
    assert not lacks(why.matched(why.ranked(k)[0], k), "bag significance share")
    comparison = compare(data, {"mine": M3I()}, Procedure(folds=2, repeats=1))
    assert len(comparison.table()) == 1 and len(comparison.fold_scores()) == 2
    assert 0 <= comparison.interval("mine", "accuracy")[0] <= 1
    found = search(data, MILMPC(), {"C": (1, 10), "nc": (3, 10)})
    assert found.means("accuracy").shape == (2, 2) and set(found.recommended()) <= {"C", "nc"}
