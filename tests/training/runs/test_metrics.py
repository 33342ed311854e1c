"""metrics.csv, also after a cut or a visit to a spreadsheet."""

from pathlib import Path

import pytest

from azul_env.support.errors import AzulError
from azul_training.runs.metrics import Metrics, read_metrics

TEXT = "steps,score,entropy\n100,,1.5\n200,0.75,1.25\n"
ROWS = [{"steps": 100, "entropy": 1.5}, {"steps": 200, "score": 0.75, "entropy": 1.25}]


def read(text, encoding="utf-8"):
    Path("metrics.csv").write_bytes(text.encode(encoding))
    return read_metrics(Path())


@pytest.mark.parametrize(
    ("old", "new"), [(",", ";"), (",", "\t"), (",", ", "), ("\n", "\r\n"), ("\n", "\n \n")]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_reads_however_it_was_saved(old, new, encoding):
    assert read(TEXT.replace(old, new), encoding) == ROWS


def test_a_last_row_needs_all_its_cells_but_no_newline():
    assert read(TEXT[:-1]) == ROWS
    assert read(TEXT[:-7]) == ROWS[:1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: It should name the columns"),
        (TEXT.replace(",,", ","), "line 2: It has 2 cells, for 3 columns"),
        (TEXT.replace("200", ""), "line 3: Under 'steps', '' is not a number"),
    ],
)
def test_a_fault_is_placed(text, message):
    with pytest.raises(AzulError, match=message):
        read(text)


def test_resuming_drops_later_rows_and_keeps_a_users_column():
    read(TEXT)
    Metrics(Path(), ["steps", "score"], steps=100).add({"steps": 200, "score": 0.5})
    assert read_metrics(Path()) == [ROWS[0], {"steps": 200, "score": 0.5}]
