"""Advantages of small trajectories, worked out on paper."""

import numpy as np
import pytest

from azul_training.sb3.advantages import Trajectories, advantages


def worked(movers, values, rewards, ended=(), gamma=1.0, td_lambda=0.5):
    """One game. `movers` and `values` have a last entry for the state after the rollout."""
    flags = [step in ended for step in range(len(rewards))]
    rollout = Trajectories(*(np.array(each)[:, None] for each in (movers, values, rewards, flags)))
    return pytest.approx(advantages(rollout, gamma, td_lambda)[:, 0].tolist())


def test_alternating_seats_and_a_rollouts_end():
    # A1 = 2 − 3 − (−1) = 0, with the value after the rollout; A0 = 1 − (−1 + 0/2) − 4 = −2.
    assert worked([0, 1, 0], [4, -1, 3], [[1, -1], [-2, 2]]) == [-2, 0]


def test_two_moves_in_a_row():
    # A2 = 1 − 1 − 3 = −3; A1 = 0 − (3 − 3/2) − 2 = −3.5; A0 = 1 + (2 − 3.5/2) − 1 = 0.25.
    assert worked([0, 0, 1, 0], [1, 2, 3, 1], [[1, -1], [0, 0], [-1, 1]]) == [0.25, -3.5, -3]


def test_a_games_end_cuts_the_link():
    # A2 = 0 − 7 − 9 = −16, in the new game; A1 = 5 − 2 = 3; A0 = 0 − (2 + 3/2) − 1 = −4.5.
    rewards = [[0, 0], [-5, 5], [0, 0]]
    assert worked([0, 1, 0, 1], [1, 2, 9, 7], rewards, ended=[1]) == [-4.5, 3, -16]


def test_one_seat_against_a_bot_is_ordinary_gae():
    # A1 = 2 + 8/2 − 4 = 2; A0 = 1 + (4 + 2/2)/2 − 3 = 0.5.
    for others in ([0], [0, 0]):
        assert worked([0, 0, 0], [3, 4, 8], [[1, *others], [2, *others]], gamma=0.5) == [0.5, 2]


def test_three_players_link_their_own_decisions():
    rewards = [[2, -1, -1], [-1, 2, -1], [-2, -2, 4], [6, -3, -3]]
    # Seat 1 moves after the rollout: A1 = (2 − 2 − 3) + 5 − 2 = 0.
    # The sequels of steps 2 and 3 lie beyond it, so they get 0; A0 = (2 − 1 − 2) + 4 − 1 = 2.
    assert worked([0, 1, 2, 0, 1], [1, 2, 3, 4, 5], rewards) == [2, 0, 0, 0]


def test_three_players_with_a_double_move_and_a_games_end():
    rewards = [[2, -1, -1], [0, 0, 0], [-1, 2, -1], [-4, 8, -4], [0, 0, 0]]
    # The end pays every seat: A3 = −4 − 4 = −8; A2 = (2 + 8) − 3 = 7;
    # A1 = 0 + (3 + 7/2) − 2 = 4.5; A0 = (2 − 1 − 4) − 1 = −4. In the new game, A4 = 7 − 6.
    found = worked([0, 1, 1, 2, 0, 0], [1, 2, 3, 4, 6, 7], rewards, ended=[3])
    assert found == [-4, 4.5, 7, -8, 1]
