"""The Concepts page: a contact sheet of all concepts, and one of them close up."""

from collections.abc import Collection
from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from milcore.data.wording import counted
from milcore.evaluation.run import Run
from milcore.export.sheet import concepts_png
from milcore.models.milmpc import concepts
from milcore.models.milmpc.concepts import ConceptAnalysis, FeatureDeviation
from milcore.models.milmpc.selection import STOP_REASONS
from milcore.ui import work
from milcore.ui.page_context import KeyedRun, PageContext
from milcore.ui.session import set_query, thumbnails_of
from milcore.ui.web import component
from milcore.ui.widgets import choices
from milcore.ui.widgets.bags import show_instances
from milcore.ui.widgets.charts import chart, pictures_first
from milcore.ui.widgets.downloads import figure_download
from milcore.ui.widgets.gallery import is_narrow
from milcore.ui.widgets.text import md
from milcore.viz import concepts as figures
from milcore.viz.faces import face_of

_sheet = component("concepts")
_PER_CARD = 3  # pictures of members on a concept's card; a wider drawing fills it alone
_MEMBERS, _WIDE_MEMBERS = 8, 3  # to a page of the close-up: two rows of pictures, or wider drawings
_LAZY_PICTURE = Markup('<img loading="lazy" alt="" src="{}/{}/{}">')


def choose_class(context: PageContext, run: Run) -> int:
    """Offer the classes that have concepts."""
    classes = [k for k, found in concepts.concept_sets(run).items() if found.concepts]
    names, resets = run.data.class_names, ["concept", "page"]
    k = choices.pick_class(
        names, "class", "Concepts of", classes, context.focus_class(run), resets=resets
    )
    assert k is not None
    return k


def choose_concept(run: Run, k: int, analysis: ConceptAnalysis) -> int:
    """Offer the concepts by their numbers, and start on the one that contributes most."""
    found, step = concepts.concept_sets(run)[k], analysis.by_contribution[0].number
    if (count := len(found.concepts)) > 1:
        steps = {str(number): str(number) for number in range(1, count + 1)}
        label = "Replay the selection: concept"
        slider = partial(st.select_slider, width=230)
        step = int(choices.pick(slider, "concept", label, steps, str(step), resets=["page"]))
    st.markdown(
        f"{counted(count, 'concept')} with {found.history[-1]['size']:,} of the "
        f"{len(found.relevance):,} {run.noun}s in the class's training {run.data.nouns.bag}s. "
        f"{STOP_REASONS[found.stop_reason]}",
        width=400,
    )
    return step


def require_analysis(
    context: PageContext, shown: KeyedRun, k: int, label: str
) -> ConceptAnalysis | None:
    """Return the analysis of class k's concepts, or show its progress."""
    key = "concept analysis", context.source.identity_of(shown.key), k
    with st.container():
        task = work.Call(key, partial(concepts.analyse_concepts, shown.run, k))
        return work.require(task, label, "Try again")


def sheet(run: Run, k: int, analysis: ConceptAnalysis, step: int) -> None:
    """Show all concepts as cards, by their contribution."""
    with st.container(horizontal=True, vertical_alignment="center"):
        about = "A concept's share of the gap in score between the class and the other bags."
        st.markdown("**All concepts**, by contribution", help=about, width="stretch")
        figure_download(lambda: concepts_png(run, k, analysis.by_contribution), run)
    _cards(run, k, analysis, "sheet", analysis.by_contribution[0].contribution, step)


def sheets(
    before: Run, after: Run, k: int, old: ConceptAnalysis, new: ConceptAnalysis, step: int
) -> None:
    """Show two runs' concepts on one scale, with those lost and those gained first."""
    gained, lost = concepts.gained_and_lost(before, after, k)
    most = max(concept.contribution for concept in (*old.concepts, *new.concepts))
    left, right = st.columns(2)
    with left:
        st.markdown(f"**Before**: {counted(len(old.concepts), 'concept')}, {len(lost)} lost")
        _cards(before, k, old, "sheet before", most, None, lost, "lost")
    with right:
        st.markdown(f"**After**: {counted(len(new.concepts), 'concept')}, {len(gained)} new")
        _cards(after, k, new, "sheet", most, step, gained, "new")


def close_up(run: Run, k: int, analysis: ConceptAnalysis, step: int) -> None:
    """Show the members of concept number `step`, and what sets it apart."""
    name, row = md(run.data.class_names[k]), concepts.concept_sets(run)[k].history[step - 1]
    instances = concepts.members(run, k, step)
    st.markdown(
        f"**Concept {step} of {name}** has one {run.noun} from each of "
        f"{counted(len(instances), run.data.nouns.bag)}, "
        f"{row['novelty']} of them new. {md(analysis.concepts[step - 1].sentence)}"
    )
    place = st.container()
    page = choices.paginate(instances, _MEMBERS if is_narrow(face_of(run)) else _WIDE_MEMBERS)
    with place:
        show_instances(run, page, k, "members")
    if deviations := _deviations(run, analysis, step):
        title = f"What sets concept {step} of {run.data.class_names[k]} apart"
        chart(figures.profile_bars(deviations), "profile", title)


def curves(run: Run, k: int, analysis: ConceptAnalysis, step: int, before: Run | None) -> None:
    """Plot the selection, with concept number `step` shaded."""
    found, name = concepts.concept_sets(run)[k], run.data.class_names[k]
    earlier = concepts.concept_sets(before).get(k) if before else None
    pictures_first()
    size, merit, worth = st.columns(3)
    with size:
        figure = figures.size_curve(found, run.model.nc, step, earlier)
        chart(figure, "concept-set-size", f"Size of the concept set of {name}")
    with merit:
        figure = figures.relevance_and_novelty(found, run.model.min_novelty, step)
        chart(figure, "relevance-and-novelty", f"Relevance and novelty of {name}'s concepts")
    with worth:
        title = f"Contribution of each concept of {name}"
        chart(figures.contribution_bars(analysis.concepts, step), "use", title)


def choose(number: int) -> None:
    """Select a concept. Call this from a page's body, not from a callback."""
    set_query(concept=number, page=None)
    st.rerun()


def _deviations(run: Run, analysis: ConceptAnalysis, number: int) -> list[FeatureDeviation]:
    """List the features that set a concept apart, unless their names mean nothing."""
    return analysis.profiles[number - 1] if analysis.profiles and not run.data.described else []


def _cards(
    run: Run,
    k: int,
    analysis: ConceptAnalysis,
    key: str,
    most: float,
    chosen: int | None,
    changed: Collection[int] = (),
    badge: str = "",
) -> None:
    """Draw the cards. A contribution of `most` fills a bar; without `chosen`, none is a button."""
    cards: list[dict[str, Any]] = []
    # Pictures are fetched as they scroll into view: a hundred concepts' would add 2 MB to the page.
    face, url, bags = face_of(run), thumbnails_of(run.data), []
    for concept in sorted(analysis.by_contribution, key=lambda each: each.number not in changed):
        deviations = _deviations(run, analysis, concept.number)[:2]
        members = concepts.members(run, k, concept.number)[: _PER_CARD if is_narrow(face) else 1]
        bags += [one.bag for one in members]
        cards.append(
            {
                "number": concept.number,
                "use": f"{concept.contribution:z.0%}".replace("-", "−"),
                "bar": concept.contribution / (most or 1),
                "role": "" if concept.role == "alone" else concepts.ROLES[concept.role],
                "colour": figures.ROLE_COLOURS[concept.role],
                "sentence": " ".join([concept.sentence, *(f"It has {t}." for t in deviations)]),
                "badge": badge * (concept.number in changed),
                "members": [
                    _LAZY_PICTURE.format(url, i, j) if url else face.instance(i, j).html
                    for i, j, _ in members
                ],
                "traits": [f"{deviation.side} {deviation.feature}" for deviation in deviations],
            }
        )
    credits = list(dict.fromkeys(face.credits(sorted(bags)).values()))
    content = {
        "concepts": cards,
        "chosen": chosen,
        "credits": credits,
        "width": face.instance_width,
        "height": 300 if is_narrow(face) else 400,  # CSS pixels: as tall as the close-up beside it
    }
    clicked = _sheet(data=content, key=key, on_clicked_change=lambda: None).get("clicked")
    if clicked and clicked != chosen:
        choose(clicked)
