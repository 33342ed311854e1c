"""What the rules tell the bots, the arena and the pictures."""

from azul_env.rules.board import floor_cost_in_lane
from azul_env.rules.setting import COLOUR_LETTERS
from azul_env.rules.wall import cell, new_tile_points, printed_colour


def test_the_coloured_wall_has_the_printed_pattern():
    rows = ["".join(COLOUR_LETTERS[printed_colour(r, c)] for c in range(5)) for r in range(5)]
    assert rows == ["BYRKW", "WBYRK", "KWBYR", "RKWBY", "YRKWB"]


def test_a_rounds_tiles_score_from_the_top_down():
    wall = cell(1, 1)
    later = wall | cell(0, 0) | cell(1, 0) | cell(4, 4)
    assert new_tile_points(wall, later) == {(0, 0): 1, (1, 0): 4, (4, 4): 1}


def test_floor_costs_without_the_table():
    assert [floor_cost_in_lane(slots) for slots in range(10)] == [0, 1, 2, 4, 6, 8, 11, 14, 14, 14]
