"""A column that predicts the label by itself is named before anything is called learned."""

from dataclasses import replace

import numpy as np
import pytest

from milcore import M3I
from milcore.cli import main
from milcore.evaluation.holdout import holdout
from milcore.evaluation.inspection.claims import claims, map_claim
from milcore.evaluation.inspection.shortcuts import shortcuts
from milcore.evaluation.run import train_run
from tests.evaluation.bags import dataset, table
from tests.planted import planted, planted_labels

N = 120


def trained(data):
    return train_run(data, M3I(), *holdout(data), maps=False)


def with_feature(bags, values):
    return [np.column_stack([bag, np.full(len(bag), v)]) for bag, v in zip(bags, values)]  # noqa: B905


def with_ignored(run, **columns):
    ids = run.data.bag_ids
    metadata = {name: dict(zip(ids, map(str, v), strict=True)) for name, v in columns.items()}
    return replace(run, data=replace(run.data, metadata=metadata))


def accession(y):
    """Rises through the first class, then through the next."""
    return 2.024e9 + y.argsort(kind="stable").argsort()


@pytest.fixture(scope="module")
def sound():
    return trained(dataset(*planted(n_bags=N, strength=6)))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_running_number_among_the_features_comes_first(classes):
    bags, y = planted(n_bags=N, classes=classes, strength=0)
    run = trained(dataset(with_feature(bags, accession(y)), y))
    (found,) = shortcuts(run)
    assert (found.column, found.used, found.groupable) == ("f4", True, False)
    assert claims(run)[0].kind == "shortcut" and "f4" in claims(run)[0].text
    assert "learned" not in map_claim(run, "evidence", 1).text


def test_the_size_of_a_bag_is_found():
    rng, y = np.random.default_rng(0), np.arange(N) % 2
    run = trained(dataset([rng.normal(size=(rng.poisson(5 + 20 * k) + 1, 4)) for k in y], y))
    assert [found.column for found in shortcuts(run)] == [None]
    assert "number of instances in a bag" in claims(run)[0].text


def test_an_ignored_site_is_named_before_the_word_learned(sound):
    y = sound.data.y
    site = np.array(["Ayr", "Bath", "Cork", "Derby"])[np.arange(N) // 2 % 2 * 2 + y]
    run = with_ignored(sound, site=site, sex=np.arange(N) // 4 % 2)
    (found,) = shortcuts(run)
    assert (found.column, found.used, found.groupable) == ("site", False, True)
    said = map_claim(run, "evidence", 1).text
    assert said.index("site") < said.index("learned")


def test_dates_and_numbers_held_as_text_are_read_in_order(sound):
    rank = (accession(sound.data.y) - 2.024e9).astype(int)
    run = with_ignored(sound, day=np.datetime64("2024-01-01") + rank, number=rank * 7)
    assert {found.column: found.score > 0.95 for found in shortcuts(run)} == {
        "day": True,
        "number": True,
    }


@pytest.mark.slow
def test_noise_and_weak_predictors_raise_no_alarm(sound):
    alarms = 0
    for rng in map(np.random.default_rng, range(10)):
        noise = {f"c{k}": rng.integers(k, size=N) for k in (2, 5, 1000)}
        alarms += len(shortcuts(with_ignored(sound, age=rng.normal(sound.data.y / 2), **noise)))
    assert alarms == 0


def test_a_column_is_found_among_hundreds():
    (bags, y), rng = planted(n_bags=N, strength=6), np.random.default_rng(1)
    noise = {f"c{j}": rng.normal(size=N) for j in range(200)}
    run = with_ignored(trained(dataset(bags, y)), **noise, number=accession(y))
    assert [found.column for found in shortcuts(run)] == ["number"]


def test_several_labels_to_a_bag():
    bags, y = planted_labels(n_bags=N)
    run = trained(dataset(bags, y))
    assert not shortcuts(run)
    assert [found.column for found in shortcuts(with_ignored(run, ward=y @ [1, 2, 4]))] == ["ward"]


@pytest.mark.slow
@pytest.mark.parametrize("held_out", ["0", "0.25"])
def test_the_command_says_it_before_the_accuracy(tmp_path, capsys, held_out):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    bags = [rng.normal(size=(rng.poisson(3 + 15 * k) + 1, 3)) for k in y]
    (path := tmp_path / "bags.csv").write_text(table(dataset(bags, y)))
    assert (
        main(["train", str(path), "-o", str(tmp_path / "m.milcore"), "--held-out", held_out]) == 0
    )
    printed = capsys.readouterr()
    assert "Possible shortcut" in printed.out.partition("Held-out accuracy")[0]
    assert "Possible shortcut" not in printed.err
