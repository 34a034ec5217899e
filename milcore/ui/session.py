"""One browser tab: the address that it shows, and the work that it waits for."""

import gc
import secrets
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from time import sleep

import streamlit as st

from milcore.data.dataset import Dataset
from milcore.library.jobs.queue import QUEUE
from milcore.library.source import Source
from milcore.library.visitor import DataUse, Visitor
from milcore.ui import adapter
from milcore.ui.access import Permit, libraries, visitor_of
from milcore.ui.adapter import runtime
from milcore.ui.page_address import PageAddress
from milcore.ui.routes import THUMBNAIL, Grant
from milcore.ui.web import component

_LONGEST_BACK = 1500  # characters of the way back, so that a URL stays under the usual 2,000
_address = component("address", folder=adapter.FOLDER)


@dataclass(eq=False)
class BrowserSession:
    """The state of one browser tab, which lasts from one run of the script to the next.

    Attributes:
        id: Streamlit's id for it.
        arrival: The page and the `visit` with which the browser last named an address itself.
            `just_arrived` holds for the run of the script that follows it.
        leaving: Where the browser is about to be sent.
        turn: Counts the runs of the script, and `choices_made` the changes and moves.
        watched: By its label, the work whose progress is on show.
        asked: The labels of the work that was started with a button, by its identity.
        pending_warnings: What went wrong in the background, and has yet to be shown.
        notices: What the link that was opened could not give. They stay until the settings,
            `notices_about`, change.
        grants: What the page lets the browser fetch over HTTP.
        uses: The data and the runs that this run of the script has drawn from.
        fitted: The keys of the fits that it has shown, whether or not they have been kept yet.
        forgotten: `QUEUE.forgotten` when the tab last let go of the runs that it had shown.
    """

    visitor: Visitor
    id: str
    address: PageAddress = field(default_factory=PageAddress)
    arrival: tuple[str, str] | None = None
    just_arrived: bool = False
    leaving: PageAddress | None = None
    turn: int = 0
    choices_made: int = 0
    watched: dict[str, tuple[Hashable, int]] = field(default_factory=dict)
    asked: dict[Hashable, str] = field(default_factory=dict)
    cancelled: set[Hashable] = field(default_factory=set)
    pending_warnings: set[str] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)
    notices_about: object = None
    grants: dict[Hashable, Grant] = field(default_factory=dict)
    uses: list[DataUse] = field(default_factory=list)
    fitted: set[str] = field(default_factory=set)
    forgotten: int = field(default_factory=lambda: QUEUE.forgotten)

    @property
    def open(self) -> bool:
        return runtime.is_connected(self.id)

    @property
    def permit(self) -> Permit:
        """What anything that this page offers must check when it is fetched."""
        return Permit(self.visitor, self.uses)

    def use(self, source: Source, run: str = "") -> Source:
        """Note that the page draws from `source` and, if a key is given, from that kept run."""
        if DataUse(source, run) not in self.uses:
            self.uses.append(DataUse(source, run))
        return source

    def grant(self, route: str, content: object, key: Hashable = None) -> str:
        """Let the browser fetch `content` while the page shows it, and return its URL prefix.

        A `key` keeps its URL from one run of the script to the next, for the browser's cache.
        """
        grant = self.grants.get((route, key)) or Grant(route, content, self.permit)
        grant.content, grant.permit, grant.turn = content, self.permit, self.turn
        self.grants[route, key] = grant
        return grant.url

    def watches(self, identity: Hashable) -> bool:
        return any(identity == one for one, _ in list(self.watched.values())) and self.open

    def awaits(self, identity: Hashable) -> bool:
        return self.watches(identity) or (identity in self.asked and self.open)

    def arrive(self, page: str) -> None:
        """Begin a run of the script. The browser's query counts only when the browser has moved."""
        query = st.query_params.to_dict()
        arrival = page, query.pop("visit", "")
        self.just_arrived = arrival != self.arrival
        if self.just_arrived:
            # A click in the navigation bar before address.js has loaded comes with no query at all.
            query_lost = self.arrival is not None and not st.query_params
            self.address = self.address.to(page) if query_lost else PageAddress(page, query)
            self.arrival, self.leaving = arrival, None
            self.choices_made += 1
            self.notices = []
        self.turn, self.uses = self.turn + 1, []

    def publish(self, pages: list[str]) -> None:
        """Write the address into the address bar, and send the browser on if it is `leaving`."""
        assert self.arrival
        data = {
            "address": self.address.url,
            "carried": self.address.to("overview").url,
            "leaving": self.leaving and self.leaving.url,
            "pages": [PageAddress(page).url for page in pages],
            "visit": self.arrival[1],
            "session": self.id[:8],
            "turn": self.turn,
        }
        _address(data=data, key="address bar")
        if self.leaving and runtime.has_server():
            pause = st.empty()
            for _ in range(40):  # for up to 2 s; the browser's answer interrupts this run
                sleep(0.05)
                pause.empty()

    def finish(self) -> None:
        """End a run of the script, and drop the work and the grants that it did not show."""
        self.watched = {label: one for label, one in self.watched.items() if one[1] == self.turn}
        self.grants = {key: grant for key, grant in self.grants.items() if grant.turn == self.turn}
        if self.forgotten != QUEUE.forgotten:  # a data set was deleted, and its files must close
            self.forgotten = QUEUE.forgotten
            runtime.drop_stale_widgets()
            gc.collect()


def session() -> BrowserSession:
    if "browser_session" not in st.session_state:
        visitor = visitor_of(st.context.cookies, libraries())
        st.session_state.browser_session = BrowserSession(
            visitor, runtime.session_id() or secrets.token_hex()
        )
    return st.session_state.browser_session


def address() -> PageAddress:
    return session().address


def thumbnails_of(data: Dataset) -> str | None:
    """Return the URL prefix of the data's thumbnails, if it has any. Add /bag or /bag/instance."""
    return None if data.pictures is None else session().grant(THUMBNAIL, data, data)


def set_query(changes: Mapping[str, object] = {}, /, **more: object) -> None:
    """Alter the address in place, from a widget's callback. It adds no step to the history."""
    session().address = address().but(changes, **more)
    session().choices_made += 1


def navigate(there: PageAddress) -> None:
    """Follow a link, from a widget's callback."""
    session().leaving = there


def navigate_now(there: PageAddress) -> None:
    """Follow a link, from a page's body. A page that is already leaving is drawn to its end."""
    if session().leaving is None:
        navigate(there)
        st.rerun()


def inspect_address(
    bag_id: str, instance: int | None = None, name: str | None = None, **more: object
) -> PageAddress:
    """Return the address of Inspect on one instance and class, with the way back here."""
    back = address().own.url[:_LONGEST_BACK]
    choices = {"bag": bag_id, "instance": instance, "class": name, **more}
    return address().to("inspect", choices, back=back or "overview")
