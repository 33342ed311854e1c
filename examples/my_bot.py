"""A bot of your own is a function from a game to a move.

Measure it:  azul eval examples/my_bot.py:tidy --vs random --vs greedy
Play it:     azul play --vs examples/my_bot.py:tidy
"""

from azul_env import Game, Move

COLOURS = "BYRKW"
FLOOR = 5


def tidy(game: Game) -> Move:
    """Put many tiles on a line, finish it if possible, and drop few."""
    position = game.to_dict()
    sources = [position["centre"], *position["factories"]]
    lines = position["players"][game.current_player]["lines"]

    def value(move: Move) -> int:
        if move.column is not None:  # on the grey wall, any column will do
            return 0
        taken = sources[move.source].count(COLOURS[move.colour])
        room = 0 if move.line == FLOOR else move.line + 1 - len(lines[move.line])
        placed = min(taken, room)
        finishes = 0 < room <= taken
        return placed + 2 * finishes - 2 * (taken - placed)

    return max(game.legal_moves(), key=value)
