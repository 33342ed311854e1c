"""`azul dataset`."""

import errno
import json
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from azul_env import Game, action_mask, load_agent, observe
from azul_env.rules.rng import derive_seed
from azul_env.support.locks import locked
from azul_env.support.npz import GrowingArrays, Piece

TWO_PLAYERS = Path(__file__).parents[1] / "data" / "checkpoints" / "version-1-mlp.safetensors"
STOPPING = """
import signal

rounds = [9]

def act(game):
    if game.round != rounds[-1]:
        rounds.append(game.round)
    if rounds.count(1) == 3:
        {stop}
    return game.legal_moves()[0]
"""


def load(path="d.npz"):
    with np.load(path) as file:
        return {**file, "metadata": json.loads(file["metadata"].item())}


@pytest.mark.parametrize(
    ("spec", "players", "wall"),
    [("heuristic", 3, "grey"), ("ppo", 2, "coloured"), ("search:nodes=50", 2, "coloured")],
)
def test_the_rows_are_the_games_move_by_move(azul, spec, players, wall):
    run = azul(f"dataset {spec} --games 2 --out d.npz --players {players} --wall {wall} --seed 7")
    data, agent = load(), load_agent(spec)
    assert f"Wrote 2 games, {len(data['games'])} moves" in run.err
    assert (data["metadata"]["values"], data["metadata"]["wall"]) == (agent.analysis, wall)
    assert data["games"].tolist() == sorted(data["games"])
    for number in range(2):
        game = Game(players, wall, seed=derive_seed(7, "dataset") + number)
        rows = np.flatnonzero(data["games"] == number)
        for row in rows:
            assert np.array_equal(data["observations"][row], observe(game))
            assert np.array_equal(data["masks"][row], action_mask(game))
            assert data["players"][row] == game.current_player
            values = np.full(len(action_mask(game)), np.nan)
            for move, value in agent.analyse(game).items():
                values[game.to_action(move)] = value
            assert np.allclose(data["values"][row], values, atol=1e-4, equal_nan=True)
            game.play(data["actions"][row])
        assert game.is_over
        for row in rows:
            mover = data["players"][row]
            assert data["results"][row] == pytest.approx(
                (mover in game.winners) / len(game.winners)
            )
            assert data["scores"][row].tolist() == np.roll(game.scores, -mover).tolist()


def test_the_stored_dataset_is_written_again(azul):
    azul("dataset heuristic --games 2 --seed 1 --out d.npz")
    np.testing.assert_equal(load(), load(TWO_PLAYERS.parents[1] / "datasets" / "version-1.npz"))


def test_exploration_replaces_that_share_of_the_agents_choices(azul):
    for explore in (0, 0.3):
        azul(f"dataset heuristic --games 40 --explore {explore} --out {explore}.npz")
        data = load(f"{explore}.npz")
        expected = explore * (1 - 1 / data["masks"].sum(1)).mean()
        assert (data["actions"] != data["choices"]).mean() == pytest.approx(expected, rel=0.15)
        chosen = np.take_along_axis(data["values"], data["choices"][:, None], 1)[:, 0]
        assert np.array_equal(chosen, np.nanmax(data["values"], 1))


def test_no_game_is_repeated_and_jobs_change_nothing(azul):
    line = "dataset greedy --games 130 --explore 0 --out"
    for more in ("a.npz", "b.npz --jobs 2", "c.npz --seed 1"):
        assert azul(f"{line} {more}").status == 0
    assert Path("a.npz").read_bytes() == Path("b.npz").read_bytes()
    games = {
        data["actions"][data["games"] == number].tobytes()
        for data in map(load, ("a.npz", "c.npz"))
        for number in range(130)
    }
    assert len(games) == 260


@pytest.mark.parametrize(
    ("stop", "status"),
    [
        ("signal.raise_signal(signal.SIGTERM)", 128 + signal.SIGTERM),
        ("1 / 0", 2),
        ("raise GeneratorExit", 2),
    ],
)
def test_the_finished_games_outlast_a_signal_and_a_fault(azul, stop, status):
    Path("bot.py").write_text(STOPPING.format(stop=stop))
    run = azul("dataset bot.py:act --games 9 --out d.npz")
    assert (run.status, load()["metadata"]["games"], set(load()["games"])) == (status, 2, {0, 1})
    assert "only 2 of the 9 games" in run.err
    assert "no values" in run.err
    assert "values" not in load()


def test_a_failed_write_leaves_the_arrays_of_one_length(tmp_path):
    with GrowingArrays(tmp_path / "d.npz") as arrays:
        pieces = {"a": Piece.of(np.arange(3)), "b": Piece.of(np.ones((3, 2)))}
        arrays.add(pieces)
        with pytest.raises(TypeError):
            arrays.add(pieces | {"b": pieces["b"]._replace(content=None)})
        arrays.save()
    with np.load(tmp_path / "d.npz") as file:
        assert (file["a"].tolist(), file["b"].shape) == ([0, 1, 2], (3, 2))


def test_memory_does_not_grow_with_the_games(azul):
    peaks = []
    for games in (1, 128, 384):
        tracemalloc.start()
        azul(f"dataset random --games {games} --out {games}.npz")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("greedy --out old.npz", "there already"),
        ("greedy --out .", "folder"),
        ("greedy --out d.npz --explore 5", "from 0 to 1"),
        ("greedy --out d.npz --explore nan", "from 0 to 1"),
        ("greedy --out d.npz --games 0", "number of games"),
        (f"{TWO_PLAYERS} --out d.npz --players 3", "trained for 2 players"),
        ("greedy", "--out"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(azul, line, message):
    Path("old.npz").write_text("mine")
    run = azul(f"dataset {line}")
    assert (run.status, message in run.err) == (2, True)
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_values_of_illegal_moves_are_left_out(azul):
    Path("bot.py").write_text(
        "class Bot:\n"
        "    def act(self, game): return game.legal_moves()[0]\n"
        "    def analyse(self, game): return dict.fromkeys(range(180), 1.0)\n"
    )
    assert "names illegal moves" in azul("dataset bot.py:Bot --games 1 --out d.npz").err
    assert np.array_equal(~np.isnan(load()["values"]), load()["masks"] == 1)


def test_a_second_writer_is_refused(azul):
    with locked(Path("d.npz")):
        run = azul("dataset greedy --games 1 --out d.npz")
    assert (run.status, run.err) == (2, "Error: Another process is writing to 'd.npz'.\n")
    assert not list(Path().iterdir())


def test_without_locks_it_goes_on_and_replaces_nothing(azul, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    Path("bot.py").write_text(STOPPING.format(stop="open('d.npz', 'w').write('theirs')"))
    run = azul("dataset bot.py:act --games 3 --out d.npz")
    assert "cannot be locked (No locks available)" in run.err
    assert "to d-1.npz" in run.err
    assert (Path("d.npz").read_text(), load("d-1.npz")["metadata"]["games"]) == ("theirs", 3)


def test_a_full_disk_names_the_file(azul):
    resource = pytest.importorskip("resource")
    azul("dataset greedy --games 1 --out first.npz")  # so that nothing is compiled on the full disk
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        run = azul("dataset greedy --games 64 --out d.npz")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (run.status, run.err) == (2, "Error: d.npz: File too large.\n")
