"""Text that the tables of runs, comparisons and searches share."""

import json
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from html import escape

import pandas as pd

from milcore.data.marks import Mark
from milcore.data.wording import counted


def describe_marks(marks: Sequence[Mark]) -> str:
    """Count the marks by kind, with a hash that tells one set of marks from another.

    >>> describe_marks([Mark("a", 0, "ignore"), Mark("b", 2, "is", "cat")])[:-7]
    '2 marks (1 ignore, 1 is; id '
    """
    if not marks:
        return ""
    kinds = sorted(Counter(mark.kind for mark in marks).items())
    digest = sha256("".join(sorted(map(json.dumps, marks))).encode()).hexdigest()[:6]
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds)
    return f"{counted(len(marks), 'mark')} ({counts}; id {digest})"


def notebook_table(scores: pd.DataFrame, caption: str) -> str:
    """Write a table of scores as HTML, in which MathJax takes no text for a formula."""
    body = f"{scores.to_html(float_format='{:.3f}'.format)}<p>{escape(caption)}</p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
