"""Sentences that say what a map shows, what may be claimed of it, and where the data is from."""

import streamlit as st

from milcore.data.checks import doubts as data_doubts
from milcore.data.dataset import Dataset
from milcore.evaluation.inspection.claims import (
    Claim,
    claims,
    class_claim,
    map_claim,
    threshold_note,
)
from milcore.evaluation.inspection.shortcuts import shortcuts
from milcore.evaluation.run import Run
from milcore.library.source import Source
from milcore.ui.page_context import PageContext
from milcore.ui.views.data.outcomes import open_derived
from milcore.ui.widgets.bags import Look, map_legend
from milcore.ui.widgets.text import md
from milcore.viz.scale import scale_of

_MAKES_A_COPY = "Makes a second data set, and trains on that."
_WHOSE = {
    "own": "Your own data. Nobody else can see it.",
    "shared": "Shared by the owner of this server.",
    "offered": "From this server's data folder, which everyone here can read.",
}


def side(run: Run, quantity: str) -> str:
    """Say which bags a map of this quantity is about."""
    return "training" if run.trained_on[run.bags_with(quantity)[0]] else "held-out"


def explain_map(run: Run, quantity: str, k: int | None, look: Look) -> None:
    """Show the sentences and the colour bar over a map."""
    about = run.quantity(quantity)
    classes = range(len(run.data.class_names)) if k is None else [k]
    said = [map_claim(run, quantity, c) for c in classes]
    doubts = [claim for claim in said if claim.caution]
    claim = f" {md(said[0].text)}" if not doubts and len({c.text for c in said}) == 1 else ""
    st.markdown(
        f"**{about.question}** {md(about.reading.format(noun=run.noun))}{claim} These are "
        f"{side(run, quantity)} {run.data.nouns.bag}s, clearest first; click one. "
        + md(threshold_note(run))
        * (side(run, quantity) == "held-out")
    )
    if about.bags == "training" and getattr(run.model, "bounded_", False):
        st.caption(
            f"The data is large, so the fit took a few {run.noun}s from each bag. The rest have no "
            f"{about.title.lower()}, which does not make them unimportant: activation and evidence "
            "cover them all."
        )
    caution(doubts[:3])
    map_legend(run, scale_of(run, quantity), look)


def doubts(run: Run, shortcuts: bool = True) -> list[str]:
    """List whatever speaks against the run, in plain sentences with a next step."""
    found = [claim for claim in claims(run) if shortcuts or claim.kind != "shortcut"]
    return [*(str(claim) for claim in found if claim.caution), *run.warnings]


def show_shortcuts(context: PageContext, run: Run) -> None:
    """Warn of each column that predicts the label by itself, and offer the remedies."""
    for found in shortcuts(run):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(md(f"{found.text} {found.next_step}"))
            if (column := found.column) is None:
                continue
            title, name = context.source.title[:40], column[:20]
            if found.used and st.button("Leave it out", f"without {column}", _MAKES_A_COPY):
                data = context.data.without_features([column], "a shortcut")
                open_derived(context, data, f"{title} without {name}", page="overview")
            if found.groupable and st.button("Group by it", f"by {column}", _MAKES_A_COPY):
                data = context.data.with_groups(column)
                open_derived(context, data, f"{title} grouped by {name}", page="overview")


def class_caution(run: Run, k: int) -> None:
    """Warn if the model finds class k no better than chance. The place is kept either way."""
    with st.container():
        caution([claim for claim in [class_claim(run, k)] if claim.caution])


def caution(sentences: list[str] | list[Claim]) -> None:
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
