"""The manual's examples run, its links lead somewhere, and the docstrings' examples hold."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
from cachetools import cached

from milcore.cli import main
from milcore.data.images import dinov2
from milcore.data.samples import example_files
from milcore.export import report
from tests.driving import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
REGISTER_AND_TEST = """
import pytest
from milcore.models import registry

registry.METHODS[METHOD.name], registry.CODECS[CODEC.name] = METHOD, CODEC
raise SystemExit(pytest.main(["tests/evaluation/test_contract.py", "-k", METHOD.name]))
"""
TUTORIAL_FOLDER = "sample_data/platelets/images"
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "milcore").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
# Several pages read the same pictures.
shared_tokens = cached({}, lambda picture, *version: (picture.tobytes(), *version))(dinov2.tokens)


def examples(page):
    """Python blocks, and the `milcore` subcommands of shell blocks."""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            yield code
        elif language == "sh":
            yield from (
                shlex.split(c, comments=True) for c in re.findall(r"(?m)^milcore ([a-z].*)", code)
            )


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    if re.search("class-folders.zip|platelets/images", page.read_text("utf-8")):
        try:
            dinov2.download()
        except dinov2.WeightsUnavailable:
            pytest.skip("DINOv2's weights cannot be downloaded")
    monkeypatch.chdir(tmp_path)
    for name, (_, content) in example_files().items():
        (tmp_path / name).write_bytes(content)
    for folder in (ROOT / TUTORIAL_FOLDER).iterdir():  # a few pictures show that the code runs
        copy = tmp_path / TUTORIAL_FOLDER / folder.name
        shutil.copytree(folder, copy, ignore=lambda _, names: sorted(names)[8:])
    monkeypatch.setattr(report, "MOST_BAGS", 2)
    monkeypatch.setattr(dinov2, "tokens", shared_tokens)
    namespace = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), namespace)
        else:
            assert main(example[: example.index(">")] if ">" in example else example) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_named_source_files_exist(page):
    text = page.read_text("utf-8")
    paths = re.findall(r"\b(?<![./])(?:milcore|tests|benchmarks|pages)/[\w/*]*(?:\.py)?", text)
    assert [path for path in paths if not any(ROOT.glob(path))] == []
    modules = re.findall(r"`([\w/]+\.py)`", text)
    sources = [ROOT / "app.py", *ROOT.glob("milcore/**/*.py"), *ROOT.glob("tests/**/*.py")]
    for module in set(modules) - set(paths):
        assert any(source.match(module) for source in sources), module


@pytest.mark.slow
def test_the_example_method_keeps_the_contract():
    method, _ = examples(ROOT / "docs" / "architecture.md")
    command = [sys.executable, "-c", method + REGISTER_AND_TEST]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed
