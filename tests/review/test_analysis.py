import json
import math
import re
from dataclasses import replace
from itertools import pairwise

import pytest

from azul_env import Game, Move, analyse, load_agent, read_replays
from azul_env.agents.expert import Assessment, Expert
from azul_env.render.scene import Kind
from azul_env.render.text import table_text
from azul_env.replay.recording import record_game
from azul_env.review.analysis import reviewed_scenes
from azul_env.review.commentary import Commentator
from azul_env.review.verdicts import Verdict, verdict_on
from azul_env.rules.setting import Setting
from tests.playing import in_every_setting
from tests.replaying import SAMPLE, played

REPLAY = next(read_replays(SAMPLE))
OPENING = record_game(next(REPLAY.positions()), REPLAY.moves[:4], players=REPLAY.players)


class ScriptedJudge(Expert):
    """Every move keeps the chances, but for those in `losses`, or on a second look `deeper`."""

    def __init__(self, losses, deeper):
        super().__init__(nodes=100)
        self.losses, self.deeper = losses, deeper
        norths = (0.5, 0.5, 0.75, 0.75, 0.9)
        self.norths = {
            game.key(): each for game, each in zip(OPENING.positions(), norths, strict=True)
        }

    def act(self, game):
        return game.legal_moves()[0]

    def assess(self, game, moves=None):
        def assessment(move):
            (after := game.copy()).play(move)
            loss = (self.deeper if self.nodes > 100 else self.losses).get(str(move), 0)
            north = self.norths[game.key()] + (loss if game.current_player else -loss)
            reply = after.legal_moves()[-1]
            return Assessment(-game.to_action(move), (north, 1 - north), (reply,), 0 - 20 * loss)

        return {move: assessment(move) for move in moves or game.legal_moves()}


@pytest.fixture(scope="module")
def review():
    first_look = {"1R3": 0.3, "4K2": 0.3, "2B2": 0.12}
    return analyse(OPENING, ScriptedJudge(first_look, {"1R3": 0.25, "4K2": 0, "2B2": 0.15}))


def test_a_mark_needs_the_deeper_search_too(review):
    assert [each.mark for each in review.moves] == ["", "??", "", "?"]
    assert [each.loss for each in review.moves] == [0, 0.25, 0, 0.15]
    assert list(review.moves[1].values) == [Move.parse("1R1"), Move.parse("1R3")]  # of one depth
    north, south = review.players
    assert (north.mean_loss, south.mean_loss) == pytest.approx((0, 0.2))
    assert south.worst == tuple(review.mistakes)


@pytest.mark.parametrize(
    ("players", "nodes", "losses", "expected"),
    [
        (2, 160_000, [0.1], (0.1, "?")),
        (3, 160_000, [0.3, 0.13, 0.3], (0.13, "")),
        (3, 160_000, [0.3, 0.14, 0.3, 0.3], (0.14, "?")),
        (3, 160_000, [0.3, 0.3, 0.3, 0.1], (0.1, "")),
        (4, 160_000, [0.24, 0.3, 0.3, 0.3], (0.24, "??")),
        (4, 160_000, [0.04], (0.04, "")),
        (4, 1_600_000, [0.3, 0, 0.1], (0.1, "?")),
    ],
)
def test_a_small_search_for_three_or_four_must_be_sure(
    monkeypatch, players, nodes, losses, expected
):
    game = Game(players, seed=1)
    best, move = game.legal_moves()[:2]
    looks = iter([0.5, *losses])

    def assess(*_):
        owns = {best: 0.5, move: 0.5 - next(looks)}
        rest = players - 1
        return {m: Assessment(0, (own, *[(1 - own) / rest] * rest), ()) for m, own in owns.items()}

    monkeypatch.setattr(Expert, "assess", assess)
    monkeypatch.setattr("azul_env.review.verdicts.shortlist", lambda *_: [best])
    verdict = verdict_on(Expert(nodes=nodes), game, move, 1)
    assert ((verdict.loss, verdict.mark), next(looks, None)) == (expected, None)


def test_a_mistake_is_shown_before_it_is_played(review):
    scenes = reviewed_scenes(review, source="g.jsonl")
    scene = next(each for each in scenes if each.kind == Kind.MISTAKE)
    assert scene.game.to_dict() == list(OPENING.positions())[1].to_dict()
    assert [(str(move), label) for move, label in scene.arrows] == [
        ("1R3", "played"),
        ("1R1", "better"),
    ]
    text = table_text(scene)
    assert "+- > south ---------- 50% to win - 0 -+" in text
    assert "<" not in text
    assert text.splitlines()[-8:] == [
        "Move 2 is next: south takes 3 red from factory 1 to line 3.",
        "played:   1R3 25% (-5.0)   ?? loses 25%: a blunder",
        "better:   1R1 50% (+0.0)",
        "          takes 3 red from factory 1 to line 1; 2 fall to the floor.",
        "then:     5KF",
        "punished: 5KF   The reply takes 1 black from factory 5 to the floor.",
        "Beside a move: the mover's chance of winning, and (final lead in points).",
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
    assert [each["mistakes"] for each in report["players"]] == [[], [2, 4]]
    assert report["moves"][1] == {
        "number": 2,
        "player": 1,
        "move": "1R3",
        "best": "1R1",
        "loss": 0.25,
        "mark": "??",
        "values": {"1R1": 0.5, "1R3": 0.25},
        "line": ["5KF"],
        "chances_before": [0.5, 0.5],
        "chances": [0.75, 0.25],
        "punishment": ["5KF"],
        "leads": {"1R1": 0, "1R3": -5},
    }


def test_expert_marks_the_move_that_throws_away_a_won_game():
    start = Game.from_text("- BKK | 10 - .xxxx | 10 - .xxxx")  # whoever takes the blue tile wins
    slip, reply = analyse(record_game(start, ["CK2", "CB1"])).moves
    assert (str(slip.best), slip.chances_before) == ("CB1", (1, 0))
    assert (slip.mark, slip.loss, slip.chances) == ("??", 1, (0, 1))
    assert (reply.mark, reply.loss) == ("", 0)


@in_every_setting
def test_each_position_has_one_chance_and_every_line_is_legal(setting):
    replay = played(setting, 3)[1]
    review, games = analyse(replay, "expert:nodes=200"), list(replay.positions())
    assert review.mistakes
    for game, verdict in zip(games, review.moves, strict=False):
        before, after = verdict.chances_before[verdict.player], verdict.chances[verdict.player]
        assert (verdict.values[verdict.best], verdict.values[verdict.move]) == (before, after)
        assert (next(iter(verdict.values)), verdict.loss) == (
            verdict.best,
            round(before - after, 2),
        )
        assert verdict.move != verdict.best or verdict.chances == verdict.chances_before
        assert verdict.loss >= 0.1 or not verdict.mark
        if verdict.number < len(review.moves) and games[verdict.number].round == game.round:
            assert verdict.chances == review.moves[verdict.number].chances_before
        for line in ((verdict.best, *verdict.line), (verdict.move, *verdict.punishment)):
            record_game(game, line)  # which refuses an illegal move
    for earlier, scene in pairwise(reviewed_scenes(review)[:-2]):
        chances = [board.chance for board in scene.boards]
        assert sum(int(f"{chance:.0%}"[:-1]) for chance in chances) == 100
        if scene.kind not in (Kind.MOVE, Kind.TURN):
            assert chances == [board.chance for board in earlier.boards]


def test_no_verdict_foresees_the_next_deal():
    moves, start = REPLAY.rounds[0].moves, next(REPLAY.positions())
    one, other = (
        analyse(record_game(start.copy(seed=seed), moves), "expert:nodes=200") for seed in (1, 2)
    )
    assert (one.moves == other.moves, one.to_dict()["next"] == other.to_dict()["next"]) == (
        True,
        False,
    )


def test_a_forfeited_game_has_no_chances_left():
    review = analyse(list(read_replays(SAMPLE))[3], "expert:nodes=200")
    *_, last, _ = map(table_text, reviewed_scenes(review))
    assert ("forfeits" in last, "to win" in last, "Next, " in last) == (True, False, False)
    assert review.to_dict()["next"] is None


def test_a_move_that_decides_between_rivals_says_so():
    review = analyse(record_game(Game(3, seed=1), ["3W4"]), "expert:nodes=200")
    verdict = review.moves[0]._replace(chances_before=(0, 0.1, 0.9), chances=(0, 0.7, 0.3))
    scene = reviewed_scenes(replace(review, moves=(verdict,)))[1]
    assert re.search(r"rivals: +player_1 \+60%, player_2 -60%", table_text(scene))


def test_a_judge_in_points_marks_the_three_costliest():
    replay, judge = played(Setting(), 1)[1], load_agent("greedy")
    values = [(judge.analyse(step.game), step.move) for step in replay.steps()]
    losses = [max(each.values()) - each[move] for each, move in values]
    review = analyse(replay, "greedy")
    assert [each.loss for each in review.moves] == losses
    assert sorted(each.loss for each in review.mistakes) == sorted(losses)[-3:]
    assert table_text(reviewed_scenes(review)[-1]).count("?? Move") == 3


@pytest.mark.parametrize(
    ("unit", "values", "words"),
    [
        ("probability", (0.316, 0.174), ["17%", "15% less likely", "32%"]),
        ("points", (3.16, 1.74), ["+1.7", "1.5 points worse", "+3.2"]),
    ],
)
def test_the_numbers_shown_add_up(unit, values, words):
    best, move = Move.parse("3W4"), Move.parse("1R3")
    rated = dict(zip((best, move), values, strict=True))
    verdict = Verdict(1, 0, move, best, values[0] - values[1], "", rated, (), None, None)
    tried, better, _ = Commentator("judge", unit).tried(next(REPLAY.positions()), verdict)
    assert [tried.text[4:], tried.remark, better.text[4:]] == words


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
