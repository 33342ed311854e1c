"""The examples of a run on disk, in shards, so that a stop loses few games."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from azul_env.encoding.value_facts import MOST_FACTS, NUM_FACTS
from azul_env.support.atomic import write_atomically
from azul_env.support.errors import AzulError, quote
from azul_training.expert.games import Examples


class Archive:
    def __init__(self, run: Path) -> None:
        self._folder = run / "examples"

    def has(self, generation: int, shard: int) -> bool:
        return self._path(generation, shard).exists()

    def add(self, generation: int, shard: int, examples: Examples) -> None:
        write_atomically(self._path(generation, shard), safetensors.numpy.save(examples._asdict()))

    def read(self, generations: Iterable[int]) -> Examples:
        folders = (self._path(generation, 0).parent for generation in generations)
        shards = [_read(path) for each in folders for path in sorted(each.glob("*.safetensors"))]
        return Examples(*map(np.concatenate, zip(*shards, strict=True)))

    def drop_before(self, generation: int) -> None:
        for old in range(1, generation):
            shutil.rmtree(self._path(old, 0).parent, ignore_errors=True)

    def _path(self, generation: int, shard: int) -> Path:
        return self._folder / f"{generation:04d}" / f"{shard:06d}.safetensors"


def _read(path: Path) -> Examples:
    try:
        facts, targets = examples = Examples(**safetensors.numpy.load(path.read_bytes()))
        is_whole = facts.dtype == np.int16 and facts.shape == (len(targets), 2, MOST_FACTS)
        if is_whole and 0 <= facts.min() <= facts.max() < NUM_FACTS:
            return examples
    except (safetensors.SafetensorError, TypeError, ValueError):
        pass
    raise AzulError(f"{quote(str(path))} is damaged. Remove it to go on.")
