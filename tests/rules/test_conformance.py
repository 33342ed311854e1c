import json
from pathlib import Path

import pytest

from azul_env import Game

DATA = Path(__file__).parents[1] / "data" / "conformance"
CASES = [json.loads(line) for line in (DATA / "cases.jsonl").read_text().splitlines()]
GAMES = [json.loads(line) for line in (DATA / "games.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    game = Game.from_dict(case["position"], deals=case.get("deals", ()), seed=0)
    for move in case["moves"]:
        game.play(move)
    position = game.to_dict()
    found = {
        **position,
        "scores": list(game.scores),
        "winners": list(game.winners),
        "legal": sorted(map(str, game.legal_moves())),
        "lines": [player["lines"] for player in position["players"]],
        "factory_sizes": [len(factory) for factory in position["factories"]],
    }
    for key, expected in case["expect"].items():
        assert found[key] == (sorted(expected) if key == "legal" else expected), key


@pytest.mark.parametrize("players", [2, 3, 4])
def test_games_of_an_independent_engine(players):
    records = [record for record in GAMES if len(record["players"]) == players]
    assert records
    for record in records:
        deals = [played["factories"] for played in record["rounds"]]
        game = Game(players, first_player=record["first_player"], deals=deals)
        for played in record["rounds"]:
            assert game.current_player == played["starter"]
            for move, legal in zip(played["moves"], played["legal"], strict=True):
                assert len(game.legal_moves()) == legal
                game.play(move)
            assert list(game.scores) == played["scores"]
        assert list(game.winners) == record["winners"]
