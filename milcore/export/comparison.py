"""A comparison's table, as text for a terminal or the screen and as LaTeX."""

import numpy as np
import pandas as pd

from milcore.evaluation.comparison import Comparison
from milcore.evaluation.intervals import Interval
from milcore.evaluation.measures import MEASURES
from milcore.evaluation.methods import title_of
from milcore.evaluation.verdict import verdict

INTERVALS = "95% intervals are corrected for overlapping training sets (Nadeau and Bengio)"
_LATEX = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {symbol: f"{{{symbol}}}" for symbol in "[]*"}  # after \\, these would be its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def heading(comparison: Comparison, measure: str) -> str:
    exact = measure == "accuracy" and comparison.data.multilabel
    return "Exact match" if exact else MEASURES[measure].title


def with_interval(found: Interval, signed: bool = False) -> str:
    """Such as "0.850 [0.790, 0.910]"."""
    mean, low, high = (f"{round(v, 3) + 0.0:{'+' if signed else ''}.3f}" for v in found[:3])
    if np.isnan(found.low):
        return "n/a" if np.isnan(found.mean) else mean
    return f"{mean} [{low}, {high}]"


def two_parts(text: str) -> tuple[str, str]:
    """The mean and the interval in a cell of `readable`. The second may be empty."""
    mean, bracket, rest = text.partition("[")
    return mean.strip(), bracket + rest


def p_value(p: float) -> str:
    return "n/a" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def readable(comparison: Comparison, measure: str | None = None) -> pd.DataFrame:
    """The finished methods' rows as text. Differences from the best method are in `measure`."""
    measure = measure or comparison.measures[0]
    best, rows = comparison.best(measure), []
    leading = "best" if len(comparison.finished) == len(comparison.models) else "best so far"
    for name in comparison.finished:
        row = {"Method": title_of(name)}
        for each in comparison.measures:
            row[heading(comparison, each)] = with_interval(comparison.interval(name, each))
        row["Fit (s)"] = f"{comparison.fit_seconds(name):.3f}"
        if best and len(comparison.finished) > 1:
            gap = comparison.difference(name, best, measure)
            row["Difference"] = leading if name == best else with_interval(gap, signed=True)
            row["p"] = "" if name == best else p_value(gap.p)
        rows.append(row)
    return pd.DataFrame(rows)


def caption(comparison: Comparison, measure: str | None = None) -> str:
    text = f"{comparison.data.name}, {len(comparison.data):,} bags: {comparison.description}."
    text += f" {INTERVALS}."
    if len(comparison.finished) > 1:
        name = heading(comparison, measure or comparison.measures[0])
        text += f" Differences ({name}) are from the best method, paired by fold."
    return text


def to_text(comparison: Comparison, measure: str | None = None) -> str:
    table = readable(comparison, measure).to_string(index=False)
    return "\n\n".join([table, caption(comparison, measure), verdict(comparison, measure).text])


def to_latex(comparison: Comparison, measure: str | None = None) -> str:
    """A table for the booktabs package, with intervals under the means and the best in bold."""
    frame = readable(comparison, measure)
    leaders = {heading(comparison, each): comparison.best(each) for each in comparison.measures}
    lines = []
    for name, row in zip(comparison.finished, frame.to_dict("records"), strict=True):
        means, intervals = [_escaped(row.pop("Method"))], [""]
        for column, text in row.items():
            mean, interval = (_escaped(part).replace("-", "$-$") for part in two_parts(text))
            bold = leaders.get(str(column)) == name and len(frame) > 1
            means.append(rf"\textbf{{{mean}}}" if bold else mean)
            intervals.append(rf"{{\scriptsize {interval}}}" if interval else "")
        lines += [" & ".join(means) + r" \\", " & ".join(intervals) + r" \\[2pt]"]
    table = [
        rf"\begin{{tabular}}{{l{'c' * (frame.shape[1] - 1)}}}",
        r"\toprule",
        " & ".join(map(_escaped, frame.columns)) + r" \\",
        r"\midrule",
        *lines,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    packages = "booktabs"
    if comparison.data.multilabel:  # eight measures are wider than a page
        table, packages = [r"\resizebox{\linewidth}{!}{%", *table, "}"], "booktabs, graphicx"
    start = [rf"% Needs \usepackage{{{packages}}}", r"\begin{table}", r"\centering\small"]
    text = rf"\caption{{{_escaped(caption(comparison, measure))}}}"
    return "\n".join([*start, text, *table, r"\end{table}", ""])


def _escaped(text: object) -> str:
    return " ".join(str(text).split()).translate(_LATEX)
