"""`evaluate` and `tournament`, which the commands call."""

import json
import pickle
import signal
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

import azul_env
from azul_env import evaluate, load_agent, read_replays, tournament
from azul_env.support.errors import AzulError


def less_timing(result):
    return {key: value for key, value in result.to_dict().items() if key != "timing"}


def first_move(game):
    return game.legal_moves()[0]


def test_an_evaluation_is_the_commands(azul):
    command = "eval greedy --vs random --vs greedy --games 30 --seed 3 --players 3 --wall grey"
    options = {"seed": 3, "num_players": 3, "wall": "grey", "save": "b", "progress": False}
    result = evaluate("greedy", ["random", "greedy"], 30, **options)
    run = azul(command, "--json", "--save=a")
    assert (less_timing(result), list(result.to_dict())) == (run.json, list(json.loads(run.out)))
    assert Path("a").read_bytes() == Path("b").read_bytes()
    assert str(result).split("\n\n")[:2] == azul(command).out.split("\n\n")[:2]
    assert (run.json["env_id"], run.json["version"]) == ("Azul-v0", azul_env.__version__)
    assert result.score == pytest.approx(sum(each["score"] for each in run.json["results"]) / 2)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_tournament_is_the_commands(azul):
    result = tournament(["random", "Heuristic", "random"], 10, seed=1, save="games")
    assert result.to_dict() == azul("tournament random heuristic --games 10 --seed 1 --json").json
    assert f"{result}\n" == azul("tournament random heuristic --games 10 --seed 1").out
    assert len(list(read_replays("games"))) == 30


def test_the_version(azul):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert azul("--version") == (0, f"azul {project['version']}\n", "")


def test_without_progress_nothing_is_printed(tmp_path, capfd):
    evaluate(first_move, "random", 2, progress=False, save=tmp_path / "games")
    assert capfd.readouterr() == ("", "")


def test_agents_are_told_apart_by_name():
    field = [lambda game: first_move(game), lambda game: first_move(game), load_agent("greedy")]
    names = {each["agent"] for each in tournament(field, 2).to_dict()["ratings"]}
    assert names == {"greedy", "greedy #2", "<lambda>", "<lambda> #2"}
    results = evaluate("greedy", {"old": first_move, "new": "random"}, 2).to_dict()["results"]
    assert [each["opponent"] for each in results] == ["old", "new"]


def test_a_notebook_gets_tables_in_which_names_stay_text():
    page = ElementTree.fromstring(evaluate("greedy", {"<b>&": "random"}, 2)._repr_html_())
    assert [cell.text for cell in page.find("table/tbody/tr")][:3] == ["<b>&", "2", "2-0-0"]


def test_a_failure_has_the_finished_games_and_the_agents_trace(azul):
    with pytest.raises(AzulError, match="ZeroDivisionError") as raised:
        evaluate("greedy", ["random", lambda game: 1 / 0], 4)
    error = raised.value
    assert (error.result.score, error.result.to_dict()["complete"]) == (1, False)
    assert error.replay.players[error.replay.forfeit] == "<lambda>"
    assert "lambda game: 1 / 0" in error.__notes__[0]
    assert not list(Path().iterdir())


def test_ctrl_c_is_raised_with_the_finished_games():
    with pytest.raises(KeyboardInterrupt) as raised:
        evaluate("greedy", ["random", lambda game: signal.raise_signal(signal.SIGINT)], 4)
    assert "4-0-0" in str(raised.value.result)


def test_a_sequential_test(azul):
    command = "eval greedy --vs random --vs heuristic --sprt -5,20"
    report = azul(command, "--json").json
    assert report == less_timing(evaluate("greedy", ["random", "heuristic"], sprt=(-5, 20)))
    assert [each["sprt"]["accepted"] for each in report["results"]] == ["H1", "H0"]
    assert report["complete"]
    assert "against random: H1 accepted, a lead of 20 Elo rather than -5." in azul(command).out
    assert "undecided between leads of -5 and 20 Elo" in azul(command, "--games=8").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("greedy", []), "no opponent"),
        (("greedy", 1000), "1000 is not an agent"),
        (("greedy", "random", 1e3), "number of games"),
        ((lambda observations, masks: masks, "random"), "in policy_agent"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(AzulError, match=message):
        evaluate(*arguments)
