"""What a value network is fitted to, for each architecture, and the run's store of it."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats, wide
from azul_env.encoding import facts
from azul_env.encoding.afterstates import AFTERSTATE, Afterstates, describe
from azul_env.legacy.value import facts as lead_facts
from azul_env.legacy.value.facts import list_facts
from azul_env.legacy.value.network import LEAD_ARCHITECTURE
from azul_env.networks.value import CHANCES, VALUE_ARCHITECTURE
from azul_env.rules.state import States
from azul_env.search.values import POINT, WIN_BONUS
from azul_env.support.atomic import write_atomically
from azul_env.support.errors import AzulError, quote

Examples = dict[str, NDArray[Any]]  # each has a row for each position
Choosers = NDArray[np.int8]


def _value_examples(states: States, choosers: Choosers, forecasts: Floats) -> Examples:
    """Seats count from the chooser. `targets` has the final margins, and `chances` the shares."""
    players, seen = int(states["players"][0]), np.empty(len(states), AFTERSTATE)
    _describe(states, choosers, seen)
    seats = (choosers[:, None] + np.arange(players)) % players
    return {
        "facts": seen["facts"][:, :players].copy(),
        "margins": seen["margins"][:, :players].copy(),
        "targets": np.take_along_axis(forecasts, seats, 1),
        "chances": np.take_along_axis(forecasts, CHANCES + seats, 1),
    }


def _lead_examples(states: States, choosers: Choosers, forecasts: Floats) -> Examples:
    """The mover's board comes first. `targets` has the points to add to its projected lead."""
    boards = np.full((len(states), 2, lead_facts.MOST_FACTS), lead_facts.NOTHING, np.int32)
    leads = np.empty(len(states), np.float32)
    _describe_leads(states, boards, leads)
    results = forecasts[:, CHANCES] - forecasts[:, CHANCES + 1]
    targets = (1 - 2 * states["to_move"]) * (forecasts[:, 0] + WIN_BONUS / POINT * results)
    return {"facts": boards.astype(np.int16), "targets": targets - leads}


@kernel
def _describe(states: States, choosers: Choosers, seen: Afterstates) -> None:
    for row in range(len(states)):
        describe(states[row], wide(choosers[row]), seen[row])


@kernel
def _describe_leads(states: States, boards: NDArray[np.int32], leads: Floats) -> None:
    for row in range(len(states)):
        leads[row] = list_facts(states[row], boards[row, 0], boards[row, 1])[2]


class Layout(NamedTuple):
    make: Callable[[States, Choosers, Floats], Examples]  # from afterstates and their targets
    names: set[str]
    places: int  # of a board's facts
    num_facts: int


LAYOUTS = {
    VALUE_ARCHITECTURE: Layout(
        _value_examples, {"facts", "margins", "targets", "chances"}, facts.PLACES, facts.NUM_FACTS
    ),
    LEAD_ARCHITECTURE: Layout(
        _lead_examples, {"facts", "targets"}, lead_facts.MOST_FACTS, lead_facts.NUM_FACTS
    ),
}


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
        return self._read(path, LAYOUTS)[0] if path else VALUE_ARCHITECTURE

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
            (name,) = (each for each in architectures if LAYOUTS[each].names == examples.keys())
            boards, layout = examples["facts"], LAYOUTS[name]
            shapes = {(len(each), self._players, layout.places) for each in examples.values()}
            is_whole = boards.dtype == np.int16 and shapes == {boards.shape}
            if is_whole and 0 <= boards.min() <= boards.max() < layout.num_facts:
                return name, examples
        except (safetensors.SafetensorError, TypeError, ValueError):
            pass
        raise AzulError(f"{quote(str(path))} is damaged. Remove it to go on.")
