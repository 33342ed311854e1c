"""Legal moves and the projection, worked out the slow way from a position's JSON."""

COLOURS = "BYRKW"


def tiles_on(board):
    """A wall as `{(row, column): colour}`."""
    return {
        (row, column): colour
        for row, letters in enumerate(board["wall"])
        for column, colour in enumerate(letters)
        if colour != "."
    }


def full_lines(board):
    return [(row, line[0]) for row, line in enumerate(board["lines"]) if len(line) == row + 1]


def columns_for(position, wall, row, colour):
    if position["wall"] == "coloured":
        return [(COLOURS.index(colour) + row) % 5]
    taken = {column for (at, column), tile in wall.items() if at == row or tile == colour}
    return [column for column in range(5) if column not in taken]


def legal_moves(position):
    board = position["players"][position["to_move"]]
    sources = dict(zip("C123456789", [position["centre"], *position["factories"]], strict=False))
    if position["end_reason"]:
        return []
    if not any(sources.values()):
        row, colour = full_lines(board)[0]
        return [f"@{column + 1}" for column in columns_for(position, tiles_on(board), row, colour)]
    return [
        source + colour + line
        for source, tiles in sources.items()
        for colour in COLOURS
        if colour in tiles
        for line in [*lines_for(board, colour), "F"]
    ]


def lines_for(board, colour):
    return [
        str(row + 1)
        for row, line in enumerate(board["lines"])
        if len(line) <= row and set(line) <= {colour} and colour not in board["wall"][row]
    ]


def points(wall, row, column):
    def neighbours(down, across):
        count = 0
        while (row + down * (count + 1), column + across * (count + 1)) in wall:
            count += 1
        return count

    across = 1 + neighbours(0, 1) + neighbours(0, -1)
    down = 1 + neighbours(1, 0) + neighbours(-1, 0)
    return across + down if min(across, down) > 1 else max(across, down)


def bonuses(wall):
    rows, columns = [row for row, _ in wall], [column for _, column in wall]
    colours = list(wall.values())
    return sum(
        2 * (rows.count(i) == 5) + 7 * (columns.count(i) == 5) + 10 * (colours.count(colour) == 5)
        for i, colour in enumerate(COLOURS)
    )


def projection(position, seat):
    board = position["players"][seat]
    wall, score = tiles_on(board), board["score"]
    if position["end_reason"]:
        return wall, score
    on_floor = len(board["floor"]) + (position["marker"] == seat)
    for row, colour in full_lines(board):
        options = {at: points(wall, row, at) for at in columns_for(position, wall, row, colour)}
        if options:
            column = max(options, key=options.get)
            score += options[column]
            wall[row, column] = colour
        else:
            on_floor += row + 1
    return wall, score - sum([1, 1, 2, 2, 2, 3, 3][:on_floor]) + bonuses(wall)
