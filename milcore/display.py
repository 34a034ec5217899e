"""How a result prints: one line in a terminal, and a short table in a notebook."""

from collections.abc import Mapping
from html import escape
from typing import NamedTuple


class Summary(NamedTuple):
    """Plain text about a result. The one line has the `facts`; the table adds the `details`."""

    title: str
    facts: Mapping[str, str]
    details: Mapping[str, str]


class Summarised:
    """Prints as its `summary`. A dataclass must pass `repr=False` to keep that."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        title, facts, _ = self.summary()
        line = "; ".join([title, *(f"{name}: {value}" for name, value in facts.items())])
        return f"{type(self).__name__}({' '.join(line.split())})"

    def _repr_html_(self) -> str:
        title, facts, details = self.summary()
        cell = 'style="text-align:left;vertical-align:top"'
        rows = "".join(
            f"<tr><th {cell}>{escape(name)}</th><td {cell}>{escape(value)}</td></tr>"
            for name, value in {**facts, **details}.items()
        )
        # The classes stop MathJax from reading the text between two dollar signs as a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f'<b>{escape(title)}</b><table style="margin:.4em 0">{rows}</table></div>'
        )
