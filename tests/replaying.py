"""Replays for the tests of files, drawings and commands."""

import codecs
import gzip
import json
import random
from pathlib import Path

from azul_env import Game
from azul_env.replay.recording import record_game
from tests.playing import tidy_move

SAMPLE = Path(__file__).parent / "data" / "replays" / "version-1.jsonl"

AS_PEOPLE_SAVE = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip of UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
}


def sample_records():
    return [json.loads(line) for line in SAMPLE.read_text().splitlines()]


def write_records(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def played(setting, seed, **options):
    """A seeded game's start, and its replay."""
    start = Game(*setting, seed=seed, **options)
    game, rng, moves = start.copy(), random.Random(seed), []
    while not game.is_over:
        moves.append(tidy_move(game, rng))
        game.play(moves[-1])
    return start, record_game(start, moves)
