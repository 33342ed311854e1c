import random

import numpy as np
import pytest

from azul_env import load_agent
from azul_env.agents.protocol import AgentError, BatchAgent
from azul_env.agents.random_bot import RandomBot
from azul_env.arena import chunks, matches
from azul_env.arena.matches import play_match
from azul_env.arena.statistics import Sample
from azul_env.arena.tally import AGENT, OPPONENT
from azul_env.rules.setting import SETTINGS, Setting
from azul_env.support.errors import AzulError


def match(agent="greedy", opponent="random", setting=SETTINGS[0], **options):
    return play_match(
        agent, opponent, setting, **{"games": 12, "seed": 0, "domain": "t", **options}
    )


def run_length(cells, place):
    before, after = "".join(cells[:place]), "".join(cells[place + 1 :])
    return len(before.split(".")[-1]) + 1 + len(after.split(".")[0])


def points_by_the_rulebook(replay, seat):
    """A seat's points from each source, worked out from the walls as text."""
    wall, tiles = [["."] * 5 for _ in range(5)], 0
    for game in replay.positions():
        for row, text in enumerate(game.to_dict()["players"][seat]["wall"]):
            for column, letter in enumerate(text):
                if wall[row][column] != letter:
                    wall[row][column] = letter
                    across = run_length(wall[row], column)
                    down = run_length([each[column] for each in wall], row)
                    tiles += across + down if min(across, down) > 1 else max(across, down)
    rows = 2 * sum("." not in row for row in wall)
    columns = 7 * sum("." not in column for column in zip(*wall, strict=True))
    colours = 10 * sum(all(letter in row for row in wall) for letter in "BYRKW")
    return [tiles, replay.scores[seat] - tiles - rows - columns - colours, rows, columns, colours]


@pytest.mark.parametrize("setting", SETTINGS, ids=str)
def test_points_agree_with_the_replays(setting):
    tally, replays = match(setting=setting, replays=12)
    ours, theirs, margins = [], [], []
    for replay in replays:
        seat = replay.players.index("greedy")
        points = [points_by_the_rulebook(replay, each) for each in range(setting.num_players)]
        ours.append(points.pop(seat))
        theirs += points
        margins.append(replay.scores[seat] - np.delete(replay.scores, seat).mean())
    assert list(tally.points_from(AGENT).values()) == pytest.approx(np.mean(ours, axis=0))
    assert list(tally.points_from(OPPONENT).values()) == pytest.approx(np.mean(theirs, axis=0))
    assert tally.mean_points == pytest.approx(np.sum(ours) / 12)
    assert tally.mean_margin == pytest.approx(np.mean(margins))
    assert tally.moves.sum() == sum(len(replay.moves) for replay in replays)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_results_agree_with_the_replays(players):
    tally, replays = match("random", "random", Setting(players), games=300, replays=300)
    shares = np.array(
        [(row % players in each.winners) / len(each.winners) for row, each in enumerate(replays)]
    ).reshape(-1, players)
    assert tally.draws > 0
    assert (tally.wins, tally.losses) == ((shares == 1).sum(), (shares == 0).sum())
    assert tally.score_by_seat == pytest.approx(shares.mean(axis=0))
    deals = shares.mean(axis=1)
    assert tally.sample == pytest.approx(Sample(len(deals), deals.mean(), deals.var() * len(deals)))


def test_each_deal_is_played_from_every_seat():
    tally, replays = match(setting=Setting(3), games=4, replays=99)
    assert tally.games == 6
    assert [replay.players.index("greedy") for replay in replays] == [0, 1, 2, 0, 1, 2]
    deals = [(replay.rounds[0].factories, replay.rounds[1].factories) for replay in replays]
    assert deals == [deals[0]] * 3 + [deals[3]] * 3
    assert deals[0] != deals[3]


def test_the_seed_and_the_domain_fix_the_games():
    first = match(replays=3)[1]
    assert len(first) == 3
    assert match(load_agent("greedy", seed=5), games=40, replays=3)[1] == first
    for other in {"seed": 1}, {"domain": "other"}:
        assert match(replays=1, **other)[1][0].rounds[0].factories != first[0].rounds[0].factories


def test_the_size_of_a_chunk_changes_nothing(monkeypatch):
    whole, replays = match(games=20, replays=9)
    monkeypatch.setattr(matches, "_DEALS_PER_CHUNK", 3)
    pieces, replays_of_pieces = match(games=20, replays=9)
    assert (pieces.sample, pieces.mean_margin) == (whole.sample, whole.mean_margin)
    assert replays_of_pieces == replays


def test_intervals_of_real_matches_cover_the_known_score():
    tallies = [match("greedy", "greedy", games=100, seed=seed)[0] for seed in range(200)]
    assert 0.92 <= np.mean([low <= 0.5 <= high for low, high in (t.score_ci for t in tallies)]) < 1


def test_the_global_generators_are_seeded_for_a_users_agent_and_put_back():
    def agent(game):
        moves = game.legal_moves()
        return random.choice([moves[np.random.randint(len(moves))], moves[0]])

    before = random.getstate(), np.random.get_state()[1].tolist()
    first = match(agent, games=4, replays=4)[1]
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    random.random(), np.random.random()
    assert match(agent, games=4, replays=4)[1] == first


def test_a_batch_agents_illegal_action_is_not_played():
    class Wild(BatchAgent):
        name = "wild"

        def choose(self, states, rows, streams, actions):
            actions[rows] = 70_000

    with pytest.raises(AgentError, match="wild chose the illegal action 70000"):
        match(Wild())


def test_an_agents_first_move_is_not_timed(monkeypatch):
    clock = [0]
    monkeypatch.setattr(chunks.time, "perf_counter", lambda: clock[0])

    class Compiling(RandomBot):
        def choose(self, *arguments):
            clock[0] = 60
            super().choose(*arguments)

    tally, replays = match(Compiling(), replays=12)
    assert (clock[0], tally.ms_per_move(AGENT)) == (60, 0)
    assert replays == match("random", replays=12)[1]


@pytest.mark.parametrize("games", [0, -1, 2.5, 10**30])
def test_a_bad_game_count_is_refused(games):
    with pytest.raises(AzulError, match="number of games"):
        match(games=games)
