"""One seeded game in each setting, as text. Run this file to print it."""

import zlib

from azul_env import Game
from azul_env.rules.setting import FLOOR, SETTINGS


def playthrough():
    lines = []
    for setting in SETTINGS:
        game = Game(*setting, seed=2024)
        lines.append(f"{setting}, seed 2024")
        while not game.is_over:
            lines.append(f"  round {game.round}: {' '.join(game.to_dict()['factories'])}")
            lines.append(f"    {' '.join(play_round(game))}")
            lines.append(f"    scores {game.scores}")
        lines.append(f"  {game.end_reason}, winners {game.winners}")
    return "\n".join(lines) + "\n"


def play_round(game):
    """Moves are picked by a checksum, which no release of any library can change."""
    current = game.round
    while game.round == current and not game.is_over:
        moves = [move for move in game.legal_moves() if move.line != FLOOR] or game.legal_moves()
        move = moves[zlib.crc32(str(moves).encode()) % len(moves)]
        game.play(move)
        yield str(move)


if __name__ == "__main__":
    print(playthrough(), end="")
