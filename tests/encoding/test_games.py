import copy
import pickle

import numpy as np
import pytest

import azul_env
from azul_env import Game, Games, IllegalMoveError, action_mask, load_agent, observe
from azul_env import observation_sections as sections
from azul_env.networks.checkpoint import shipped_path
from azul_env.rules.setting import Setting
from tests.envs.driving import LAST_MOVE, assert_same, pick, single, vector
from tests.playing import in_every_setting, positions

TWO_PLAYERS = shipped_path("ppo", Setting())


def keys(games):
    return [game.key() for game in games]


def finish(games):
    while not games.is_over.all():
        games.play(games.action_masks().argmax(axis=1))
    return keys(games)


@in_every_setting
def test_they_go_as_single_games_do(setting):
    games, rng = Games(3, *setting, seed=5), np.random.default_rng(0)
    singles = [Game(*setting, seed=seed) for seed in (5, 6, 7)]
    while True:
        assert keys(games) == keys(singles)
        assert_same(games.observe(), np.stack([observe(game) for game in singles]))
        assert_same(games.observe(1), np.stack([observe(game, 1) for game in singles]))
        assert_same(games.action_masks(), np.stack([action_mask(game) for game in singles]))
        for name in ("current_player", "round", "is_over", "scores"):
            assert_same(getattr(games, name), np.array([getattr(game, name) for game in singles]))
        assert [tuple(row.nonzero()[0]) for row in games.winners] == [g.winners for g in singles]
        if games.is_over.all():
            break
        games.play(actions := np.where(games.is_over, -1, pick(games.action_masks(), rng)))
        for game, action in zip(singles, actions, strict=True):
            if not game.is_over:
                game.play(action)


@pytest.mark.parametrize(
    "index", [[2, 0, 0], [-1], [], slice(None, None, -2), slice(1, 3), np.arange(4) > 1], ids=str
)
def test_an_index_gives_a_copy_and_takes_rows(index):
    games, others = Games(4, seed=0), Games(4, seed=9)
    before, rows = keys(games), np.arange(4)[index].tolist()
    assert keys(games[index]) == [before[row] for row in rows]
    finish(games[index])
    games[0].play(games[0].legal_moves()[0])
    assert keys(games) == before
    games[index] = others[index]
    assert keys(games) == [(keys(others) if row in rows else before)[row] for row in range(4)]


def test_copies_keep_the_deals_unless_a_seed_gives_each_game_others():
    games = Games.of([Game(seed=0), Games(1, seed=0)])[[0, 1, 1]]
    games[np.int64(2)] = Game(seed=0)
    copies = games.copy(), copy.copy(games), pickle.loads(pickle.dumps(games))
    assert len({key for each in copies for key in finish(each)}) == 1
    assert keys(games.copy(seed=1)) == keys(games)
    assert finish(games.copy(seed=1)) == finish(games.copy(seed=1))
    assert len({key for seed in (1, 2) for key in finish(games.copy(seed=seed))}) == 6


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda games: games.play([24, 0]), IllegalMoveError, "In game 1, CB1 is not allowed"),
        (lambda games: games.play([24, 180]), IllegalMoveError, "game 1 must be .* 0 to 179"),
        (lambda games: games.play([24]), IllegalMoveError, "must be 2 whole numbers"),
        (lambda games: games.play([24.0, 24.0]), IllegalMoveError, "whole number"),
        (lambda games: games.observe(2), ValueError, "seat must be"),
        (lambda games: games[2], IndexError, "out of bounds"),
        (lambda games: games[[[0]]], IndexError, "one dimension"),
        (lambda games: games.__setitem__([0, 2], Game()), IndexError, "out of bounds"),
        (lambda games: games.__setitem__([0, 1], Games(3)), ValueError, "shape"),
        (lambda games: games.__setitem__(0, Game(3)), ValueError, "3 players .* cannot join"),
        (lambda games: Games.of([games, LAST_MOVE]), TypeError, "not dict"),
        (lambda games: Games.of([Game(deals=[["BYRK"] * 5] * 2)]), ValueError, "scripted"),
        (lambda games: Games.of([]), ValueError, "at least one"),
        (lambda games: load_agent(TWO_PLAYERS).act(Games(1, 3)), ValueError, "trained for 2"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, error, message):
    games = Games.of([Game.from_dict(LAST_MOVE)] * 2)
    with pytest.raises(error, match=message):
        call(games)
    games.play(["CW1", games[1].legal_moves()[0]])
    assert games.scores[0].tolist() == [17, 3]


@in_every_setting
def test_afterstates_are_the_movers_observations_before_any_deal(setting):
    played = list(positions(setting, seed=0))
    games = Games.of([game for game in played if len(game.legal_moves()) < 6] + played[:1])
    after, at = games.afterstates(), sections(*setting)
    assert_same((after.games, after.actions), games.action_masks().nonzero())
    assert_same(after, games.copy(seed=1).afterstates())
    dealt = np.r_[tuple(at[name].slice for name in ("factories", "bag", "lid"))]
    assert after.ends_round.any()
    for row, action, ends_round, seen in zip(*after, strict=True):
        before, game = games[row], games[row]
        game.play(action)
        assert ends_round == (game.is_over or game.round > before.round)
        differing = np.flatnonzero(seen != observe(game, before.current_player))
        assert set(differing) <= set(dealt if game.round > before.round else ())
        assert not (ends_round and seen[at["factories"].slice].any())


@pytest.mark.parametrize("spec", ["random", "greedy", "search:nodes=50", "ppo"])
def test_an_agent_chooses_for_them_all(spec):
    *unfinished, last = list(positions((2, "coloured"), seed=0))[::-9][::-1]
    games, agent = Games.of([*unfinished, last]), load_agent(spec, seed=0)
    actions = agent.act(games)
    assert_same(actions, load_agent(spec, seed=0).act(games))
    assert actions[-1] == -1
    for game, action in zip(unfinished, actions, strict=False):
        values = agent.analyse(game)
        if spec.startswith("search"):
            assert game.to_move(action) == agent.act(game)
        else:
            assert values[game.to_move(action)] == pytest.approx(max(values.values()))


def test_each_game_and_each_call_has_random_numbers_of_its_own():
    games, agent = Games(1, seed=0)[[0] * 50], load_agent("random", seed=0)
    first = agent.act(games)
    assert len(set(first)) > 25
    assert (agent.act(games) != first).sum() > 40


@pytest.mark.parametrize("threads", [1, 2])
def test_the_vector_env_gives_its_games_and_starts_each_from_a_position(threads):
    starts = Games.of(list(positions((2, "coloured"), 0))[:30:10])
    envs = vector(opponent=None, threads=threads, max_rounds=7)
    for given in (starts, list(starts), [game.to_dict() for game in starts]):
        observations, _ = envs.reset(seed=0, options={"position": given})
        assert keys(envs.games) == keys(starts)
        assert_same(observations, envs.games.observe())
        assert envs.games[2].max_rounds == 7
    finish(envs.games)
    starts[1] = Game(seed=3)
    starts[2] = list(positions((2, "coloured"), 0))[-1]
    envs.reset(options={"position": starts, "reset_mask": np.array([False, True, False])})
    assert [a == b for a, b in zip(keys(envs.games), keys(starts), strict=True)] == [1, 1, 0]
    with pytest.raises(ValueError, match="finished game"):
        envs.reset(options={"position": starts})
    with pytest.raises(ValueError, match="3 positions for 1 games"):
        single().reset(options={"position": starts})


@in_every_setting
def test_games_stop_before_their_deals_as_single_games_do(setting):
    games, rng = Games(3, *setting, seed=2, max_rounds=4, deal=False), np.random.default_rng(0)
    singles = [Game(*setting, seed=2 + row, max_rounds=4, deal=False) for row in range(3)]
    bot = load_agent("random", seed=0)
    while not games.is_over.all():
        probs, actions, waiting = games.tile_probs(), bot.act(games), games.awaits_deal
        colours = [rng.choice(5, p=row) if row.any() else -1 for row in probs]
        assert games.action_masks().any(1).tolist() == (actions >= 0).tolist()
        for row, game in enumerate(singles):
            assert waiting[row] == game.awaits_deal
            if game.awaits_deal:
                assert tuple(probs[row]) == game.tile_probs()
                game.deal_tile(colours[row])
            elif not game.is_over:
                game.play(actions[row], deal=False)
        games.play(actions, deal=False)
        dealing = games[waiting]
        dealing.deal_tile(np.array(colours)[waiting])
        games[waiting] = dealing
        if rng.random() < 0.1:
            games.deal()
            for game in singles:
                if game.awaits_deal:
                    game.deal()
        assert keys(games) == keys(singles)


def test_a_deal_or_a_tile_that_cannot_come_changes_no_game():
    games, deal = Games(3, seed=0, deal=False), ["BBBB"] * 5
    games[1] = Game(seed=1)
    before = keys(games)
    for call, message in [
        (lambda: games.deal([deal, "ignored", deal[1:]]), "Game 2: The deal must be a list of 5"),
        (lambda: games.deal([deal]), "Give a list of 3 deals"),
        (lambda: games.deal_tile([0, 9, 5]), "The colour for game 2 must be a whole number"),
        (lambda: games.play([0, 0, 0]), "In game 0, CB1 is not allowed: the game awaits a deal"),
        (lambda: load_agent("greedy").act(games[0]), "The game awaits a deal"),
        (lambda: azul_env.env().reset(options={"position": games[0]}), "awaits a deal"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert keys(games) == before
    games.deal([deal, None, None])
    expected = Game(deals=[deal]), Game(seed=1), Game(seed=2)
    assert keys(games) == keys(expected)
