"""Tune `quick` with Optuna, which stops the trials that lag.

Usage: python optuna_search.py [TRIALS] [STEPS]
"""

import sys
import tempfile

import optuna
from stable_baselines3.common.callbacks import BaseCallback

import azul_env
import azul_training


class Pruning(BaseCallback):
    """Reports the score of each checkpoint's match, which the run leaves in the logger."""

    def __init__(self, trial):
        super().__init__()
        self.trial = trial

    def _on_rollout_start(self):
        if (score := self.logger.name_to_value.get("eval/score_vs_heuristic")) is not None:
            self.trial.report(score, self.model.num_timesteps)
            if self.trial.should_prune():
                raise optuna.TrialPruned

    def _on_step(self):
        return True


def objective(trial, steps):
    overrides = {
        "steps": steps,
        "checkpoints.every": steps // 4,
        "ppo.learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
        "ppo.gae_lambda": trial.suggest_float("gae_lambda", 0.3, 1.0),
    }
    with tempfile.TemporaryDirectory() as folder:
        pruning = Pruning(trial)
        azul_training.train("quick", folder, overrides=overrides, progress=False, callback=pruning)
        return azul_env.evaluate(folder, vs="heuristic", games=1000, progress=False).score


def main(trials=12, steps=100_000):
    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner(2)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(lambda trial: objective(trial, steps), trials)
    print(f"{study.best_value:.3f} against heuristic, with {study.best_params}")
    return study


if __name__ == "__main__":
    study = main(*map(int, sys.argv[1:]))
