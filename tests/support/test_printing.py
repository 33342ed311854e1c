import sys

import pytest

from azul_env.support.errors import quote
from azul_env.support.printing import pasteable, printable

PERSIAN, FAMILY = "علی\u200cرضا", "👩\u200d👩\u200d👧"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def test_printable_spells_out_what_would_steer_a_terminal():
    assert printable("\x1b[2J\n\x9b\u202e\ud800") == r"\x1b[2J\n\x9b\u202e\ud800"


@pytest.mark.parametrize("name", ["Zoë [red] 名前", PERSIAN, FAMILY, SCOTLAND, "\U0001fae9"])
def test_a_name_is_printed_as_it_is_spelt(name):
    assert printable(name) == name


def test_a_message_shows_a_joiner_only_where_it_is_astray():
    assert quote(f"{PERSIAN} {FAMILY}") == f"'{PERSIAN} {FAMILY}'"
    assert quote("greedy\u200d") == r"'greedy\u200d'"


@pytest.mark.parametrize(
    ("platform", "path", "word"),
    [
        ("linux", "runs/quick", "runs/quick"),
        ("linux", "my runs/$1", "'my runs/$1'"),
        ("linux", "-run", "./-run"),
        ("win32", r"C:\runs\quick-2", r"C:\runs\quick-2"),
        ("win32", r"my runs\Ann's & Bo's", "\"my runs\\Ann's & Bo's\""),
    ],
)
def test_a_path_is_one_word_in_the_systems_shell(platform, path, word, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        pasted = pasteable(path)
    assert pasted == word
