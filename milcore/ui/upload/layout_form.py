"""One form that says which columns are the bag, label, group and split, over a preview."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from milcore.data.labels import OutcomeNeeded
from milcore.data.options import ROLES
from milcore.data.preview import PATH, Preview
from milcore.data.wording import counted, listed
from milcore.errors import merge_roles
from milcore.ui.adapter.url_widgets import controlled
from milcore.ui.widgets.tables import candidates_table, class_sizes
from milcore.ui.widgets.text import md

Roles = dict[str, str]

# Okabe and Ito's colours, translucent so that text stays legible in both themes.
_COLOURS = {"bag": "#0072B2", "label": "#D55E00", "group": "#009E73", "fold": "#CC79A7"}
_OTHER_COLOUR, _ALPHA = "#E69F00", "40"
_FEATURES_SHOWN, _OTHERS_SHOWN = 4, 14  # as many as a wide screen holds
_NONE, _FILES = "(none)", "(from the files)"
_ASKED = {"bag": "Which column names the bag?", "label": "Which column is the outcome?"}
_HELP = {
    "bag": "Rows with the same value are one bag. Choose two columns for a subject's videos.",
    "label": "What the model learns to predict for each bag.",
    "group": "Bags that must stay on one side of every split, such as one patient's slides.",
    "fold": "The data's own training and test bags, or its folds.",
    "pattern": "Names the parts of each path or id with {label}, {group}, {fold} and {bag}, and * "
    "for the rest. {group}_* reads 31_left and 31_right as one person.",
}


def questions(found: Preview, values: dict[str, Any], key: Callable[[str], str]) -> None:
    """Draw the form. Its controls change the `columns` and the `pattern` among `values`."""

    def assign(roles: Roles) -> None:
        values["columns"] = merge_roles(values.get("columns") or {}, roles)

    if asked := [role for role in _ASKED if any(role in one.values() for one in _answers(found))]:
        st.info(
            f"**{' '.join(_ASKED[role] for role in asked)}** The files can be read in several "
            "ways. The likeliest is chosen below: change it if it is wrong, and load."
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if found.of_rows:
            _bag(found, assign, key("bag"))
        for role, title in (("label", "Label"), ("group", "Group"), ("fold", "Split")):
            _column(found, role, title, assign, key(role))
        store = partial(values.__setitem__, "pattern")
        pattern = values.get("pattern", found.stated.get("pattern")) or ""
        about: dict[str, Any] = {"placeholder": "Such as {group}_*", "help": _HELP["pattern"]}
        controlled(st.text_input, "Pattern", pattern, store, key("pattern"), width=170, **about)
    for title, offered in found.patterns.items():
        if offered != pattern:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(title, on_click=store, args=(offered,))
                st.caption(f"Another reading of these files, with the pattern `{offered}`")
    if found.counts:
        st.markdown(_counts(found))


def preview(found: Preview) -> None:
    """Show what the answers make of some rows, and the columns that could be the outcome."""
    if found.cells:
        _rows(found)
    for question in found.questions:
        if isinstance(question, OutcomeNeeded):
            candidates_table(question.candidates)


def every_role(found: Preview, values: dict[str, Any], key: Callable[[str], str]) -> None:
    """Let any column be given any role."""
    given = values.get("columns") or {}
    names = sorted(found.roles, key=lambda name: found.roles[name] == "feature")
    names = [name for name in names if name in found.of_bags or not name.startswith("{")]
    table = {
        "Column": names,
        "Role": [found.roles[name] for name in names],
        "Some values": ["  |  ".join(found.cells[name])[:200] for name in names],
    }
    slot = key(f"roles {given} {names}")

    def changed() -> None:
        edits = st.session_state[slot]["edited_rows"].items()
        values["columns"] = given | {names[int(row)]: edit["Role"] for row, edit in edits}

    st.caption("The role of every column. Double-click a role to change it.")
    st.data_editor(
        pd.DataFrame(table, dtype=str),
        column_config={"Role": st.column_config.SelectboxColumn(options=ROLES, required=True)},
        disabled=["Column", "Some values"],
        hide_index=True,
        height="content" if len(names) < 8 else 270,
        key=slot,
        on_change=changed,
    )
    if given:
        st.button("Clear the roles", on_click=values.pop, args=("columns", None))


def _answers(found: Preview) -> list[Roles]:
    """List the answers to all open questions, the likeliest first."""
    remedies = (remedy for question in found.questions for remedy in question.remedies)
    return [roles for remedy in remedies for roles in remedy.choices.values()]


def _with_role(found: Preview, role: str) -> list[str]:
    if role == "group":
        return [found.group] if found.group else []
    return [name for name, own in found.roles.items() if own == role]


def _bag(found: Preview, assign: Callable[[Roles], None], key: str) -> None:
    current = _with_role(found, "bag")
    likely = [name for roles in _answers(found) for name in roles if roles[name] == "bag"]

    def store(names: list[str]) -> None:
        st.session_state[f"{key} cleared"] = not names  # on the way to another column
        if names:
            assign(dict.fromkeys(names, "bag"))

    shown = [] if st.session_state.get(f"{key} cleared") else current
    options = list(dict.fromkeys([*likely, *found.of_rows, *current]))
    about: dict[str, Any] = {"help": _HELP["bag"], "placeholder": listed(current) or "Choose"}
    controlled(st.multiselect, "Bag", shown, store, key, options=options, width=210, **about)


def _column(
    found: Preview, role: str, title: str, assign: Callable[[Roles], None], key: str
) -> None:
    current, bags = _with_role(found, role), _with_role(found, "bag")
    unnamed = _FILES if role == "fold" and found.parts else _NONE
    shown = listed(current) or unnamed
    choices = {listed(roles): roles for roles in _answers(found) if role in roles.values()}
    choices |= {name: {name: role} for name in found.of_bags if name not in bags}
    choices.setdefault(shown, {})
    if current and role != "label" and current[0] not in bags:
        choices[_NONE] = {current[0]: "ignore"}
    store = lambda choice: assign(choices[choice])  # noqa: E731
    about: dict[str, Any] = {"help": _HELP[role], "disabled": len(choices) < 2, "width": 160}
    controlled(st.selectbox, title, shown, store, key, options=list(choices), **about)


def _counts(found: Preview) -> str:
    facts = [f"**{counted(count, noun)}**" for noun, count in found.counts.items()]
    if classes := found.classes:
        count = len(classes.counts)
        facts.append(f"**{count:,} class{'es' * (count != 1)}** ({md(class_sizes(classes))})")
        facts += [f"{counted(classes.blanks, 'bag')} without a label"] * bool(classes.blanks)
    if found.parts:
        sizes = listed(f"{name}: {count:,}" for name, count in found.parts.items())
        facts.append(f"**its own split** ({md(sizes)})")
    return "This gives " + " · ".join(facts)


def _rows(found: Preview) -> None:
    """Show real rows or paths, with each role's column in its colour."""
    order = [*_COLOURS, *(role for role in ROLES if role not in (*_COLOURS, "feature"))]
    features = _with_role(found, "feature")
    others = [name for name in found.roles if found.roles[name] != "feature"]
    others.sort(key=lambda name: order.index(found.roles[name]))
    names = others[:_OTHERS_SHOWN] + features[:_FEATURES_SHOWN]
    words = {"fold": "split", "ignore": "not used"}
    titles = {
        n: f"{'path' if n == PATH else n} → {words.get(found.roles[n], found.roles[n])}"
        for n in names
    }
    table = pd.DataFrame({titles[name]: found.cells[name] for name in names}).style
    for name in others[:_OTHERS_SHOWN]:
        colour = _COLOURS.get(found.roles[name], _OTHER_COLOUR) + _ALPHA
        style = (
            {"color": "#888888"} if found.roles[name] == "ignore" else {"background-color": colour}
        )
        table = table.set_properties(subset=[titles[name]], **style)
    more = len(found.roles) - len(names)
    rest = f", and {counted(more, 'more column')} under More options" if more else ""
    kind = "rows" if found.n_rows else "bags"
    st.caption(f"What each column is taken for, in {kind} from the start, middle and end{rest}.")
    st.dataframe(table, hide_index=True, height="content")
