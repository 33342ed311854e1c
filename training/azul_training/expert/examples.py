"""A run's store of the examples that its value network is fitted to."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from azul_env.networks.packing import VALUE_ARCHITECTURE
from azul_env.support.atomic import write_atomically
from azul_env.support.errors import AzulError, quote
from azul_training.legacy.value import LeadNetwork
from azul_training.networks.value import Examples, ValueNetwork

# The network for each architecture. It says what its examples hold.
VALUE_NETWORKS: dict[str, Any] = {VALUE_ARCHITECTURE: ValueNetwork, "value": LeadNetwork}


class Archive:
    """The examples of a run on disk, in shards, so that a stop loses few games."""

    def __init__(self, run: Path, players: int) -> None:
        self._folder, self._players = run / "examples", players

    def has(self, generation: int, shard: int) -> bool:
        return self._path(generation, shard).exists()

    def add(self, generation: int, shard: int, examples: Examples) -> None:
        write_atomically(self._path(generation, shard), safetensors.numpy.save(examples))

    def architecture(self) -> str:
        """What the stored examples are for. A run keeps the architecture that it began with."""
        path = next(self._folder.glob("*/*.safetensors"), None)
        return self._read(path, VALUE_NETWORKS)[0] if path else VALUE_ARCHITECTURE

    def read(self, generations: Iterable[int], architecture: str) -> Examples:
        folders = (self._path(generation, 0).parent for generation in generations)
        paths = [path for each in folders for path in sorted(each.glob("*.safetensors"))]
        shards = [self._read(path, [architecture])[1] for path in paths]
        return {name: np.concatenate([each[name] for each in shards]) for name in shards[0]}

    def drop_before(self, generation: int) -> None:
        for old in range(1, generation):
            shutil.rmtree(self._path(old, 0).parent, ignore_errors=True)

    def _path(self, generation: int, shard: int) -> Path:
        return self._folder / f"{generation:04d}" / f"{shard:06d}.safetensors"

    def _read(self, path: Path, architectures: Iterable[str]) -> tuple[str, Examples]:
        try:
            examples = safetensors.numpy.load(path.read_bytes())
            (name,) = (n for n in architectures if VALUE_NETWORKS[n].names == examples.keys())
            boards, network = examples["facts"], VALUE_NETWORKS[name]
            shapes = {(len(each), self._players, network.places) for each in examples.values()}
            is_whole = boards.dtype == np.int16 and shapes == {boards.shape}
            if is_whole and 0 <= boards.min() <= boards.max() < network.num_facts:
                return name, examples
        except (safetensors.SafetensorError, TypeError, ValueError):
            pass
        raise AzulError(f"{quote(str(path))} is damaged. Remove it to go on.")
