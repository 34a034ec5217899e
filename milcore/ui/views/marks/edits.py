"""Changes to a visitor's marks, made from callbacks. The next run of the page retrains."""

from collections.abc import Sequence

import streamlit as st

from milcore.data.marks import Mark
from milcore.errors import DataError
from milcore.ui.page_address import naming
from milcore.ui.page_context import PageContext
from milcore.ui.session import session


def own(context: PageContext) -> tuple[Mark, ...]:
    """Return the marks that this visitor may change. Shared data may also have its owner's."""
    return context.visitor.library.marks(context.source.entry or context.source.stored_as)


def edit(context: PageContext, add: Sequence[Mark] = (), remove: Sequence[Mark] = ()) -> None:
    if any(step := _apply(context, add, remove)):
        _steps(context).append(step)


def undo_button(context: PageContext) -> None:
    """Offer to undo this browser tab's last edit, and none that other tabs made."""

    def undo() -> None:
        if steps := _steps(context):
            added, removed = steps.pop()
            _apply(context, removed, added)

    if _steps(context):
        st.button("Undo", icon=":material/undo:", type="tertiary", on_click=undo)


def _apply(
    context: PageContext, add: Sequence[Mark], remove: Sequence[Mark]
) -> tuple[list[Mark], list[Mark]]:
    """Store an edit, and return the marks added and those removed or overruled."""
    try:
        old = own(context)
        new = context.data.with_marks([*(mark for mark in old if mark not in remove), *add]).marks
        if set(new) != set(old):
            context.adjust({})
            context.visitor.library.set_marks(context.source.entry or context.source.stored_as, new)
    except DataError as error:
        session().pending_warnings.add(f"The marks were not changed. {error}")
        return [], []
    return [mark for mark in new if mark not in old], [mark for mark in old if mark not in new]


def _steps(context: PageContext) -> list[tuple[list[Mark], list[Mark]]]:
    return st.session_state.setdefault(
        f"edits of marks {naming(context.source)['id'] or context.source.id}", []
    )
