"""The papers' claims on Learn, and the table across data sets on Compare."""

from dataclasses import replace

import pytest

from milcore import load_sample
from milcore.evaluation.comparison import compare
from milcore.evaluation.folds import Procedure
from milcore.lessons.claims import CLAIMS
from milcore.ui import work


@pytest.mark.slow
def test_the_table_across_data_sets_has_each_ones_own_scores(open_app):
    app = open_app(
        "compare", "standard", view="across", methods="c2b,majority", sets="hybrid,musk1,x"
    )
    for name in ("hybrid", "musk1"):
        alone = compare(load_sample(name), ["c2b"], Procedure(5, 2)).interval("c2b", "accuracy")
        assert f"{alone.mean:.3f}" in app.html
    assert "formulation=balanced" in app.text and "Points, standard" not in app.html


@pytest.fixture
def one_claim(monkeypatch):
    for name, claim in list(CLAIMS.items()):
        if name == "convergence":
            monkeypatch.setitem(CLAIMS, name, replace(claim, wanted=("standard",)))
        else:
            monkeypatch.delitem(CLAIMS, name)


@pytest.mark.slow
def test_one_click_tests_the_claims_and_the_findings_are_kept(open_app, one_claim):
    app = open_app("learn", lesson="claims", claim="convergence")
    assert "The paper says" in app.text and "Positive instances" not in app.html
    assert "Positive instances" in app.press("Test them all").html
    assert "min_novelty=0" in open_app("learn", lesson="claims").text


@pytest.mark.slow
def test_a_check_that_ends_while_its_page_is_drawn_is_shown(open_app, one_claim, monkeypatch):
    need = work.require

    def just_ended(task, label, *arguments, **named):
        assert work.start(task, label).ended.wait(60)
        return need(task, label, *arguments, **named)

    monkeypatch.setattr(work, "require", just_ended)
    assert "Positive instances" in open_app("learn", lesson="claims", claim="convergence").html
