"""Who plays in a tournament."""

import dataclasses
from pathlib import Path
from typing import Any

from azul_env.agents.specs import plain_spec
from azul_env.arena.entrants import Entrant, enter, enter_all, folder_in, listed, setting_for
from azul_env.arena.referee import Referee
from azul_env.networks.checkpoint import BEST, LATEST, checkpoints_in, runs_of_sweep
from azul_env.support.errors import AzulError


def enter_field(agents: Any, anchor: Any, allow_code: bool, referee: Referee) -> list[Entrant]:
    """The anchor, and then each other agent once. A lone run stands for all its checkpoints.

    `anchor` is an entrant's name, or else an agent, which joins them. None means `greedy`.
    """
    named = listed(agents)
    if len(named) == 1 and (checkpoints := _enter_run(named[0][1], allow_code)):
        named = [(each.name, each) for each in checkpoints]
    chosen = [each for each in named if anchor is not None and anchor in each]
    first, *_ = chosen or listed(["greedy" if anchor is None else anchor])
    distinct: dict[object, tuple[str | None, Any]] = {}
    for name, given in [first, *named]:
        agent = plain_spec(given) if isinstance(given, str) else given
        key = agent if isinstance(agent, str | Path) else id(agent)
        distinct.setdefault((name or key, key), (name, agent))
    field = enter_all(distinct.values(), allow_code, referee)
    if len(field) < 2:
        raise AzulError(f"A tournament needs an agent besides {field[0].name}, which always plays.")
    return field


def _enter_run(agent: Any, allow_code: bool) -> list[Entrant]:
    """If this is a run folder, its checkpoints. Those with the same weights play as one."""
    run, options = folder_in(agent)
    if run is None or runs_of_sweep(run):
        return []
    paths = checkpoints_in(run) + [run / name for name in (BEST, LATEST) if (run / name).is_file()]
    by_weights: dict[str | None, Entrant] = {}
    for path in paths:
        entrant = enter(f"{path}{options}", allow_code=allow_code)
        weights = entrant.agent.weights_hash(setting_for([entrant], None, None))
        name = f"{by_weights[weights].name}={path.stem}" if weights in by_weights else path.stem
        by_weights[weights] = dataclasses.replace(entrant, name=name)
    return list(by_weights.values())
