import io
from collections import Counter

import pyte
import pytest

from azul_env import Game, read_replays
from azul_env.render.image import table_array
from azul_env.render.ink import Ink, takes_colour
from azul_env.render.layout import width_of
from azul_env.render.narrator import Narrator, scene_of, scenes_of
from azul_env.render.scene import Kind
from azul_env.render.text import table_lines, table_text
from tests.playing import in_every_setting
from tests.replaying import SAMPLE, played

FIRST_GAME = scenes_of(next(read_replays(SAMPLE)))


def test_a_move_in_plain_text():
    assert table_text(FIRST_GAME[8]) == (
        """\
Round 1   bag 80   lid 0
+- 1 --++- 2 --++- 3 --++- 4 --++- 5 --++- C centre --------------------------+
|      ||      ||      ||      ||      ||[W][W]                               |
|      ||      ||      ||      ||      ||                                     |
+------++------++------++------++------++-------------------------------------+
+- > north ----------------------- 0 -+ +- south ------------------------- 0 -+
|             [B] 1  b  y  r  k  w    | |             [Y] 1  b  y  r  k  w    |
|          [K][K] 2  w  b  y  r  k    | |          [B][B] 2  w  b  y  r  k    |
|        .  .  .  3  k  w  b  y  r    | |       [R][R][R] 3  k  w  b  y  r    |
|    [W][W][W][W] 4  r  k  w  b  y    | |     .  .  .  .  4  r  k  w  b  y    |
|  .  .  . [R][R] 5  y  r  k  w  b    | |  .  .  . <K><K> 5  y  r  k  w  b    |
|                                     | |                                     |
|  .  .  .  .  .  .  .  F floor       | | [1][Y] .  .  .  .  .  F floor       |
| -1 -1 -2 -2 -2 -3 -3                | | -1 -1 -2 -2 -2 -3 -3                |
+-------------------------------------+ +-------------------------------------+
south takes 2 black from the centre to line 5.
north to move."""
    )


def test_a_round_and_the_game_end_with_their_points():
    scoring, result = (table_text(scene) for scene in FIRST_GAME[-2:])
    assert "2 [W]<B>[Y][R][K]+10|" in scoring
    assert "F floor    -14|" in scoring
    assert "Round 5 is scored: north +5, south +19." in scoring
    assert "rows +4  columns +7  colours +0" in result
    assert result.endswith("north and south finished a wall row.\nnorth wins with 50 points.")


def test_a_score_that_stops_at_0_says_so():
    narrator = Narrator(Game.from_text("- BBB | 2 | 5"), ["Ann", "Bo"])
    assert (
        narrator.play("CBF")[1].status == "Round 1 is scored: Ann -2 (a score stops at 0), Bo +0."
    )


@in_every_setting
def test_the_points_shown_add_up_to_the_scores(setting):
    start, replay = played(setting, 3)
    scenes, scores = scenes_of(replay), [0] * setting.num_players
    for scene in scenes:
        for seat, board in enumerate(scene.boards):
            if scene.kind == Kind.SCORING:
                gain = sum(board.new_on_wall.values()) - board.floor_cost
                scores[seat] = max(0, scores[seat] + gain)
                assert board.score == scores[seat]
            scores[seat] += sum(board.bonuses or ())
        boards = ("".join((*board.lines, *board.wall, board.floor)) for board in scene.boards)
        shown = Counter("".join((*scene.factories, scene.centre, *boards)))
        assert sum(shown[letter] for letter in "BYRKW") + len(scene.bag + scene.lid) == 100
    assert tuple(scores) == replay.scores

    end = list(replay.positions())[-1]
    merged = scene_of(end, start=start, moves=replay.moves)
    assert merged.told.startswith(scenes[-3].told)
    assert merged.boards[0].new_on_wall == scenes[-2].boards[0].new_on_wall


@in_every_setting
def test_the_table_fits(setting):
    scenes = scenes_of(played(setting, 4)[1], ["名前" * 30] * setting.num_players)
    for scene in scenes[::5] + scenes[-2:]:
        for width in (30, 40, 80, 160):
            assert max(map(width_of, table_lines(scene, Ink(True), width))) <= width
        assert len(table_lines(scene, Ink(True), 80, compact=setting.num_players > 2)) < 24
    sizes = {table_array(scene).shape for scene in (scenes[0], scenes[9], *scenes[-2:])}
    assert sizes == {{2: (448, 768, 3)}.get(setting.num_players, (752, 768, 3))}


def test_colour_shows_the_same_letters_as_plain_text():
    screen = pyte.Screen(80, 24)
    pyte.Stream(screen).feed(table_text(FIRST_GAME[8], colour=True).replace("\n", "\r\n"))
    for row, line in enumerate(table_text(FIRST_GAME[8]).splitlines()):
        for column, character in enumerate(line):
            if character.isalnum():
                cell = screen.buffer[row][column]
                assert cell.data == character
                assert (cell.bg != "default") == (line[column - 1] in "[<")


def test_a_line_that_falls_on_the_grey_wall_is_told():
    wall = ["BYRK.", "....W", ".....", ".....", "....."]
    boards = [{"score": 5, "wall": wall, "lines": ["W", "", "", "", ""]}, {}]
    for other_tiles, kinds in (("B", [Kind.MOVE, Kind.SCORING]), ("BB", [Kind.MOVE])):
        game = Game.from_dict({"wall": "grey", "centre": other_tiles, "players": boards})
        scenes = Narrator(game, ["Ann", "Bo"]).play("CB2")[:2]
        assert [scene.kind for scene in scenes] == kinds
        assert "Ann's line 1 has no column, and falls to the floor." in scenes[-1].told
        assert scenes[-1].boards[0].floor == "1W"


@pytest.mark.parametrize(
    ("reason", "first", "words"),
    [
        ("blocked", {}, "no wall row can be finished. player_0 and player_1 share the win"),
        ("round_limit", {"wall": ["BYRKW", *["....."] * 4]}, "0 points, on more full rows."),
    ],
)
def test_the_result_is_told(reason, first, words):
    scene = scene_of(Game.from_dict({"end_reason": reason, "players": [first, {}]}))
    assert words in f"{scene.told} {scene.status}"


def test_a_crowded_centre_is_shown_whole():
    scene = scene_of(Game.from_dict({"centre": "B" * 20 + "R" * 20, "players": [{}, {}]}))
    assert [table_text(scene).count(tile) for tile in ("[B]", "[R]", "[1]")] == [20, 20, 1]


def test_names_stay_text():
    scene = scene_of(Game(seed=1), names=["\x1b[2J\n[red]", "\ud800"])
    assert r"\x1b[2J\n[red] to move." in table_text(scene)
    assert all(line.isprintable() for line in table_text(scene).split("\n"))
    assert table_array(scene).shape == (448, 768, 3)


def test_a_history_that_misses_the_position_is_not_told():
    start = Game(seed=1)
    assert scene_of(Game(seed=2), start=start, moves=start.legal_moves()[:1]).told == ""


@pytest.mark.parametrize(
    ("terminal", "encoding", "environment", "expected"),
    [
        (True, "utf-8", {}, True),
        (False, "utf-8", {}, False),
        (False, "utf-8", {"FORCE_COLOR": "1"}, True),
        (True, "latin-1", {}, False),
        (True, "utf-8", {"NO_COLOR": "1"}, False),
        (True, "utf-8", {"TERM": "dumb"}, False),
    ],
)
def test_who_gets_colour(monkeypatch, terminal, encoding, environment, expected):
    for name in ("NO_COLOR", "FORCE_COLOR", "TERM"):
        monkeypatch.setenv(name, environment.get(name, ""))
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    stream.isatty = lambda: terminal
    assert takes_colour(stream) == expected


def test_a_compact_table_keeps_its_boxes_and_a_crowded_centre():
    scene = scenes_of(list(read_replays(SAMPLE))[3])[1]
    assert table_lines(scene, Ink(False), 80, compact=True)[1:4] == [
        "+-1--++-2--++-3--++-4--++-5--++-6--++-7--++-8--++-9--++-C---------------------+",
        "|ywww||BBRW||BYRW||YYKW||RRRW||BYRK||YYRW||YRRW||BYRR||1Y                     |",
        "+----++----++----++----++----++----++----++----++----++-----------------------+",
    ]
    crowded = scene_of(Game.from_text(f"- {'B' * 20}{'R' * 7} | 0 | 0 | 0 | 0"))
    assert f"|1{'B' * 20}{'R' * 7}|" in table_lines(crowded, Ink(False), 80, compact=True)
