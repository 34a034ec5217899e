"""Changes to a visitor's marks, made from callbacks. The next run of the page retrains."""

from collections.abc import Sequence

import streamlit as st

from milcore.data.marks import Mark
from milcore.errors import DataError
from milcore.ui.bench import Bench
from milcore.ui.screen import naming
from milcore.ui.tab import tab


def own(bench: Bench) -> tuple[Mark, ...]:
    """The marks that this visitor may change. Shared data may also have its owner's."""
    return bench.visitor.library.marks(bench.source.entry or bench.source.stored_as)


def edit(bench: Bench, add: Sequence[Mark] = (), remove: Sequence[Mark] = ()) -> None:
    if any(step := _apply(bench, add, remove)):
        _steps(bench).append(step)


def undo_button(bench: Bench) -> None:
    """Takes back this tab's last edit, and leaves alone what other tabs did meanwhile."""

    def undo() -> None:
        if steps := _steps(bench):
            added, removed = steps.pop()
            _apply(bench, removed, added)

    if _steps(bench):
        st.button("Undo", icon=":material/undo:", type="tertiary", on_click=undo)


def _apply(
    bench: Bench, add: Sequence[Mark], remove: Sequence[Mark]
) -> tuple[list[Mark], list[Mark]]:
    """The marks that came and went, which include any that a new one overruled."""
    try:
        old = own(bench)
        new = bench.data.with_marks([*(mark for mark in old if mark not in remove), *add]).marks
        if set(new) != set(old):
            bench.adjust({})
            bench.visitor.library.set_marks(bench.source.entry or bench.source.stored_as, new)
    except DataError as error:
        tab().troubles.add(f"The marks were not changed. {error}")
        return [], []
    return [mark for mark in new if mark not in old], [mark for mark in old if mark not in new]


def _steps(bench: Bench) -> list[tuple[list[Mark], list[Mark]]]:
    return st.session_state.setdefault(
        f"edits of marks {naming(bench.source)['id'] or bench.source.id}", []
    )
