import math

import numpy as np
import pytest

from azul_env.arena.matches import play_match
from azul_env.arena.sprt import BOUND, Sprt
from azul_env.parallel.workers import Workers
from azul_env.rules.setting import SETTINGS, Setting
from azul_env.support.errors import AzulError
from tests.arena.simulations import sprt_outcomes


@pytest.mark.parametrize(("leads", "split", "step"), [((0, 40), 0.3, 16), ((-50, 100), 0, 1)])
def test_each_wrong_decision_is_about_as_rare_as_promised(leads, split, step):
    test = Sprt(*leads)
    assert 0.015 < sprt_outcomes(test, test.elo0, split, step, 400)[0] < 0.07
    assert 0.93 < sprt_outcomes(test, test.elo1, split, step, 400)[0] < 0.985


def test_with_two_results_it_is_walds_test_of_a_coin():
    score = 1 / (1 + 10 ** (-20 / 400))
    walds = 550 * math.log(score / 0.5) + 450 * math.log((1 - score) / 0.5)
    assert Sprt(0, 20).llr([450, 0, 0, 0, 550]) == pytest.approx(walds, abs=1e-4)


def test_a_few_like_deals_decide_nothing():
    for deals in np.eye(5, dtype=int):
        assert abs(Sprt(0, 20).llr(20 * deals)) < BOUND
    assert [Sprt(0, 20).accepted(60 * deals) for deals in np.eye(5, dtype=int)[::2]] == [
        "H0",
        "H0",
        "H1",
    ]


def match(agent, opponent, games=10**6, setting=SETTINGS[0], **options):
    options |= {"seed": 0, "domain": "t", "sprt": Sprt(0, 20)}
    return play_match(agent, opponent, setting, games=games, **options)


def test_a_match_ends_with_its_decision_or_its_games():
    better, worse, short = (
        match(*each)[0]
        for each in [("heuristic", "greedy"), ("random", "greedy"), ("greedy", "greedy", 20)]
    )
    verdicts = [Sprt(0, 20).accepted(tally.pairs) for tally in (better, worse, short)]
    assert (verdicts, worse.pairs, short.games) == (["H1", "H0", None], [64, 0, 0, 0, 0], 20)
    assert sum(better.pairs) == better.deals < 200


def test_the_order_in_which_workers_finish_changes_nothing():
    class Backwards(Workers):
        def map(self, function, tasks):
            numbered = enumerate(tasks)
            while batch := [each for _, each in zip(range(5), numbered, strict=False)]:
                yield from ((number, function(task)) for number, task in reversed(batch))

    alone, replays = match("heuristic", "greedy", replays=10**6)
    spread, same = match("heuristic", "greedy", replays=10**6, workers=Backwards())
    assert (spread.pairs, len(same), same) == (alone.pairs, alone.games, replays)


@pytest.mark.parametrize("leads", ["-5,20", " -5, 20", "[-5, 20]", "-5 20", (-5, 20), [-5.0, 20]])
def test_leads_as_people_write_them(leads):
    assert Sprt.checked(leads) == (-5, 20)


@pytest.mark.parametrize("leads", ["20,0", "5,5", "20", 20, "0,1,2", "a,b", "0,inf", "nan,1", ""])
def test_bad_leads_are_refused(leads):
    with pytest.raises(AzulError, match="such as 0,20"):
        Sprt.checked(leads)


def test_it_needs_two_players():
    with pytest.raises(AzulError, match="needs 2 players"):
        match("greedy", "random", setting=Setting(3))
