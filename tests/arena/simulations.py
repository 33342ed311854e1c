"""Simulated matches and sweeps. `python -m tests.arena.simulations` prints the manual's figures."""

import functools

import numpy as np

from azul_env.arena.ratings import Ratings, wins_at_tables
from azul_env.arena.seating import balanced_tables
from azul_env.arena.seeds import difference_interval, mean_interval
from azul_env.arena.sprt import Sprt
from azul_env.arena.statistics import ELO_PER_LOG_ODDS


def chances_of_pairs(elo, split, draws=0.02):
    """A deal picks the winning seat with chance `split`. Otherwise its games are independent."""
    score = (1 / (1 + 10 ** (-elo / 400)) - split / 2) / (1 - split)
    game = [1 - score - draws / 2, draws, score - draws / 2]
    return (1 - split) * np.convolve(game, game) + split * np.eye(5)[2]


def sprt_outcomes(test, elo, split, step, matches):
    """How often H1 is accepted, and the mean number of games, with a look every `step` deals."""
    rng, chances = np.random.default_rng(0), chances_of_pairs(elo, split)
    accepted, passed, games = functools.cache(test.accepted), 0, 0
    for _ in range(matches):
        deals = np.zeros(5, int)
        while not accepted(tuple(deals.tolist())):
            deals += rng.multinomial(step, chances)
        passed += accepted(tuple(deals.tolist())) == "H1"
        games += 2 * deals.sum()
    return passed / matches, games / matches


def simulated_scores(rng, luck, seeds, score, spread, link):
    """Seeds' true scores are beta, with this deviation. `link` of their games share `luck`."""
    size = score * (1 - score) / max(spread, 1e-6) ** 2 - 1
    truths = rng.beta(score * size, (1 - score) * size, (seeds, 1, 1))
    own = rng.random((2, seeds, *luck.shape))
    return (np.where(own[0] < link, luck, own[1]) < truths).mean(axis=-1)


def coverage(seeds, scores, spreads, link, deals, trials):
    """How often the first config's interval, and that of the difference, held the truth."""
    rng, held = np.random.default_rng(0), []
    for _ in range(trials):
        luck = rng.random((deals, 2))
        sides = zip(seeds, scores, spreads, strict=True)
        first, second = (simulated_scores(rng, luck, *side, link) for side in sides)
        (low, high), (least, most) = mean_interval(first), difference_interval(first, second)
        held.append([low <= scores[0] <= high, least <= scores[0] - scores[1] <= most])
    return np.mean(held, axis=0)


def simulated_places(rng, strengths, deals, link):
    """Each game follows the model. In `link` of them the deal's luck favours agents, or seats."""
    players = len(strengths)
    by_agent = rng.gumbel(size=(deals, 1, players))
    by_seat = np.hstack([np.roll(by_agent, -game, axis=2) for game in range(players)])
    shared = by_agent if link > 0 else by_seat
    own = rng.gumbel(size=(deals, players, players))
    form = strengths + np.where(rng.random((deals, players, 1)) < abs(link), shared, own)
    return (form[:, :, None] > form[:, :, :, None]).sum(axis=-1)


def rating_coverage(agents, players, games, link, trials):
    """How often the interval of one agent, each in turn, held its true rating."""
    rng, held = np.random.default_rng(0), []
    schedule = balanced_tables(agents, players, games)
    for trial in range(trials):
        leads, agent = rng.uniform(-200, 200, agents), 1 + trial % (agents - 1)
        tables = {
            lineup: simulated_places(rng, leads[list(lineup)] / ELO_PER_LOG_ODDS, deals, link)
            for lineup, deals in schedule.items()
        }
        ratings = Ratings(wins_at_tables(tables), agents)
        _, low, high = ratings.rating(agent, 0, ratings.dispersion(tables))
        held.append((low or -np.inf) <= 1000 + leads[agent] - leads[0] <= (high or np.inf))
    return np.mean(held)


def print_rating_coverage():
    for agents, players, games in [(3, 3, 200), (5, 4, 200), (8, 3, 24), (20, 4, 4)]:
        held = [rating_coverage(agents, players, games, link, 500) for link in (0, 0.6, -0.6)]
        print(f"{agents} agents, tables of {players}, {games} games a pair:", *held, flush=True)


if __name__ == "__main__":
    print_rating_coverage()
    for leads, split, step, matches in [((0, 20), 0.2, 16, 2000), ((0, 50), 0.2, 1, 1000)]:
        for elo in (leads[0], sum(leads) / 2, leads[1]):
            passed, games = sprt_outcomes(Sprt(*leads), elo, split, step, matches)
            print(
                f"SPRT {leads} every {step} deals, true {elo}: H1 {passed:.1%}, {games:.0f} games"
            )
    for seeds in [(3, 3), (3, 10), (10, 10)]:
        for scores, spreads, link in [
            ((0.6, 0.5), (0.05, 0.05), 0.1),
            ((0.7, 0.7), (0.1, 0.02), 0.5),
            ((0.5, 0.5), (0, 0), 0.5),
            ((0.97, 0.95), (0.02, 0.02), 0.1),
        ]:
            held = coverage(seeds, scores, spreads, link, 500, 2000)
            print(f"{seeds} seeds, {scores} ± {spreads}: {held[0]:.1%}, difference {held[1]:.1%}")
