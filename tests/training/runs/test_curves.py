"""`azul plot`."""

import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import azul_training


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


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("PDF", b"%PDF")])
def test_other_formats_are_written_alike_each_time(azul, kind, start):
    write_run("run", [0.2, 0.6])
    assert azul(f"plot run --out a.{kind}").status == azul(f"plot run --out b.{kind}").status == 0
    picture = Path(f"a.{kind}").read_bytes()
    assert (picture[: len(start)], picture) == (start, Path(f"b.{kind}").read_bytes())
    assert b"Type3" not in picture
    assert b"Band" not in picture


def test_in_python_the_curves_display_themselves(azul):
    write_run("<a>/seed-0", [0.2, 0.6])
    write_run("<a>/seed-1", [0.4, 0.8], seed=1)
    figure = azul_training.plot("<a>", "curves.svg", measures="entropy")
    assert Image.open(io.BytesIO(figure._repr_png_())).format == "PNG"
    texts = list(ElementTree.parse("curves.svg").getroot().itertext())
    assert {"entropy", "<a> (2 seeds)"} <= set(texts)
    assert any("their minimum to their maximum" in text for text in texts)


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
        ("run --out curves.jpg", "must end in .png, .svg or .pdf"),
        ("young", "No checkpoint has played"),
        ("damaged", "line 2: Under 'score_vs_greedy', 'high' is not a number"),
    ],
)
def test_bad_input_is_named(arguments, message, azul):
    for name, score in [("run", 0.2), ("young", ""), ("damaged", "high")]:
        write_run(name, [score])
    status, _, err = azul(f"plot {arguments}")
    assert (status, message in err) == (2, True), err
