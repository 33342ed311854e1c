"""Modules that stored pickles name, and where their classes are now."""

import pkgutil
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_GONE = "azul_env.legacy.pickles:Remains"
MOVED = {
    "azul_env.agents.afterstate_network": {
        "AfterstateNetwork": _GONE,
    },
    "azul_env.agents.checkpoint": {"Checkpoint": "azul_env.networks.checkpoint:Checkpoint"},
    "azul_env.agents.networks": dict.fromkeys(
        ("MlpNetwork", "MoveNetwork", "_LayerNorm", "_Linear"), _GONE
    ),
    "azul_env.agents.search_bot": {
        "ExpertBot": "azul_env.legacy.value.agent:LeadExpert",
        "SearchBot": "azul_env.agents.search:SearchBot",
    },
    "azul_env.envs.shard": {"Shard": _GONE},
    "azul_env.envs.threads": {"Threads": _GONE},
    "azul_training.ppo.afterstate_policy": {
        "AfterstatePolicy": "azul_training.legacy.saved_models:SavedAfterstatePolicy",
    },
    "azul_training.ppo.move_policy": {"MovePolicy": "azul_training.legacy.moves:MovePolicy"},
    "azul_training.stock_model": {"StockAgent": "azul_training.sb3.stock_model:StockAgent"},
    "azul_training.vec_env": {"BatchVecEnv": "azul_training.sb3.vec_env:BatchVecEnv"},
}


class _MovedModules(MetaPathFinder, Loader):
    """Makes a module of `MOVED` when a pickle asks for it."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for name, home in MOVED[module.__name__].items():
            setattr(module, name, pkgutil.resolve_name(home))


def serve_moved_modules() -> None:
    sys.meta_path.append(_MovedModules())
