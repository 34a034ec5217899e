"""A browser tab without a browser: AppTest, with an address bar."""

import secrets
import time
from dataclasses import replace

import numpy as np
from streamlit.testing.v1 import AppTest

from milcore.library.jobs.queue import QUEUE
from milcore.paths import APP_ROOT
from milcore.ui.page_address import PageAddress
from milcore.ui.page_context import PageContext
from milcore.ui.session import BrowserSession

_TEXTS = ("markdown", "caption", "info", "warning", "error", "subheader")


def few(data):
    """Sixteen of the bags, of all classes, with at most six of the features."""
    data = data.subset(data.mixed(np.arange(len(data)))[:16])
    bags = [bag[:, :6] for bag in data.bags]
    return replace(data, bags=bags, feature_names=data.feature_names[:6])


class App:
    """Every action follows the links that it leads to, and waits for the work that is on show."""

    def __init__(self, visitor, url):
        self.test = AppTest.from_file(APP_ROOT / "app.py", default_timeout=120)
        self.session = self.test.session_state["browser_session"] = BrowserSession(
            visitor, secrets.token_hex()
        )
        self.library, self.patient = visitor.library, True
        self.visit(url)

    def __getattr__(self, name):
        return getattr(self.test, name)

    @property
    def address(self):
        return self.session.address

    def visit(self, there):
        there = PageAddress.parse(there) if isinstance(there, str) else there
        self.test.query_params = {**there.query, "visit": secrets.token_hex(4)}
        return self.settle(self.test.switch_page(f"pages/{there.page}.py"))

    def go(self, page, **choices):
        return self.visit(self.address.to(page, choices))

    def settle(self, _changed=None):
        self.test.run()
        assert not self.test.exception
        assert "could not be drawn" not in self.text
        if self.session.leaving:
            return self.visit(self.session.leaving)
        jobs = [QUEUE.find(identity) for identity, _ in self.session.watched.values()]
        jobs = [job for job in jobs if job and job.lane != "umap"]
        if self.patient and jobs and self.test.get("progress"):
            deadline = time.monotonic() + 120
            assert all(job.ended.wait(deadline - time.monotonic()) for job in jobs)
            return self.settle()
        QUEUE.afterwards.submit(int).result()
        return self

    def find(self, kind, label):
        named = [one for one in self.test.get(kind) if one.label.startswith(label)]
        return next((one for one in named if one.label == label), None) or named[0]

    def set(self, kind, label, value):
        return self.settle(self.find(kind, label).set_value(value))

    def press(self, label):
        return self.settle(self.find("button", label).click())

    def upload(self, label, name, content, many=True):
        file = (name, content, "application/octet-stream")
        return self.set("file_uploader", label, [file] if many else file)

    @property
    def text(self):
        """The page's Markdown, without its escapes, and its metrics' labels."""
        texts = [one.value for kind in _TEXTS for one in self.test.get(kind)]
        texts += [metric.label for metric in self.test.metric]
        return " ".join(texts).replace("\\", "").replace("\u2060", "")

    @property
    def html(self):
        return "".join(one.proto.body for one in self.test.get("html"))

    def context(self):
        visitor = self.session.visitor
        source = visitor.source(self.address["data"], self.address["id"][:8])
        return PageContext.of(visitor, visitor.marked(source), self.address.to("overview"))

    @property
    def run(self):
        """The run that the address names, if it has been trained."""
        context = self.context()
        if key := self.address["run"]:
            return context.stored_runs[key][1].run(context.source.stored_as, key, context.data)
        job = QUEUE.find(context.settings.fit(context.method).identity)
        return job and job.result
