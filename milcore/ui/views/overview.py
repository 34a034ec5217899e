"""The Overview page: what the data is, the held-out result, the maps, and where to go next."""

from functools import cache

import numpy as np
import streamlit as st
from PIL import Image
from plotly.graph_objects import Figure

from milcore.data.samples import SAMPLES
from milcore.data.wording import counted, listed
from milcore.evaluation.inspection.browsing import lit_counts, sort_by_clarity
from milcore.evaluation.inspection.claims import headline, threshold_note
from milcore.evaluation.inspection.shortcuts import shortcuts
from milcore.evaluation.run import Run
from milcore.models.milmpc.concepts import concept_sets
from milcore.models.registry import METHODS
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.session import address, navigate, navigate_now
from milcore.ui.views import captions, umap_plots
from milcore.ui.views.data.summary import open_derived
from milcore.ui.web import FOLDER
from milcore.ui.widgets.bags import Look, map_legend, show_bags
from milcore.ui.widgets.charts import chart, pictures_first
from milcore.ui.widgets.gallery import Card, Panel, as_drawing, gallery, is_narrow
from milcore.ui.widgets.text import link, md
from milcore.viz import concepts, metrics
from milcore.viz.faces import face_of
from milcore.viz.scale import scale_of

_EXAMPLES = 6  # one row of pictures. Other drawings are twice as wide.
_PAIR_SIDE = 160  # pixels, of the two pictures that show a bag and its instances
_HEIGHT = 190  # pixels, of the small figures
_MAKES_A_COPY = "Makes a second data set, and trains on that."
_OTHER_SAMPLES = 6  # one row of the gallery


def heading(context: PageContext) -> None:
    """Ask the page's question. For a user's files, say first how they were read."""
    question = f"which {context.data.nouns.instance}s earned the label?"
    to_check, notes = captions.reading_notes(context.data)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header(f"{md(context.source.title)}: {question}", anchor=False, width="stretch")
        if not context.source.sample:
            with st.popover("How the files were read", icon=":material/description:"):
                data = context.data
                counts = zip(data.class_names, data.membership.sum(axis=0), strict=True)
                classes = listed((f"{count:,} {name}" for name, count in counts), 8)
                st.markdown(f"{captions.about_data(context.source)} Labels: {md(classes)}.")
                st.markdown(notes)
                st.markdown(link("See the data, or read it another way →", address().to("data")))
    if to_check and not context.source.sample:
        st.warning(to_check)


def introduction(context: PageContext, run: Run, brief: bool) -> None:
    """Say what the data, a bag and an instance are, and unless `brief`, how good the run is."""
    claim = headline(run)
    with st.container(horizontal=True, gap="small", key="introduction"):
        with st.container(gap="xxsmall"):
            st.markdown(_about_bags(context))
            with st.container():  # keeps its place when it is empty
                if not (claim.caution or brief):
                    st.markdown(md(f"{claim} {threshold_note(run)}"))
        if face_of(run).is_picture:  # other drawings show their instances anyway
            with st.container(width=220):
                examples = _examples(run, run.learned, context.focus_class(run))
                _bag_and_instances(run, next(iter(examples), 0))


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


def _about_bags(context: PageContext) -> str:
    data = context.data
    (bag, instance), names = context.data.nouns, md(listed(data.class_names, 6))
    what = f"{counted(len(data), bag)}, labelled {names}."
    if sample := context.source.sample:
        what = md(sample.description.partition(". ")[0].removesuffix(".") + ".")
    size = f"{'about ' * bool(np.ptp(data.sizes))}{np.median(data.sizes):,.0f}"
    if data.sizes.max() > 2 * data.sizes.min():
        size = f"{data.sizes.min():,} to {data.sizes.max():,}"
    parts = f"Each {bag} is a **bag** of {size} {instance}s, its **instances**."
    if bag == "bag":
        parts = f"Each **bag** is a set of {size} rows of numbers, its **instances**."
    return (
        f"{what} {parts} Only whole {bag}s have labels, so the model must work out which "
        f"{instance}s matter. Some {bag}s are **held out** of training, to test it."
    )


def _bag_and_instances(run: Run, i: int) -> None:
    face = face_of(run)
    whole, cut = (face.bag(i, look=Look(side=_PAIR_SIDE, borders=on)) for on in (False, True))
    panels = [Panel(whole, "One bag"), Panel(cut, f"Its {len(run.data.bags[i]):,} instances")]
    gallery([Card(panels, "")], "a bag and its instances", "pair", clickable=False, aspect=1.2)


def maps(context: PageContext, run: Run) -> None:
    """Show what the method learned, and then its map of held-out bags."""
    focus = context.focus_class(run)
    for quantity in dict.fromkeys([run.learned, "activation"]):
        if quantity not in run.quantities:
            continue
        about, bags = run.quantity(quantity), _examples(run, quantity, focus)
        classes = np.zeros_like(run.truth)
        classes[list(bags), list(bags.values())] = True
        there = link(about.question, address().to("regions", map=quantity))
        with st.container(gap="xxsmall"):
            with st.container(horizontal=True, vertical_alignment="bottom", key=f"over-{quantity}"):
                words = _how_to_read(run, quantity, focus)
                st.markdown(f"**{there}** {md(words)}", width="stretch")
                map_legend(run, scale_of(run, quantity), width="content")
            show_bags(
                run,
                quantity,
                list(bags),
                focus,
                quantity,
                Look(original=False),
                classes_of=classes,
                size="row",
                follows=context if quantity == run.learned else None,
            )


def _examples(run: Run, quantity: str, k: int | None) -> dict[int, int]:
    """Choose the clearest bags, each with the class to map.

    For one class, half lack it, if such bags have this map too. Otherwise the classes take turns.
    """
    bags, count = run.bags_with(quantity), _EXAMPLES if is_narrow(face_of(run)) else _EXAMPLES // 2
    if k is not None:
        pool = sort_by_clarity(run, quantity, bags, k)
        has = run.truth[pool, k]
        lacking = pool[~has][::-1][: count // 2 * (run.quantity(quantity).bags == "any")]
        return dict.fromkeys([*pool[has][: count - len(lacking)].tolist(), *lacking.tolist()], k)
    leading = sort_by_clarity(run, run.learned, run.bags_with(run.learned))  # the same for each map
    classes = sorted(list(dict.fromkeys(run.truth[leading].nonzero()[1].tolist()))[:count])
    pools = {
        c: sort_by_clarity(run, quantity, bags[run.truth[bags, c]], c).tolist() for c in classes
    }
    chosen: dict[int, int] = {}
    for c in classes * count:
        if len(chosen) < count and (left := [i for i in pools[c] if i not in chosen]):
            chosen[left[0]] = c
    return chosen


def _how_to_read(run: Run, quantity: str, k: int | None) -> str:
    """Say how to read a row of examples. For activation, give the count over all held-out bags."""
    bag = run.data.nouns.bag
    if quantity != "activation" or not len(run.test):
        name = "the label" if k is None else f"“{run.data.class_names[k]}”"
        side = captions.mapped_bag_set(run, quantity)
        return f"In {side} {bag}s, these {run.noun}s count most for {name}."
    hits, having, false_alarms, lacking = lit_counts(run, k)
    if k is None:
        return (
            f"Lit in {hits / (having or 1):.0%} of held-out {bag}s that have the class, and "
            f"{false_alarms / (lacking or 1):.0%} of the others. The clearest:"
        )
    return (
        f"Lit in {hits:,} of {having:,} held-out “{run.data.class_names[k]}” {bag}s, and "
        f"{false_alarms:,} of {lacking:,} others. The clearest:"
    )


def figures(context: PageContext) -> None:
    """Show M3I's metric and MILMPC's concepts, whichever method the sidebar names."""
    pictures_first()
    metric, convergence, layout = (column.container(gap="xxsmall") for column in st.columns(3))
    with metric:
        _title("M3I's learned metric", "metrics")
        if run := _run_of(context, "m3i"):
            _metric(run, context.focus_class(run) or 0)
    with convergence:
        _title("MILMPC's concepts", "concepts")
        if run := _run_of(context, "milmpc"):
            _growth(run, _concept_class(context, run))
    with layout:
        _title("Where the concepts lie", "concepts")
        if run:
            umap_plots.small_concept_map(context, run, _concept_class(context, run), _HEIGHT)


def _title(words: str, page: str) -> None:
    st.markdown(f"**{link(f'{words} →', address().to(page))}**")


def _run_of(context: PageContext, method: str) -> Run | None:
    is_current = method == context.method.name
    shown = context.current_run if is_current else context.run_or_train(METHODS[method])
    return shown.run if shown else None


def _metric(run: Run, k: int) -> None:
    learned = metrics.Metrics.of(run.model, run.data.feature_names, run.data.class_names)
    figure, name = metrics.heatmap(learned.relative(k), learned.axes, "", 24), learned.classes[k]
    axis = {"title": "Features", "showticklabels": False, "ticks": ""}
    figure.update_xaxes(**axis, scaleanchor="y", constrain="domain", constraintoward="left")
    figure.update_yaxes(**axis).update_traces(texttemplate=None)
    _small(figure, "overview-metric", run, f"The metric of {name}, against its mean weight")
    st.caption(
        f"How M3I compares {run.noun}s for {md(name)}. On the diagonal, red features count more "
        "and blue ones less."
    )


def _growth(run: Run, k: int) -> None:
    figure = concepts.size_curve(concept_sets(run)[k], run.model.nc, 1)
    name = run.data.class_names[k]
    figure.update_xaxes(title="Concepts").update_yaxes(title=f"{run.noun.capitalize()}s")
    _small(figure, "overview-convergence", run, f"Size of the concept set of {name}")
    st.caption(
        f"A concept is a group of {run.noun}s typical of {md(name)}. Concepts are added until "
        "they bring little that is new, or until there are nc."
    )


def _concept_class(context: PageContext, run: Run) -> int:
    classes = [k for k, found in concept_sets(run).items() if found.concepts]
    return focus if (focus := context.focus_class(run)) in classes else classes[0]


def _small(figure: Figure, key: str, run: Run, title: str) -> None:
    figure.update_layout(title=None, height=_HEIGHT, margin={"t": 4, "b": 4})
    chart(figure, key, title, run.description)


def next_steps() -> None:
    """Offer other samples, the upload form and the other pages."""
    st.subheader("Try it on other data", anchor=False)
    names = [name for name in _sample_cards() if name != address()["data"]][:_OTHER_SAMPLES]
    if click := gallery([_sample_cards()[name] for name in names], "other samples", "row"):
        navigate_now(PageAddress("overview", {"data": names[click.card]}))
    with st.container(horizontal=True, vertical_alignment="center"):
        upload = address().to("data", tab="upload")
        st.button("Use your own files", type="primary", on_click=navigate, args=(upload,))
        ways = {
            "All samples": address().to("data", tab="samples"),
            "Tune and compare": address().to("compare"),
            "Take the lessons": address().to("learn"),
        }
        st.markdown(" · ".join(link(words, there) for words, there in ways.items()))


@cache
def _sample_cards() -> dict[str, Card]:
    """Read the pictures that benchmarks/screenshots.py draws. A JPEG's comment is its credit."""
    cards = {}
    for name, sample in SAMPLES.items():
        if (path := FOLDER / "samples" / f"{name}.jpg").exists():
            with Image.open(path) as picture:
                credit = picture.info.get("comment", b"").decode()
                panel = Panel(as_drawing(picture), sample.title)
            cards[name] = Card([panel], sample.title, credit=credit)
    return cards
