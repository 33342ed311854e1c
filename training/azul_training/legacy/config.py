"""What a config means where it does not ask for a network of our learner.

Configs were first written when `moves` was the only policy of ours, and they keep that meaning.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from azul_env.networks.checkpoint import read_best
from azul_env.support.errors import AzulError
from azul_training.ppo.config import AFTERSTATE, MOVES, POLICY_KEYS, TrainConfig, is_shipped
from azul_training.runs.config_files import Meaning, Source, merged, preset_named, read_values
from azul_training.sb3.recipes import is_network

# For `moves`, and all else that MaskablePPO's own update trains.
STOCK_DEFAULTS = {
    "reward.win": 0.5,
    "ppo.entropy": 0.045,
    "ppo.final_entropy": 0.005,
    "ppo.value_weight": 0.5,
    "ppo.max_grad_norm": 0.5,
}
_ADVICE = "The policy `afterstate` learns far better: write `policy.name: afterstate`."


def meaning_of(source: Source, *changes: Mapping[str, Any]) -> Meaning:
    """Decide the policy, and with it the defaults and the file that a preset's name stands for."""
    values, preset = read_values(source), preset_named(source)
    asked = merged(TrainConfig, values, *changes)
    by_user = _policy_in(merged(TrainConfig, *changes) if preset else asked)
    keys_of_moves = [key for key in POLICY_KEYS[MOVES] if key in by_user]
    of_preset = _policy_in(values).get("name", AFTERSTATE)
    started = _policy_of_start(asked.get("start_from"))

    warning = None
    if "name" in by_user:
        name = str(by_user["name"])
    elif started not in (None, "ppo"):
        name = started
    elif keys_of_moves and of_preset == AFTERSTATE:
        name, warning = MOVES, f"policy.{keys_of_moves[0]} asks for the old policy, `moves`."
    elif preset or started:
        name = of_preset
    else:
        name, warning = MOVES, "The config names no policy, so it trains the old one, `moves`."
    name = name if ":" in name else name.lower()

    is_stock = not _is_network(name)
    if preset and is_stock and (namesake := preset.parent / MOVES / preset.name).exists():
        values = read_values(namesake)
    if preset and name != _policy_in(values).get("name", MOVES):
        values.pop("policy", None)  # the preset's sizes are those of another policy
        if ":" not in name:  # only a user's network might read facts too
            values.get("ppo", {}).pop("rare_move", None)
    implied = {"policy.name": name} | (STOCK_DEFAULTS if is_stock else {})
    return Meaning(
        merged(TrainConfig, values, *changes), implied, warning and f"{warning} {_ADVICE}"
    )


def _policy_in(values: Mapping[str, Any]) -> dict[str, Any]:
    return policy if isinstance(policy := values.get("policy"), dict) else {}


def _policy_of_start(spec: Any) -> Any:
    """The built-in policy of `start_from`, or "ppo". A fault in it is reported when it loads."""
    if isinstance(spec, str) and is_shipped(spec):
        return "ppo"
    with contextlib.suppress(ValueError, OSError, TypeError, RuntimeError):
        if (name := read_best(Path(spec).expanduser()).architecture["name"]) in POLICY_KEYS:
            return name
    return None


def _is_network(name: str) -> bool:
    with contextlib.suppress(AzulError):  # it is reported when the policy is built
        return is_network(name)
    return False
