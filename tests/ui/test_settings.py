import random

import pytest

from milcore.library.visitor import Visitor
from milcore.models.registry import METHODS
from milcore.ui.page_address import PageAddress
from milcore.ui.settings import Settings
from milcore.ui.shell import PAGES
from milcore.ui.widgets.text import format_bytes, format_duration


@pytest.fixture
def musk(libraries):
    return Visitor(libraries).source("musk1")


def test_any_screen_is_read_back_from_its_address():
    rng, letters = random.Random(0), "ab &=?#%+/,;()[]\"'<花\n"
    for _ in range(300):
        words = ["".join(rng.choices(letters, k=rng.randrange(1, 6))) for _ in range(8)]
        address = PageAddress(
            rng.choice(list(PAGES)), dict(zip(words[:4], [*words[4:7], ""], strict=True))
        )
        assert PageAddress.parse(address.url) == address


def test_any_settings_are_read_back_exactly(musk):
    rng = random.Random(0)
    for _ in range(100):
        given = {
            "C": rng.uniform(0, 1e4),
            "margin": rng.random(),
            "svm_C": 10 ** rng.uniform(-9, 3),
        }
        given |= {
            "nc": rng.randrange(1, 99),
            "variant": "c2b-m",
            "n_components": None,
            "positive": 1,
        }
        settings = Settings.read(musk, {name: str(value) for name, value in given.items()})
        assert settings.values.items() >= given.items()
        assert Settings.read(musk, PageAddress().but(settings.query).query) == settings


def test_a_fits_key_tells_settings_apart_but_not_spellings(musk):
    def key(**query):
        return Settings.read(musk, query).fit(METHODS["m3i"]).key

    assert key(C="100") == key(C="100.0") == key(C="1e2", nc="7")
    assert (
        len({key(), key(C="7"), key(margin="0.1234567"), key(margin="0.1234568"), key(split="1")})
        == 5
    )


@pytest.mark.parametrize("text", ["", "nan", "inf", "-1", "1e99", "<b>", "9" * 5000])
def test_bad_values_in_a_link_are_ignored(musk, text):
    usual = Settings.read(musk, {})
    assert Settings.read(musk, dict.fromkeys(usual.query, text)) == usual


def test_durations_and_sizes_are_rough():
    assert [format_duration(s) for s in (0.2, 43, 200, 7200)] == ["1 s", "40 s", "3 min", "2.0 h"]
    assert [format_bytes(n) for n in (0, 3400, 999_999, 2e10)] == [
        "0.0 kB",
        "3.4 kB",
        "1.0 MB",
        "20 GB",
    ]
