"""Sweeps in `azul eval`, `azul compare`, and their intervals."""

from pathlib import Path

import numpy as np
import pytest

from azul_env import evaluate
from azul_env.arena.seeds import difference_interval, mean_interval, student_t
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from tests.arena.checkpoints import write_untrained
from tests.arena.simulations import coverage


@pytest.mark.parametrize(
    ("seeds", "scores", "spreads", "link", "most"),
    [
        ((3, 3), (0.6, 0.5), (0.08, 0.08), 0.0, 0.98),
        ((3, 5), (0.7, 0.7), (0.1, 0.02), 0.5, 0.98),
        ((8, 1), (0.5, 0.4), (0.05, 0), 0.5, 0.98),
        ((3, 3), (0.5, 0.5), (0.005, 0.005), 0.95, 1),
    ],
)
def test_intervals_cover_about_95_percent(seeds, scores, spreads, link, most):
    assert all(0.925 <= each <= most for each in coverage(seeds, scores, spreads, link, 200, 600))


def test_students_t_is_as_in_the_tables():
    found = [student_t(freedom) for freedom in (1, 2, 4, 30, 10**9)]
    assert found == pytest.approx([12.706, 4.303, 2.776, 2.042, 1.960], abs=2e-3)


def test_seeds_that_all_sweep_give_a_bound():
    sweeps = np.ones((3, 100))
    assert mean_interval(sweeps) == (pytest.approx(0.959, abs=1e-3), 1)
    assert difference_interval(sweeps, sweeps) == pytest.approx((-0.043, 0.043), abs=1e-3)
    assert difference_interval(sweeps[:, :1], 0 * sweeps[:, :1])[0] < 0


def write_sweep(name, seeds, setting=Setting()):  # noqa: B008
    return [
        write_untrained(f"{name}/seed-{each}/best.safetensors", each, setting) for each in seeds
    ]


def test_eval_plays_each_run_of_a_sweep_as_it_would_alone(azul):
    weights = write_sweep("sweep", [2, 9, 10], Setting(3, "grey"))
    report = azul("eval sweep --vs random --vs greedy --games 30 --json").json
    alone = azul("eval sweep/seed-9 --vs random --vs greedy --games 30 --json").json
    assert [run["weights"] for run in report["runs"]] == weights
    assert report["runs"][1]["results"] == alone["results"]
    scores, mean = [run["results"][0]["score"] for run in report["runs"]], report["results"][0]
    assert (mean["scores"], mean["score"]) == (
        pytest.approx(scores),
        pytest.approx(np.mean(scores)),
    )
    assert mean["score_ci"][1] >= min(1, np.mean(scores) + 4.3 * np.std(scores, ddof=1) / 3**0.5)
    text = azul("eval sweep --vs random --games 30").out
    assert all(f"{score:.3f}" in text for score in [*scores, mean["score"]])
    assert "counts the variation between seeds" in text


def test_a_sweep_is_its_runs_among_others_and_no_single_agent(azul):
    write_sweep("sweep", [0, 1])
    results = azul("eval random --vs sweep:temperature=1 --games 2 --json").json["results"]
    assert results[1]["opponent"] == f"{Path('sweep/seed-1')}:temperature=1"
    assert len(azul("tournament sweep --games 2 --json").json["ratings"]) == 3
    assert "is a sweep. Name one of its runs" in azul("watch sweep random").err
    assert "for one agent" in azul("eval sweep --sprt 0,20").err


def test_an_unfinished_sweep_is_pointed_out(azul):
    write_sweep("sweep", [0, 1])
    Path("sweep/seed-2").mkdir()
    for seed in (0, 1):
        write_untrained(f"sweep/seed-{seed}/latest.safetensors", 0, steps=100 + seed)
    with pytest.warns(UserWarning, match="left out"), pytest.warns(match="numbers of steps"):
        assert len(evaluate("sweep", "random", 2).to_dict()["runs"]) == 2


def test_only_opponents_that_every_run_has_met_are_summed_up(azul):
    write_sweep("sweep", [0, 1])
    with pytest.raises(AzulError) as raised:
        evaluate("sweep", ["random", lambda game: 1 / 0], 4)
    assert [each["opponent"] for each in raised.value.result.to_dict()["results"]] == ["random"]


def test_compare(azul):
    write_sweep("a", [0, 1, 2])
    write_sweep("b", [3, 4])
    options = "--vs random --vs greedy --games 40"
    report = azul(f"compare a b {options} --json").json
    scores = [evaluate(each, ["random", "greedy"], 40).score for each in "ab"]
    assert [side["score"] for side in report["sides"]] == pytest.approx(scores)
    assert report["difference"] == pytest.approx(scores[0] - scores[1])
    low, high = report["difference_ci"]
    assert (low < 0 < high, report["better"]) == (True, None)
    assert azul(f"compare b a {options} --json").json["difference_ci"] == pytest.approx(
        [-high, -low]
    )
    text = azul(f"compare a heuristic {options}").out
    assert "heuristic is better: A - B is -0." in text
    assert "heuristic is one agent, so the interval leaves out" in text
