"""Who is asking, and whether they may still have what a page once offered them.

A download, a slide's tile, a thumbnail or a preview is fetched after its page was drawn, perhaps
long after. So each holds a `Permit`, which asks the `Visitor` again at that moment.
"""

import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
import streamlit as st
from starlette.requests import HTTPConnection

from milcore.errors import DataError
from milcore.library.store import default_home
from milcore.library.user_libraries import UserLibraries
from milcore.library.visitor import DataUse, Visitor
from milcore.paths import DATA_DIR_VARIABLE

GUEST_COOKIE = "milcore"
OWN_NAMES = ("localhost", "127.0.0.1", "::1")


class Network(NamedTuple):
    """How the server may be reached.

    Attributes:
        hosts: The host names that it answers to, each perhaps with a `*`. Empty means any.
        origins: Other sites whose pages may use it.
        hosted: Whether guests may come from other machines, directly or through a proxy.
    """

    hosts: tuple[str, ...]
    origins: tuple[str, ...]
    hosted: bool


class Permit(NamedTuple):
    """The data and runs that one drawing of a page used, and the visitor that it was drawn for."""

    visitor: Visitor
    uses: Sequence[DataUse]

    def check(self) -> None:
        """Raise `DataError` unless that visitor may still use them all."""
        if not self.visitor.may_use(self.uses):
            raise DataError("This is no longer shared, or it has been deleted.")

    def allows(self, request: HTTPConnection) -> bool:
        """Tell whether both that visitor and the sender of `request` may use them now."""
        sender = visitor_of(request.cookies, self.visitor.libraries)
        return all(visitor.may_use(self.uses) for visitor in {self.visitor, sender})


@cache
def network() -> Network:
    """Read the options once, since Streamlit reads its own again when a config file changes.

    On loopback only this machine's names are answered, so that no site can reach the app by
    pointing its own name here.
    """
    address, named = st.get_option("server.address") or "", st.get_option("server.allowedHosts")
    origins, on_loopback = tuple(st.get_option("server.corsAllowedOrigins")), address == "localhost"
    with suppress(ValueError):
        on_loopback = ipaddress.ip_address(address).is_loopback
    if not on_loopback:
        return Network(tuple(named), origins, hosted=True)
    own = {*OWN_NAMES, address}
    return Network((*named, *own), origins, hosted=not own.issuperset(named))


@cache
def libraries() -> UserLibraries:
    data_dir = os.environ.get(DATA_DIR_VARIABLE)
    return UserLibraries(default_home(), network().hosted, Path(data_dir) if data_dir else None)


def visitor_of(cookies: Mapping[str, str], libraries: UserLibraries) -> Visitor:
    """Identify a browser. One that refuses cookies is a new guest each time."""
    if is_key(cookies.get(owner_cookie(libraries)), libraries):
        return Visitor(libraries)
    return Visitor(libraries, guest_secret(cookies))


def address_for_guests(url: str) -> str:
    """Replace the loopback address, on which the owner browses, by one that guests can reach."""
    parts = urlsplit(url)
    if st.get_option("server.address") not in ("0.0.0.0", "::") or parts.hostname not in OWN_NAMES:
        return url
    cards = psutil.net_if_addrs()
    ours = (
        one.address
        for name, state in psutil.net_if_stats().items()
        for one in cards.get(name, ())
        if state.isup and one.family == socket.AF_INET and not one.address.startswith("127.")
    )
    return parts._replace(netloc=f"{next(ours, socket.gethostname())}:{parts.port or 80}").geturl()


def owner_cookie(libraries: UserLibraries) -> str:
    """Name the owner's cookie. Cookies ignore ports, so each library's has a name of its own."""
    return f"milcore-{sha256(libraries.key.encode()).hexdigest()[:8]}"


def is_key(text: object, libraries: UserLibraries) -> bool:
    return isinstance(text, str) and secrets.compare_digest(text.encode(), libraries.key.encode())


def guest_secret(cookies: Mapping[str, str]) -> str:
    """Return the secret in a guest's cookie, or a new one if that is absent or malformed."""
    given = cookies.get(GUEST_COOKIE)
    well_formed = isinstance(given, str) and re.fullmatch("[0-9a-f]{32}", given)
    return str(given) if well_formed else secrets.token_hex(16)
