"""A comparison's table, as text for a terminal or the screen and as LaTeX."""

import re
import unicodedata

import numpy as np
import pandas as pd

from milcore.evaluation.comparison import Comparison
from milcore.evaluation.cross_validation.verdict import verdict
from milcore.evaluation.intervals import with_interval
from milcore.evaluation.measures import measure_title
from milcore.evaluation.methods import title_of
from milcore.evaluation.reporting import describe_marks

INTERVALS = "95% intervals are corrected for overlapping training sets (Nadeau and Bengio)"
_MOST_COLUMNS = 6  # beside the methods' names; more would be too small to read on a page
_SPECIAL = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {symbol: f"{{{symbol}}}" for symbol in "[]*"}  # after \\, these would be its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"`": r"\textasciigrave{}", '"': r"\texttt{\symbol{34}}"}
)
# What stops pdfLaTeX with its default fonts: all but most of Latin, and some punctuation.
_UNPRINTABLE = re.compile("(?:[^ -ž–—‘’“”…€]|[«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])+")


def heading(comparison: Comparison, measure: str) -> str:
    return measure_title(measure, comparison.data.multilabel)


def split_interval(text: str) -> tuple[str, str]:
    """Split a cell of `formatted_table` into its mean and its interval, which may be empty."""
    mean, bracket, rest = text.partition("[")
    return mean.strip(), bracket + rest


def p_value(p: float) -> str:
    return "n/a" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def formatted_table(comparison: Comparison, measure: str | None = None) -> pd.DataFrame:
    """Format the finished methods' rows. Differences from the best method are in `measure`."""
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
    if comparison.data.marks:
        text += f" Each fold learns from its share of {describe_marks(comparison.data.marks)}."
    several = len(comparison.splits) > 1
    text += f" {INTERVALS}." if several else " One split gives no intervals."
    if len(comparison.finished) > 1:
        name = heading(comparison, measure or comparison.measures[0])
        text += f" Differences ({name}) are from the best method{', paired by fold' * several}."
    settings = {title_of(name): comparison.settings(name) for name in comparison.finished}
    return text + "".join(f" {title}: {given}." for title, given in settings.items() if given)


def to_text(comparison: Comparison, measure: str | None = None) -> str:
    table = formatted_table(comparison, measure).to_string(index=False)
    return "\n\n".join([table, caption(comparison, measure), verdict(comparison, measure).text])


def to_latex(comparison: Comparison, measure: str | None = None) -> str:
    """Write a booktabs table no wider than the text, with intervals under the means."""
    frame = formatted_table(comparison, measure)
    frame = frame.set_index("Method") if len(frame) else frame
    bold = {}  # per column the best mean as it is printed, so that ties are bold alike
    for each in comparison.measures:
        if len(frame) > 1 and (best := comparison.best(each)):
            text = with_interval(comparison.interval(best, each))
            bold[heading(comparison, each)] = split_interval(text)[0]
    return latex_table(frame, bold, caption(comparison, measure))


def latex_table(frame: pd.DataFrame, bold: dict[str, str], note: str) -> str:
    """Write `frame`, with a row per method. `bold` has each column's best mean as printed."""
    body = []
    for first in range(0, frame.shape[1], _MOST_COLUMNS):
        body += [r"\midrule" if first else r"\toprule"]
        body += _latex_rows(frame.iloc[:, first : first + _MOST_COLUMNS], bold)
    lines = [
        r"% Needs \usepackage{booktabs, graphicx}",
        r"\begin{table}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape_latex(note)}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * min(frame.shape[1], _MOST_COLUMNS)}}}",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _latex_rows(frame: pd.DataFrame, bold: dict[str, str]) -> list[str]:
    lines = [" & ".join(map(escape_latex, ["Method", *frame.columns])) + r" \\", r"\midrule"]
    for method, row in frame.iterrows():
        means, intervals = [escape_latex(str(method))], [""]
        for column, text in row.items():
            mean, interval = (
                escape_latex(part).replace("-", "$-$") for part in split_interval(text)
            )
            means.append(rf"\textbf{{{mean}}}" if mean == bold.get(str(column)) else mean)
            intervals.append(rf"{{\scriptsize {interval}}}" if interval else "")
        lines += [" & ".join(means) + r" \\", " & ".join(intervals) + r" \\[2pt]"]
    return lines


def escape_latex(text: str) -> str:
    """Escape one line of text. Characters that pdfLaTeX lacks print only in XeLaTeX or LuaLaTeX."""
    line = " ".join(unicodedata.normalize("NFC", text).split())
    line = "".join(filter(str.isprintable, line)).translate(_SPECIAL)
    line = re.sub(r"([-'])(?=\1)", r"\1{}", line)  # a pair would be set as one dash or quote
    return _UNPRINTABLE.sub(_by_engine, line)


def _by_engine(found: re.Match[str]) -> str:
    """pdfLaTeX, which has no \\Umathchar, gets each letter without its accent, or a "?"."""
    bases = (unicodedata.normalize("NFD", character)[0] for character in found[0])
    plain = "".join(base if base.isascii() and base.isalpha() else "?" for base in bases)
    return rf"\ifdefined\Umathchar {found[0]}\else {plain}\fi{{}}"
