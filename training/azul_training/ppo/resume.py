"""All that a run needs to go on, in one checkpoint file, so that it is whole or not there."""

from pathlib import Path

import torch

from azul_env.agents.checkpoint import Checkpoint, Tensors, read_checkpoint, write_checkpoint
from azul_env.agents.run_files import STATE_ARCHITECTURE
from azul_env.support.errors import AzulError, quote
from azul_training.policies import load_tensors
from azul_training.ppo.learner import Learner

_ARCHITECTURE = {"name": STATE_ARCHITECTURE}


def save_state(path: Path, learner: Learner, seconds: float) -> None:
    policy, snapshots = learner.checkpoint(), [each.checkpoint for each in learner.pool.members]
    parts = {"policy": policy.tensors}
    parts |= {f"snapshot{number}": each.tensors for number, each in enumerate(snapshots)}
    for number, moments in learner.model.policy.optimizer.state_dict()["state"].items():
        parts[f"optimiser{number}"] = {name: each.cpu().numpy() for name, each in moments.items()}
    tensors = {f"{part}/{name}": each for part in parts for name, each in parts[part].items()}
    notes = {
        "steps": learner.steps,
        "seconds": seconds,
        "snapshots": [each.notes["steps"] for each in snapshots],
    }
    write_checkpoint(path, Checkpoint(policy.setting, _ARCHITECTURE, tensors, notes))


def load_state(path: Path, learner: Learner) -> float:
    """Returns the seconds that the run has trained for."""
    state, optimiser = read_checkpoint(path), learner.model.policy.optimizer
    if state.architecture != _ARCHITECTURE:
        raise AzulError(f"{quote(str(path))} is a checkpoint, but not a run's training state.")

    def part(name: str) -> Tensors:
        found = {key.partition("/"): each for key, each in state.tensors.items()}
        return {key: each for (owner, _, key), each in found.items() if owner == name}

    load_tensors(learner.model.policy, part("policy"))
    learner.steps = state.notes["steps"]
    for number, steps in enumerate(state.notes["snapshots"]):
        tensors = part(f"snapshot{number}")
        learner.pool.add(Checkpoint(state.setting, learner.architecture, tensors, {"steps": steps}))
    saved = optimiser.state_dict()
    for number in (number for group in saved["param_groups"] for number in group["params"]):
        if moments := part(f"optimiser{number}"):
            saved["state"][number] = {name: torch.tensor(each) for name, each in moments.items()}
    optimiser.load_state_dict(saved)
    return state.notes["seconds"]
