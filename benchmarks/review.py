"""Whether the marks of a review can be trusted, in every setting."""

import itertools
from collections.abc import Iterator

from azul_env import Game, analyse, load_agent
from azul_env.agents.expert import Expert
from azul_env.replay.recording import record_game
from azul_env.replay.replay import Replay
from azul_env.review.verdicts import verdict_on
from azul_env.rules.setting import Setting
from benchmarks.check import Check

FIRST_SEED = 80_000  # the review's budgets were chosen on lower ones
MARKS, EXPERT_MOVES = 50, 1000  # in each setting, whole games are played until there are so many
SETTINGS = [Setting(players, wall) for players in (4, 3, 2) for wall in ("coloured", "grey")]


def review() -> Iterator[Check]:
    yield from map(_marks_that_stand, SETTINGS)
    yield from map(_marks_on_expert, SETTINGS)


def _marks_that_stand(setting: Setting) -> Check:
    deeper, stands, games = Expert().with_budget(10), [], 0
    for replay in _self_play("heuristic", setting):
        positions, games = list(replay.positions()), games + 1
        for each in analyse(replay).mistakes:
            again = verdict_on(deeper, positions[each.number - 1], each.move, each.number)
            stands.append(bool(again.mark))
        if len(stands) >= MARKS:
            break
    found = f"{sum(stands)} of {len(stands)} marks in {games} games stand at 10× the budget"
    percent = 100 * sum(stands) / len(stands)
    return Check(f"review of heuristic, {setting}: {found}", percent, "%", at_least=90)


def _marks_on_expert(setting: Setting) -> Check:
    marks: list[bool] = []
    for replay in _self_play("expert", setting):
        marks += [bool(each.mark) for each in analyse(replay).moves]
        if len(marks) >= EXPERT_MOVES:
            break
    name = f"review of expert, {setting}: {sum(marks)} of {len(marks):,} moves are marked"
    return Check(name, 100 * sum(marks) / len(marks), "%", at_most=0.5)


def _self_play(spec: str, setting: Setting) -> Iterator[Replay]:
    for seed in itertools.count(FIRST_SEED):
        agent, game, moves = load_agent(spec, seed=seed), Game(*setting, seed=seed), []
        while not game.is_over:
            moves.append(agent.act(game))
            game.play(moves[-1])
        yield record_game(Game(*setting, seed=seed), moves)
