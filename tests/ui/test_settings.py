import pytest

from milcore.ui.settings import Settings
from milcore.ui.text import duration


def test_a_link_restores_the_settings():
    settings = Settings.suggested(["cancer", "normal"])
    assert settings.positive == 0
    settings.values["m3i"] |= {"C": 37.0, "variant": "c2b-m", "shrinkage": 0.1}
    settings.values["milmpc"] |= {"C": 3.0, "nc": 4}
    settings.values["both"]["n_components"] = None
    settings.positive = 1
    restored = Settings.suggested(["cancer", "normal"])
    restored.read_query(settings.as_query())
    assert restored == settings


@pytest.mark.parametrize("text", ["", "nan", "inf", "-1", "1e99", "<b>"])
def test_bad_values_in_a_link_are_ignored(text):
    settings = Settings.suggested(["a", "b"])
    settings.read_query(dict.fromkeys(settings.as_query(), text))
    assert settings == Settings.suggested(["a", "b"])


def test_durations_are_rough():
    assert [duration(s) for s in (0.2, 43, 200, 7200)] == ["1 s", "40 s", "3 min", "2.0 h"]
