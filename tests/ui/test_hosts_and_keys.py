"""The gate, in front of a stub of the app. No socket is opened."""

import asyncio
import socket
from types import SimpleNamespace

import pytest
from streamlit import config, net_util
from streamlit.web.server.starlette.starlette_websocket import _is_origin_allowed

from milcore.ui import access, server


@pytest.fixture
def options(monkeypatch):
    """Sets Streamlit's options, as the command line or a config file would."""
    before = {name: config.get_option(f"server.{name}") for name in ("address", "allowedHosts")}

    def set_options(**given):
        for name, value in given.items():
            config.set_option(f"server.{name}", value)

    set_options(address="127.0.0.1", allowedHosts=[])
    access.network.cache_clear()
    yield set_options
    set_options(**before)
    access.network.cache_clear()


@pytest.fixture
def ask(libraries, options, monkeypatch):
    """Sends one request through the gate. Gives the status or the closing code, and the headers."""
    lookups = []
    monkeypatch.setattr(server, "libraries", lambda: libraries)
    for name in ("get_external_ip", "get_internal_ip"):
        monkeypatch.setattr(net_util, name, lambda: lookups.append(1))

    async def app(scope, receive, send):
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        if scope["type"] == "websocket":  # Streamlit's own check
            assert _is_origin_allowed(headers.get("origin"), headers["host"])
        await send(
            {
                "type": "http.response.start",
                "status": 200,
                "headers": [(b"content-type", b"text/html")],
            }
        )

    def request(kind="http", path="/", query="", port=8501, **headers):
        given = [
            (n.encode(), v.encode()) for n, v in ({"host": "127.0.0.1:8501"} | headers).items()
        ]
        scope = {"type": kind, "path": path, "query_string": query.encode(), "headers": given}
        scope["server"], sent = ("127.0.0.1", port), []

        async def send(message):
            sent.append(message)

        asyncio.run(server.Gate(app)(scope, None, send))
        answer = {name.decode(): value.decode() for name, value in sent[0].get("headers", ())}
        return sent[0].get("status") or sent[0]["code"], answer

    yield request
    assert not lookups


@pytest.mark.parametrize("host", ["localhost:8501", "127.0.0.1:8501", "[::1]:8501"])
def test_its_own_names_are_answered(ask, host):
    assert ask(host=host)[0] == ask("websocket", host=host, origin=f"http://{host}")[0] == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example:8501"},
        {"host": "other.example:8501", "origin": "http://other.example:8501"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9"},
        {"origin": "null"},
        {"origin": "http://["},
    ],
)
def test_other_names_and_origins_are_turned_away_with_no_look_up(ask, headers):
    assert (ask(**headers)[0], ask("websocket", **headers)[0]) == (403, 1008)


def test_the_names_stay_when_streamlit_reads_its_options_again(ask, options):
    options(allowedHosts=["class.example"])
    assert ask(host="class.example")[0] == 200
    for reloaded in ([], ["class.example"]):
        options(allowedHosts=reloaded)
        assert ask(host="other.example")[0] == 403 and ask("websocket")[0] == 200


@pytest.mark.parametrize(
    ("origin", "port", "answer"),
    [
        ("https://class.example:8443", 8501, 200),
        ("https://class.example", 8501, 200),
        ("https://other.example:8443", 8501, 1008),
        ("http://class.example:8443", 80, 1008),  # no proxy: another port's page
    ],
)
def test_a_proxy_may_leave_the_port_out_of_the_host(ask, options, origin, port, answer):
    options(allowedHosts=["class.example"])
    assert ask("websocket", port=port, host="class.example", origin=origin)[0] == answer


@pytest.mark.parametrize(
    ("address", "named", "hosted"),
    [("127.0.0.2", [], False), ("127.0.0.1", ["*.example"], True), ("localhost", [], False)],
)
def test_any_loopback_address_answers_only_its_own_names(ask, options, address, named, hosted):
    options(address=address, allowedHosts=named)
    assert (ask(host=f"{address}:8501")[0], ask(host="other.test")[0]) == (200, 403)
    assert ask(host="class.example")[0] == (200 if named else 403)
    assert access.network().hosted == hosted


def test_only_the_right_key_makes_an_owner_and_it_leaves_the_address(ask, libraries):
    assert ask(query="key=wr%C3%B6ng")[0] == 403
    status, headers = ask(path="//other.example/regions", query=f"data=a&key={libraries.key}")
    assert (status, headers["location"]) == (303, "/other.example/regions?data=a")
    name, value = headers["set-cookie"].partition(";")[0].split("=")
    assert "HttpOnly" in headers["set-cookie"]
    for cookies, owner in (({name: value}, True), ({name: value[:-1]}, False), ({}, False)):
        assert access.visitor_of(cookies, libraries).is_owner == owner


def test_a_guest_keeps_a_cookie_that_is_well_formed(ask):
    given = ask()[1]["set-cookie"].partition(";")[0]
    assert ask(cookie=given)[1]["set-cookie"].startswith(given)
    assert "../" not in ask(cookie="milcore=../x")[1]["set-cookie"]


@pytest.mark.parametrize(
    ("listening", "browsing", "shared"),
    [
        ("0.0.0.0", "127.0.0.1:8501", "192.0.2.7:8501"),
        ("0.0.0.0", "class.example", "class.example"),
        ("127.0.0.1", "127.0.0.1:8501", "127.0.0.1:8501"),
    ],
)
def test_a_shared_link_has_an_address_that_guests_can_reach(
    monkeypatch, listening, browsing, shared
):
    cards = {"lo": "127.0.0.1", "unplugged": "192.0.2.1", "wifi": "192.0.2.7"}
    addresses = {n: [SimpleNamespace(family=socket.AF_INET, address=a)] for n, a in cards.items()}
    states = {name: SimpleNamespace(isup=name != "unplugged") for name in cards}
    monkeypatch.setattr(access.psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(access.psutil, "net_if_stats", lambda: states)
    monkeypatch.setattr(access.st, "get_option", {"server.address": listening}.get)
    assert access.address_for_guests(f"http://{browsing}/data") == f"http://{shared}/data"
