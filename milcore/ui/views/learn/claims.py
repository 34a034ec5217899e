"""Learn's last stop: each claim of the two papers, its experiment and the verdict."""

import streamlit as st

from milcore.export.spreadsheet import to_csv
from milcore.lessons.claims import CLAIMS
from milcore.lessons.claims.check import ClaimCheck
from milcore.lessons.claims.experiments import AccuracyClaim, ClaimResult, PaperClaim
from milcore.ui import work
from milcore.ui.session import address, session
from milcore.ui.widgets import choices
from milcore.ui.widgets.charts import chart
from milcore.ui.widgets.downloads import download_button
from milcore.ui.widgets.tables import show_text_table
from milcore.ui.widgets.text import link, md

NAME = "claims"  # in place of a lesson's, in the address
_COLOURS = {"Holds": "green", "Mixed": "orange", "Not shown": "gray", "Contradicted": "red"}
_MORE_DATA = (
    "The paper also uses Fox and Tiger, which are not ours to ship. They are among Stuart "
    "Andrews's MIL data and at miproblems.org; upload the files as they are."
)


def show() -> None:
    check = ClaimCheck(tuple(CLAIMS), session().visitor.libraries.owner)
    menu, body = st.columns([32, 68], gap="medium")
    with body:
        complete = work.require_live(check, "Testing the claims", "Test them all", patience=0)
    findings = complete or check.so_far()
    with menu:
        st.header("The papers' claims", anchor=False)
        titles = {name: _line(claim, findings.get(name)) for name, claim in CLAIMS.items()}
        name = choices.pick(st.radio, "claim", "Claim", titles, label_visibility="collapsed")
        st.caption(
            "A verdict is about these samples and this program's defaults. Only a difference "
            "larger than its interval counts, and small samples leave many undecided."
        )
    with body:
        _claim(CLAIMS[name], findings.get(name))


def _line(claim: PaperClaim, finding: ClaimResult | None) -> str:
    ruling = f" :{_COLOURS[finding.ruling]}-badge[{finding.ruling}]" if finding else ""
    return f"**{claim.paper}** {claim.title}{ruling}"


def _claim(claim: PaperClaim, finding: ClaimResult | None) -> None:
    st.markdown(f"**The paper says:** {claim.says}  \n**The test:** {claim.test}")
    if finding is None:
        return
    st.markdown(f":{_COLOURS[finding.ruling]}-badge[**{finding.ruling}**] {md(finding.text)}")
    if finding.figure:
        chart(finding.figure, f"claim-{claim.name}", about=finding.table.caption)
    show_text_table(finding.table)
    table = finding.table.cells.reset_index().assign(Note=finding.table.caption)
    about = ""
    if isinstance(claim, AccuracyClaim):
        given = {"view": "across", "methods": ",".join(claim.models())}
        there = address().to("compare", given, sets=",".join(claim.samples))
        about = f"{link('Add your own data sets', there)} on Compare. "
        about += _MORE_DATA * (claim.name == "assumptions")
    download_button("Table as CSV", lambda: to_csv(table), f"claim-{claim.name}.csv", about)
