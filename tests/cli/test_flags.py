"""What all commands do with the paths that they are given."""

import shutil
from pathlib import Path

import pytest

from azul_env import Game, read_replays
from tests.replaying import SAMPLE, write_records

RUN = Path(__file__).parents[1] / "data" / "runs" / "version-1"


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    shutil.copytree(RUN, home / "run")
    shutil.copy(SAMPLE, home / "games.jsonl")
    write_records(home / "position.json", Game(seed=0).to_dict())
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    return home


@pytest.mark.parametrize(
    "command",
    [
        "eval random --vs random --games 2 --save=~/new",
        "tournament random --games 2 --csv=~/new",
        "watch random random --position=~/position.json --save=~/new",
        "play --resume=~/games.jsonl --save=~/new",
        "replay ~/games.jsonl --png=~/new",
        "replay ~/games.jsonl --game 4 --gif=~/new",
        "plot ~/run --out=~/new.png",
    ],
)
def test_a_tilde_is_the_home_folder(azul, home, command, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert azul(command).status == 0
    assert (len(list(home.glob("new*"))), Path("~").exists()) == (1, False)


def test_a_tilde_is_the_home_folder_for_a_run_and_in_python(azul, home):
    assert "is finished" in azul("train ~/run --resume").err
    assert len(list(read_replays("~/games.jsonl"))) == 5


@pytest.mark.parametrize(
    ("command", "precious"),
    [
        ("tournament random --games 2 --csv", "games.jsonl"),
        ("tournament random --games 2 --csv", "run/metrics.csv"),
        (f"replay {SAMPLE} --png", "run/best.safetensors"),
        (f"replay {SAMPLE} --gif", "games.jsonl"),
    ],
)
def test_a_file_of_another_kind_is_not_replaced(azul, home, command, precious):
    before = (home / precious).read_bytes()
    run = azul(command, str(home / precious))
    assert (run.status, run.out, "holds something else" in run.err) == (2, "", True)
    assert (home / precious).read_bytes() == before


@pytest.mark.parametrize("name", ["ratings.CSV", "ratings.txt"])
def test_an_earlier_table_is_replaced(azul, name):
    Path("ratings.CSV").write_text('"agent";"weights"', "utf-16")  # as a spreadsheet may save it
    for agent in ("random", "heuristic"):
        assert azul(f"tournament {agent} --games 2 --csv {name}").status == 0
    assert "heuristic" in Path(name).read_text()


def test_commands_and_flags_are_read_in_any_case(azul):
    assert azul("Eval random --VS random --games 2 --JSON").json["complete"]
