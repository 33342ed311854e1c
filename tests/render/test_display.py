import html
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from azul_env import Game, read_replays
from azul_env.render.narrator import scenes_of
from azul_env.render.page import player_page
from tests.replaying import SAMPLE

REPLAY = list(read_replays(SAMPLE))[2]


@pytest.mark.parametrize(("index", "words"), [(0, "player_0 to move."), (-1, "player_0 wins")])
def test_a_game_draws_itself(index, words, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    game = list(REPLAY.positions())[index]
    assert words in str(game) == game.render("text")
    assert str(game).isascii()
    assert "\x1b[" in game.render()
    pixels = game.render("rgb_array")
    assert np.array_equal(game.render("image"), pixels)
    assert np.array_equal(Image.open(io.BytesIO(game._repr_png_())), pixels)


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="Choose from ansi, text, image, rgb_array"):
        Game().render("svg")


def test_a_notebook_gets_the_same_page_and_no_name_is_markup():
    replay = replace(REPLAY, players=('"></script><img src=x>', "&amp;{{data}}"))
    page, shown = player_page(scenes_of(replay)), replay._repr_html_()
    assert html.unescape(re.search('srcdoc="([^"]*)"', shown)[1]) == page
    assert "<img" not in shown
    assert page.count("</script>") == 1
