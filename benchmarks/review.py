"""Whether the marks of a review can be trusted."""

from collections.abc import Iterator

from azul_env import Game, analyse, load_agent
from azul_env.agents.expert import Expert
from azul_env.replay.recording import record_game
from azul_env.replay.replay import Replay
from azul_env.review.verdicts import verdict_on
from benchmarks.check import Check

FIRST_SEED = 1000  # the review's budgets were chosen on lower ones
EXPERT_GAMES, HEURISTIC_GAMES = 100, 10


def review() -> Iterator[Check]:
    deeper, stands = Expert().with_budget(10), []
    for replay in _self_play("heuristic", HEURISTIC_GAMES):
        games = list(replay.positions())
        for each in analyse(replay).mistakes:
            again = verdict_on(deeper, games[each.number - 1], each.move, each.number)
            stands.append(bool(again.mark))
    name = f"review of heuristic: {sum(stands)} of {len(stands)} marks stand at 10× the budget"
    yield Check(name, 100 * sum(stands) / len(stands), "%", at_least=90)

    marks = [
        bool(each.mark)
        for replay in _self_play("expert", EXPERT_GAMES)
        for each in analyse(replay).moves
    ]
    name = f"review of expert: {sum(marks)} of {len(marks):,} moves are marked"
    yield Check(name, 100 * sum(marks) / len(marks), "%", at_most=0.5)


def _self_play(spec: str, games: int) -> Iterator[Replay]:
    for seed in range(FIRST_SEED, FIRST_SEED + games):
        agent, game, moves = load_agent(spec, seed=seed), Game(seed=seed), []
        while not game.is_over:
            moves.append(agent.act(game))
            game.play(moves[-1])
        yield record_game(Game(seed=seed), moves)
