"""`azul plot`."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image


def write_run(folder, scores, seed=0, steps=300):
    Path(folder).mkdir(parents=True)
    Path(folder, "config.yaml").write_text(f"seed: {seed}\nsteps: {steps}\n")
    rows = [f"{100 * row},{row},1.5,{score}\n" for row, score in enumerate(scores, 1)]
    Path(folder, "metrics.csv").write_text(
        "steps,seconds,entropy,score_vs_greedy\n" + "".join(rows)
    )


@pytest.fixture
def figures(monkeypatch):
    saved, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda *a, **k: (saved.append(a[0]), save(*a, **k)))
    return saved


def test_seeds_share_a_line_and_a_band(azul, figures):
    write_run("sweep/seed-0", [0.2, 0.6, 0.9])
    write_run("sweep/seed-1", [0.4, 0.8], seed=1)
    write_run(r"_$\bad$", [0.1, "", 0.3], steps=9)
    assert azul("plot sweep", r"_$\bad$").out == "curves.png\n"
    assert Image.open("curves.png").format == "PNG"
    (axes,), (legend,) = figures[0].axes, figures[0].legends
    assert axes.lines[0].get_ydata() == pytest.approx([0.3, 0.7, 0.9])
    assert axes.lines[1].get_xydata().tolist() == [[100, 0.1], [300, 0.3]]
    (band,) = axes.collections
    assert np.unique(band.get_paths()[0].vertices[:, 1]).tolist() == [0.2, 0.4, 0.6, 0.8, 0.9]
    assert [text.get_text() for text in legend.texts] == ["sweep (2 seeds)", r" _\$\bad\$"]


def test_any_measure_goes_against_time(azul, figures):
    write_run("run", [0.2, 0.6])
    write_run("sweep/seed-0", [0.3], steps=9)
    assert azul("plot . --measure entropy --x seconds --out a/b.png").status == 0
    assert figures[0].axes[0].lines[0].get_xydata().tolist() == [[1, 1.5], [2, 1.5]]
    assert len(figures[0].axes[0].lines) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "not a run folder"),
        ("run --measure entrpy", "Did you mean 'entropy'"),
        ("run --x games", "--x"),
        ("run --out curves.svg", "must end in .png"),
        ("young", "No checkpoint has played"),
        ("damaged", "line 2: Under 'score_vs_greedy', 'high' is not a number"),
    ],
)
def test_bad_input_is_named(arguments, message, azul):
    for name, score in [("run", 0.2), ("young", ""), ("damaged", "high")]:
        write_run(name, [score])
    status, _, err = azul(f"plot {arguments}")
    assert (status, message in err) == (2, True), err
