"""Sentences that several pages share: what speaks against a run, and where its data is from."""

import streamlit as st

from milcore.data.checks import training_warnings as data_doubts
from milcore.data.dataset import Dataset
from milcore.evaluation.inspection.claims import (
    Claim,
    claims,
    class_claim,
)
from milcore.evaluation.run import Run
from milcore.library.source import Source
from milcore.ui.widgets.text import md

_WHOSE = {
    "own": "Your own data. Nobody else can see it.",
    "shared": "Shared by the owner of this server.",
    "offered": "From this server's data folder, which everyone here can read.",
}


def mapped_bag_set(run: Run, quantity: str) -> str:
    """Say which bags a map of this quantity is about."""
    return "training" if run.trained_on[run.bags_with(quantity)[0]] else "held-out"


def run_warnings(run: Run, shortcuts: bool = True) -> list[str]:
    """List whatever speaks against the run, in plain sentences with a next step."""
    found = [claim for claim in claims(run) if shortcuts or claim.kind != "shortcut"]
    return [*(str(claim) for claim in found if claim.caution), *run.warnings]


def warn_about_class(run: Run, k: int) -> None:
    """Warn if the model finds class k no better than chance. The place is kept either way."""
    with st.container():
        show_warnings([claim for claim in [class_claim(run, k)] if claim.caution])


def show_warnings(sentences: list[str] | list[Claim]) -> None:
    if sentences:
        st.warning("\n\n".join(map(md, sentences)))


def reading_notes(data: Dataset) -> tuple[str, str]:
    """Return the reader's notes as two Markdown lists: those to check, and the rest."""
    doubtful = set(data_doubts(data)) if data.notes else set()
    bullets = {note: f"- {md(note)}\n" for note in data.notes}
    to_check = "".join(bullets.pop(note) for note in list(bullets) if note in doubtful)
    return to_check, "".join(bullets.values())


def about_data(source: Source) -> str:
    """Describe a data set and its origin, in Markdown."""
    if sample := source.sample:
        return f"**{md(sample.title)}.** {md(sample.description)} {md(sample.credit)}"
    shared = source.kind == "own" and source.entry and source.entry.shared
    whose = "Your own data. It is shared with guests." if shared else _WHOSE[source.kind]
    return f"**{md(source.title)}.** {whose}"
