"""examples/tour.ipynb, in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

TOUR = Path(__file__).parents[2] / "examples" / "tour.ipynb"


def test_the_tour_runs_and_each_thing_displays_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(TOUR, as_version=4)
    NotebookClient(notebook, timeout=900).execute(cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    results = [each.data for each in outputs if each.output_type == "execute_result"]
    *games, curves, evaluation, replay, review = results
    assert ["image/png" in each for each in (*games, curves)] == [True] * 4
    assert "<table>" in evaluation["text/html"]
    assert "<iframe" in replay["text/html"]
    assert "mean loss" in review["text/html"]
    assert not [each.text for each in outputs if "Warning" in each.get("text", "")]
