"""Tune the weights of `heuristic` by matches, with the cross-entropy method.

    python benchmarks/tune_heuristic.py

Each generation's candidates play the same deals against the generation's mean, with two players
on the coloured wall. The best quarter, by match score and margin, give the next mean and spread.
"""

import numpy as np

from azul_env.agents.heuristic import HeuristicBot
from azul_env.arena.matches import play_match
from azul_env.rules.setting import Setting

START = {  # a first guess
    "below_zero": 50, "homeless_tile": -10, "finishable_points": 50, "finishable_lack": -10,
    "waiting_points": 40, "waiting_lack": -30, "waiting_line": 0, "line_tile": 10,
    "starts_next": 100, "wall_tile": 10, "free_neighbour": 5, "column_of_2": 30,
    "column_of_3": 100, "column_of_4": 250, "colour_of_3": 80, "colour_of_4": 300,
    "row_of_3": 20, "row_of_4": 60, "low_tile": 20,
}  # fmt: skip
GENERATIONS, CANDIDATES, GAMES = 30, 40, 256


def bot(weights: np.ndarray) -> HeuristicBot:
    return HeuristicBot(weights=dict(zip(START, weights, strict=True)))


def fitness(candidate: np.ndarray, mean: np.ndarray, generation: int) -> float:
    tally, _ = play_match(
        bot(candidate), bot(mean), Setting(), games=GAMES, seed=generation, domain="tuning"
    )
    return tally.score + tally.mean_margin / 40  # the margin is the less noisy of the two


def main() -> None:
    random = np.random.default_rng(0)
    mean = np.array(list(START.values()), float)
    spread = 0.4 * np.abs(mean) + 15
    for generation in range(GENERATIONS):
        steps = spread * random.standard_normal((CANDIDATES // 2, len(mean)))
        candidates = mean + np.concatenate([steps, -steps])
        results = [fitness(candidate, mean, generation) for candidate in candidates]
        elite = candidates[np.argsort(results)[-CANDIDATES // 4 :]]
        spread = 0.75 * spread + 0.25 * np.sqrt(((elite - mean) ** 2).mean(axis=0))
        mean = elite.mean(axis=0)
        tally, _ = play_match(bot(mean), "greedy", Setting(), games=1000, seed=0, domain="tuning")
        print(f"generation {generation + 1}: {tally.score:.3f} against greedy", flush=True)
    print({term: round(weight) for term, weight in zip(START, mean, strict=True)})


if __name__ == "__main__":
    main()
