import json
import math
from dataclasses import replace

import pytest

from azul_env import Game, Move, analyse, load_agent, read_replays
from azul_env.agents.expert import Assessment, Expert
from azul_env.render.scene import Kind
from azul_env.render.text import table_text
from azul_env.replay.recording import record_game
from azul_env.review.analysis import reviewed_scenes
from azul_env.review.commentary import Commentator
from azul_env.rules.setting import Setting
from tests.playing import in_every_setting
from tests.replaying import SAMPLE, played

REPLAY = next(read_replays(SAMPLE))
OPENING = record_game(next(REPLAY.positions()), REPLAY.moves[:4], players=REPLAY.players)


class ScriptedJudge(Expert):
    """Every move keeps an even chance, but for those in `losses`, or on a second look `deeper`."""

    def __init__(self, losses, deeper):
        super().__init__(nodes=100)
        self.losses, self.deeper = losses, deeper

    def act(self, game):
        return game.legal_moves()[0]

    def assess(self, game, moves=None):
        def assessment(move):
            own = 0.5 - (self.deeper if self.nodes > 100 else self.losses).get(str(move), 0)
            chances = (own, 1 - own) if game.current_player == 0 else (1 - own, own)
            return Assessment(-game.to_action(move), chances, (move,))

        return {move: assessment(move) for move in moves or game.legal_moves()}


@pytest.fixture(scope="module")
def review():
    first_look = {"1R3": 0.3, "4K2": 0.3, "2B2": 0.12}
    return analyse(OPENING, ScriptedJudge(first_look, {"1R3": 0.25, "4K2": 0.02, "2B2": 0.15}))


def test_a_mark_needs_the_deeper_search_too(review):
    assert [each.mark for each in review.moves] == ["", "??", "", "?"]
    assert [each.loss for each in review.moves] == pytest.approx([0, 0.25, 0.02, 0.15])
    assert list(review.moves[1].values) == [Move.parse("1R1"), Move.parse("1R3")]  # of one depth
    north, south = review.players
    assert (north.mean_loss, south.mean_loss) == pytest.approx((0.01, 0.2))
    assert south.worst == tuple(review.mistakes)


def test_a_mistake_is_shown_before_it_is_played(review):
    scenes = reviewed_scenes(review, source="g.jsonl")
    scene = next(each for each in scenes if each.kind == Kind.MISTAKE)
    assert scene.game.to_dict() == list(OPENING.positions())[1].to_dict()
    text = table_text(scene)
    assert "+- > south ---------- 50% to win - 0 -+" in text
    assert "<" not in text
    assert text.splitlines()[-6:] == [
        "Move 2 is next: south takes 3 red from factory 1 to line 3.",
        "played: 1R3 25%   ?? loses 25%: a blunder",
        "better: 1R1 50%   takes 3 red from factory 1 to line 1; 2 fall to the floor.",
        "then:   1R1",
        "Each number is the mover's chance of winning after that move.",
        "To try again: azul play --resume g.jsonl --move 1",
    ]


def test_the_review_ends_with_its_graph_and_each_players_losses(review):
    *_, last, summary = map(table_text, reviewed_scenes(review))
    assert "Next, expert: " in last
    assert summary.count("100%|") == 2
    assert "south: mean loss 20.0%   worst: 2. 1R3?? -25%, 4. 2B2? -15%" in summary
    assert "mean loss 20.0%" in review._repr_html_()


def test_a_review_is_plain_json(review):
    report = json.loads(json.dumps(review.to_dict()))
    assert (report["unit"], report["players"][1]["worst"]) == ("chance", [2, 4])
    assert report["moves"][1] == {
        "number": 2,
        "player": 1,
        "move": "1R3",
        "best": "1R1",
        "loss": 0.25,
        "mark": "??",
        "values": {"1R1": 0.5, "1R3": 0.25},
        "line": ["1R1"],
        "chances_before": [0.5, 0.5],
        "chances": [0.75, 0.25],
    }


def test_expert_marks_the_move_that_throws_away_a_won_game():
    start = Game.from_text("- BKK | 10 - .xxxx | 10 - .xxxx")  # whoever takes the blue tile wins
    slip, reply = analyse(record_game(start, ["CK2", "CB1"])).moves
    assert (str(slip.best), slip.chances_before) == ("CB1", (1, 0))
    assert (slip.mark, slip.loss, slip.chances) == ("??", 1, (0, 1))
    assert (reply.mark, reply.loss) == ("", 0)


@in_every_setting
def test_every_frame_has_chances_and_every_line_is_legal(setting):
    replay = played(setting, 3)[1]
    review = analyse(replay, "expert:nodes=200")
    for scene in reviewed_scenes(review):
        assert sum(board.chance for board in scene.boards) == pytest.approx(1)
    assert review.mistakes
    for game, verdict in zip(replay.positions(), review.moves, strict=False):
        for move in (verdict.best, *verdict.line):
            game.play(move)


def test_a_judge_in_points_marks_the_three_costliest():
    replay, judge = played(Setting(), 1)[1], load_agent("greedy")
    values = [(judge.analyse(step.game), step.move) for step in replay.steps()]
    losses = [max(each.values()) - each[move] for each, move in values]
    review = analyse(replay, "greedy")
    assert [each.loss for each in review.moves] == losses
    assert sorted(each.loss for each in review.mistakes) == sorted(losses)[-3:]
    assert table_text(reviewed_scenes(review)[-1]).count("?? Move") == 3


def test_a_policy_is_shown_in_probabilities():
    values = {Move.parse("3W4"): 0.9, Move.parse("1R3"): 0.1}
    best, meaning = Commentator("policy", "probability").best_moves(values)
    assert (best.text, "how likely" in meaning.text) == ("3W4 90%   1R3 10%", True)


def test_a_users_judge_may_give_any_numbers():
    class Absolute:
        def act(self, game):
            return game.legal_moves()[0]

        def analyse(self, game):
            return dict.fromkeys(game.legal_moves(), -math.inf) | {self.act(game): 0}

    review = analyse(replace(OPENING, players=("a", "a")), Absolute)
    json.dumps(review.to_dict(), allow_nan=False)
    assert "a #2: mean loss inf points" in table_text(reviewed_scenes(review)[-1])


def test_analyse_wants_one_replay():
    with pytest.raises(ValueError, match="Give one replay"):
        analyse(SAMPLE)
