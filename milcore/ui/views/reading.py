"""Sentences that say what a map shows, what may be claimed of it, and where the data is from."""

import streamlit as st

from milcore.evaluation.inspection.claims import Claim, claims, class_claim, map_claim
from milcore.evaluation.run import Run
from milcore.library.source import Source
from milcore.ui.gallery import legend
from milcore.ui.text import md
from milcore.viz.overlay import Style
from milcore.viz.scale import scale_of

_WHOSE = {
    "own": "Your own data. Nobody else can see it.",
    "shared": "Shared by the owner of this server.",
    "offered": "From this server's data folder, which everyone here can read.",
}


def side(run: Run, quantity: str) -> str:
    """Say which bags a map of this quantity is about."""
    return "training" if run.trained_on[run.bags_with(quantity)[0]] else "held-out"


def explain_map(run: Run, quantity: str, k: int | None, style: Style, masks: bool) -> None:
    """Show the sentences and the colour bar over a map. Rows of squares bring their own bar."""
    about = run.quantity(quantity)
    classes = range(len(run.data.class_names)) if k is None else [k]
    said = [map_claim(run, quantity, c) for c in classes]
    doubts = [claim for claim in said if claim.caution]
    claim = f" {md(said[0].text)}" if not doubts and len({c.text for c in said}) == 1 else ""
    st.markdown(
        f"**{about.question}** {md(about.reading.format(noun=run.noun))}{claim} These are "
        f"{side(run, quantity)} {run.data.nouns.bag}s, strongest first. Click one to see why."
    )
    if about.bags == "training" and getattr(run.model, "bounded_", False):
        st.caption(
            f"The data is large, so the fit took a few {run.noun}s from each bag. The rest have no "
            f"{about.title.lower()}, which does not make them unimportant: activation and evidence "
            "cover them all."
        )
    caution(doubts[:3])
    if run.data.pictures:
        legend(scale_of(run, quantity), style, masks=masks)


def doubts(run: Run) -> list[str]:
    """List whatever speaks against the run, in plain sentences with a next step."""
    return [*(str(claim) for claim in claims(run) if claim.caution), *run.warnings]


def class_caution(run: Run, k: int) -> None:
    """Warn if the model finds class k no better than chance. The place is kept either way."""
    with st.container():
        caution([claim for claim in [class_claim(run, k)] if claim.caution])


def caution(sentences: list[str] | list[Claim]) -> None:
    if sentences:
        st.warning("\n\n".join(map(md, sentences)))


def about_data(source: Source) -> str:
    """Describe a data set and its origin, in Markdown."""
    if sample := source.sample:
        return f"**{md(sample.title)}.** {md(sample.description)} {md(sample.credit)}"
    shared = source.kind == "own" and source.entry and source.entry.shared
    whose = "Your own data. It is shared with guests." if shared else _WHOSE[source.kind]
    return f"**{md(source.title)}.** {whose}"
