"""`milcore add`."""

from urllib.parse import parse_qs

import pytest

from milcore import load_dataset
from milcore.cli import main
from milcore.data.images import cutting
from milcore.evaluation.predicting import save_run
from milcore.library.store import Library
from tests.library.examples import assert_same, trained
from tests.runs import example


@pytest.fixture(autouse=True)
def folder(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MILCORE_HOME", str(library.folder))
    for name in ("bags.csv", "new-scenes.zip"):
        (tmp_path / name).write_bytes(example(name).content)


def linked(capsys, library, *arguments):
    """The entry that the printed link leads to."""
    assert main(arguments) == 0
    query = capsys.readouterr().out.split()[-1].removeprefix("/?")
    return library.find(parse_qs(query)["data"][0])


def test_the_printed_link_leads_to_what_was_read(library, capsys):
    entry = linked(capsys, library, "add", "bags.csv", "--name", "R&D 猫")
    expected = load_dataset("bags.csv")
    expected.name = "R&D 猫"
    assert_same(library.data(entry.id), expected)
    assert linked(capsys, library, "add", "bags.csv") == entry
    assert linked(capsys, library, "add", "sample:scenes", "--name", "R&D 猫").name == "R&D 猫-2"


@pytest.mark.parametrize("command", ["add bags.csv --home other", "--home other add bags.csv"])
def test_home_may_stand_on_either_side(library, capsys, command):
    assert linked(capsys, Library("other"), *command.split()).bags
    assert not library.folder.exists()


def test_features_are_computed_once_per_picture_and_recipe(library, capsys, monkeypatch):
    command = ["add", "new-scenes.zip", "--features", "classic"]
    entry = linked(capsys, library, *command)
    cached = len(list(library.folder.glob("cache/*.cached")))
    assert cached == entry.bags
    with monkeypatch.context() as patch:
        patch.setattr(cutting, "decode_with_size", None)
        assert linked(capsys, library, *command) == entry
    assert linked(capsys, library, *command, "--regions", "grid").id != entry.id
    assert len(list(library.folder.glob("cache/*.cached"))) == 2 * cached


@pytest.mark.parametrize(("file", "with_bags"), [("m.milcore", False), ("m.zip", True)])
def test_a_saved_model_is_added(library, capsys, file, with_bags):
    save_run(trained(), file, with_bags)
    entry = linked(capsys, library, "add", file)
    assert (entry.name, entry.bags, len(library.runs(entry.id))) == ("m", 24 * with_bags, with_bags)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv"),
        (["bags.csv", "--name", ""], "characters"),
        (["missing.csv", "--home", "bags.csv"], "cannot be written to"),
        (["m.milcore", "--labels", "bags.csv"], "only --name"),
    ],
)
def test_bad_input_is_named_and_adds_nothing(library, capsys, arguments, cause):
    assert main(["add", *arguments]) == 1
    assert cause in capsys.readouterr().err and library.entries() == []
