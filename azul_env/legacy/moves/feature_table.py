"""The features of a move. Stored policies depend on their order and meaning: never change them."""

import numpy as np

# How far the features look. Each level adds to the one before; the rest are 0.
LOOKAHEADS = ("none", "reply", "playout", "endgame")
REPLY, PLAYOUT, ENDGAME = 1, 2, 3


def _floats(*names: str) -> list[tuple[str, type]]:
    return [(name, np.float32) for name in names]


FEATURES = np.dtype(
    [
        # What is taken, and where it goes
        *_floats("is_column", "from_centre", "takes_marker", "taken", "dropped", "floor_cost"),
        *_floats("gain", "finishes_line", "starts_line", "still_lacks", "colour_on_table"),
        *_floats("table_can_finish", "group_can_finish", "colour_to_come"),
        ("line", np.float32, 5),
        # The wall cell that it works towards
        ("column", np.float32, 5),
        *_floats("cell_points", "row_tiles", "column_tiles", "colour_tiles", "column_waiting"),
        *_floats("free_neighbours", "lower_rows_done", "columns_allowed"),
        *_floats("dead_colours", "dead_lines"),
        # The position that it leaves; "next" is the player in the next seat
        *_floats("floor_slots", "empty_lines", "below_zero", "lead", "round"),
        *_floats("longest_row", "others_longest_row", "game_ends", "winning"),
        *_floats("round_ends", "groups", "last_group_is_mine", "centre_tiles"),
        *_floats("worst_drop", "all_drops", "finishable", "stuck", "stuck_lack"),
        *_floats("next_worst_drop", "next_all_drops", "next_finishable", "next_stuck"),
        # From "reply" on: the best draft of the next player and of the mover
        *_floats("rough_gain", "denied", "reply_gain", "follow_up_gain"),
        # From "playout" on: the round's end, if all go on taking their best draft
        *_floats("end_gain", "end_others_gain", "end_waiting", "end_line_full", "end_marker"),
        *_floats("end_wall_tiles", "end_game_ends", "end_winning", "end_result", "end_regret"),
        # With "endgame": the same under best play, once few groups are left
        *_floats("solved", "solved_result", "solved_regret"),
    ]
)
Features = np.void  # one record of FEATURES
NUM_FEATURES = FEATURES.itemsize // 4
