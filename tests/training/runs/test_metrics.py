"""metrics.csv, also after a cut or a visit to a spreadsheet."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from azul_env.support.atomic import append_whole, write_atomically
from azul_env.support.errors import AzulError
from azul_training.runs.metrics import Metrics, read_metrics

STORED = Path(__file__).parents[2] / "data" / "runs" / "version-1"
TEXT = "steps,score,entropy\n100,,1.5\n200,0.75,1.25\n"
ROWS = [{"steps": 100, "entropy": 1.5}, {"steps": 200, "score": 0.75, "entropy": 1.25}]


def log(steps, *rows):
    with closing(Metrics(Path(), steps)) as metrics:
        for row in rows:
            metrics.add(row)


def shown(board, name):
    """The step, value and time of each point, as a running TensorBoard has them."""
    points = board.Reload().Tensors(name)
    return [(each.step, each.tensor_proto.float_val[0], each.wall_time) for each in points]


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
    log(100, {"steps": 200, "score": 0.5})
    assert read_metrics(Path()) == [ROWS[0], {"steps": 200, "score": 0.5}]


def test_decimal_commas_are_read():
    assert read(TEXT.replace(",", ";").replace(".", ",")) == ROWS


@pytest.mark.parametrize("blank", [",", ""], ids=["by a spreadsheet", "by an editor"])
def test_a_column_of_notes_is_kept(blank):
    notes = f'steps,score,entropy,note\n100,,1.5,"slow, why?"\n200,0.75,1.25{blank}\n'
    assert read(notes) == ROWS
    log(200, {"steps": 300, "score": 1})
    assert Path("metrics.csv").read_text().splitlines()[1:] == [
        '100,,1.5,"slow, why?"',
        "200,0.75,1.25,",
        "300,1,,",
    ]


def test_saving_an_older_copy_during_a_run_loses_no_row():
    with closing(Metrics(Path(), 0)) as metrics:
        for steps in (1, 2, 3, 4):
            metrics.add({"steps": steps, "score": 0.5})
            if steps == 2:
                Path("metrics.csv").write_text("note;steps;score\nhm;1;0,5\n")
    lines = Path("metrics.csv").read_text().split()
    assert lines == ["note,steps,score", "hm,1,0.5", ",2,0.5", ",3,0.5", ",4,0.5"]


def test_rows_wait_while_another_program_holds_the_file(monkeypatch):
    def as_on_windows(write):
        def unless_held(path, *arguments, **options):
            if path.name == "metrics.csv":
                raise PermissionError(13, "Permission denied")
            write(path, *arguments, **options)

        return unless_held

    read(TEXT)
    new = [{"steps": 200, "score": 0.5}, {"steps": 300, "score": 1}]
    with monkeypatch.context() as patch:
        for write in (append_whole, write_atomically):
            patch.setattr(f"azul_training.runs.metrics.{write.__name__}", as_on_windows(write))
        with pytest.warns(UserWarning, match="Permission denied. New rows wait") as caught:
            log(100, *new)
    assert (len(caught), read_metrics(Path())) == (1, [ROWS[0], *new])
    log(300)
    assert [row["score"] for row in read_metrics(Path())[1:]] == [0.5, 1]
    assert not Path("metrics-waiting.csv").exists()


def test_a_running_tensorboard_follows_a_resume_and_earlier_rows_keep_their_times():
    log(0, {"steps": 100, "score": 0.25}, {"steps": 200, "score": 0.75})
    board, files = EventAccumulator("tensorboard"), set(Path("tensorboard").iterdir())
    before = shown(board, "score")
    log(100, {"steps": 200, "score": 0.5}, {"steps": 300, "score": 1.0})
    after = shown(board, "score")
    assert after[0] == before[0]
    assert [point[:2] for point in after] == [(100, 0.25), (200, 0.5), (300, 1.0)]
    assert files < set(Path("tensorboard").iterdir())


def test_tensorboard_drops_the_later_rows_of_a_version_1_run():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    board = EventAccumulator("tensorboard")
    before = shown(board, "entropy")
    log(256, {"steps": 384, "score": 0.5})
    assert shown(board, "entropy") == before[:2] != before


def test_lost_event_files_are_written_again_from_the_table():
    read(TEXT)
    log(100)
    assert [point[:2] for point in shown(EventAccumulator("tensorboard"), "entropy")] == [
        (100, 1.5)
    ]


def test_steps_with_a_point_for_thousands_are_not_misread(tmp_path):
    (tmp_path / "metrics.csv").write_text("steps;seconds\n8.192;1,5\n")
    with pytest.raises(AzulError, match=r"line 2: '8\.192' steps .* separators"):
        read_metrics(tmp_path)
