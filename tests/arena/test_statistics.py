import itertools

import numpy as np
import pytest

from azul_env.arena.ratings import Ratings, wins_at_tables, wins_in_pairs
from azul_env.arena.statistics import Sample, dispersion, elo, score_interval
from tests.arena.simulations import rating_coverage


def sample_of(values):
    values = np.asarray(values, float)
    return Sample(len(values), values.mean(), ((values - values.mean()) ** 2).sum())


def simulated_deals(rng, shape, score, players=2, link=0.0):
    """Each deal's mean result. With chance `link` the deal picks the winning seat, if a coin can.

    A negative `link` is the chance that the deal picks the agent, whatever its seat.
    """
    luck = rng.random((*shape, players))
    linked = rng.random(shape) < abs(link)
    turns = np.arange(players) / players if link > 0 else np.zeros(players)
    luck[linked] = (luck[linked][:, :1] + turns) % 1
    return (luck < score).mean(axis=-1)


@pytest.mark.parametrize("link", [0.0, 0.6, -0.6])
@pytest.mark.parametrize(
    ("players", "score", "deals"),
    [
        (2, 0.5, 1000),
        (2, 0.5, 100),
        (2, 0.7, 200),
        (2, 0.95, 1000),
        (2, 0.99, 1000),
        (3, 0.33, 300),
        (4, 0.6, 250),
    ],
)
def test_intervals_cover_about_95_percent(players, score, deals, link):
    matches = simulated_deals(np.random.default_rng(0), (2000, deals), score, players, link)
    intervals = [score_interval(sample_of(match)) for match in matches]
    assert 0.935 <= np.mean([low <= score <= high for low, high in intervals]) <= 0.975


@pytest.mark.parametrize("link", [0.0, 0.6, -0.6])
@pytest.mark.parametrize(
    ("score", "deals"), [(0.5, 3), (0.5, 10), (0.9, 10), (0.998, 100), (0.9994, 100)]
)
def test_short_and_lopsided_matches_are_not_overconfident(score, deals, link):
    matches = simulated_deals(np.random.default_rng(0), (2000, deals), score, link=link)
    intervals = [score_interval(sample_of(match)) for match in matches]
    assert np.mean([low <= score <= high for low, high in intervals]) >= 0.935


def test_deals_that_are_won_or_lost_whole_get_wilsons_interval():
    assert score_interval(sample_of([1] * 81 + [0] * 182)) == pytest.approx(
        (0.2553 - 0.0009, 0.3662 + 0.0010),
        abs=1e-4,  # the plain interval, and half a game
    )


def test_a_sweep_gives_a_bound():
    assert score_interval(sample_of([1] * 100)) == (pytest.approx(0.959, abs=1e-3), 1)
    assert score_interval(sample_of([0] * 100)) == (0, pytest.approx(0.041, abs=1e-3))


def test_a_match_of_split_deals_has_some_width():
    assert score_interval(sample_of([0.5] * 100)) == pytest.approx((0.478, 0.522), abs=1e-3)


def test_elo():
    assert elo(0.5) == 0
    assert elo(10 / 11) == pytest.approx(400)
    assert elo(1 / 101) == pytest.approx(-800)
    assert elo(0) is None
    assert elo(1) is None


def expected_score(rating, other):
    return 1 / (1 + 10 ** ((other - rating) / 400))


def rate(samples, agents, anchor):
    ratings, scale = Ratings(wins_in_pairs(samples), agents), dispersion(*samples.values())
    return [ratings.rating(agent, anchor, scale) for agent in range(agents)]


def test_ratings_recover_exact_scores():
    truth = [700, 1000, 1150, 1600]
    samples = {
        (i, j): Sample(500, expected_score(truth[i], truth[j]), 20)
        for i in range(4)
        for j in range(i)
    }
    ratings = rate(samples, 4, anchor=1)
    assert [rating.value for rating in ratings] == pytest.approx(truth, abs=0.01)
    assert ratings[1] == (1000, 1000, 1000)


def test_two_agents_are_rated_as_their_match_is():
    sample = sample_of(simulated_deals(np.random.default_rng(0), (1000,), 0.7))
    expected = [1000 + elo(score) for score in (sample.mean, *score_interval(sample))]
    assert list(rate({(1, 0): sample}, 2, anchor=0)[1]) == pytest.approx(expected, abs=0.5)


def test_rating_intervals_cover_about_95_percent():
    rng, truth, covered = np.random.default_rng(0), [1000, 800, 1100, 1450], []
    for _ in range(150):
        samples = {
            (i, j): sample_of(
                simulated_deals(rng, (100,), expected_score(truth[i], truth[j]), link=0.4)
            )
            for i in range(4)
            for j in range(i)
        }
        ratings = rate(samples, 4, anchor=0)
        covered += [ratings[i].low <= truth[i] <= ratings[i].high for i in (1, 2, 3)]
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(("agents", "players", "link"), [(4, 3, 0.6), (5, 4, -0.6)])
def test_so_do_those_from_tables_of_more(agents, players, link):
    assert 0.9 <= rating_coverage(agents, players, 24, link, 100) <= 0.99


def test_places_are_rated_as_plackett_and_luce_would():
    worth = np.array([1, 2, 4])
    orders = np.array(list(itertools.permutations(range(3))))
    probs = worth[orders[:, 0]] / 7 * worth[orders[:, 1]] / worth[orders[:, 1:]].sum(axis=1)
    places = orders.argsort().repeat(np.round(105 * probs).astype(int), axis=0)
    ratings = Ratings(wins_at_tables({(2, 0, 1): places[:, None]}), 3)
    leads = [ratings.rating(agent, 2, 1).value - 1000 for agent in (0, 1)]
    assert leads == pytest.approx(400 * np.log10(worth[1:]), abs=0.01)


def test_a_rating_beyond_a_sweep_is_a_bound():
    sweep, even = Sample(100, 1, 0), Sample(100, 0.5, 12)
    weak, _, strong, twin = rate(
        {(1, 0): sweep, (2, 0): sweep, (2, 1): sweep, (3, 1): sweep, (3, 2): even}, 4, anchor=1
    )
    assert (weak.value, weak.low) == (None, None)
    assert 0 < weak.high < 400
    for rating in strong, twin:
        assert (rating.value, rating.high) == (None, None)
        assert 1700 < rating.low < 2100


def test_one_sweep_among_closer_matches_leaves_ratings_finite():
    close = Sample(50, 0.8, 4)
    ratings = rate({(1, 0): close, (2, 1): close, (2, 0): Sample(50, 1, 0)}, 3, anchor=0)
    assert ratings[2].low < ratings[2].value < ratings[2].high
    assert ratings[2].value > 1000 + 2 * elo(0.8)


def test_an_agent_without_games_has_no_rating():
    assert rate({(1, 0): Sample(10, 0.6, 1)}, 3, anchor=0)[2] == (None, None, None)
