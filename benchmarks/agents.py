"""How fast the built-in agents move, in processor time."""

from collections.abc import Iterator
from time import process_time

from azul_env import Game, load_agent
from azul_env.agents.search import SearchBot
from azul_env.rules.game import states_of
from azul_env.rules.setting import SETTINGS, Setting
from benchmarks.check import Check

GAMES = 10


def agents() -> Iterator[Check]:
    nodes, milliseconds = _search_speed(SearchBot())
    yield Check("search: nodes a second", nodes, "million", at_least=2)
    yield Check("search: a move", milliseconds, "ms", at_most=10)

    for spec, every, most in (("ppo", 1, 1), ("expert", 7, 75)):
        agent = load_agent(spec)
        for setting in SETTINGS:
            games = list(_positions(setting))[::every]
            agent.act(games[0])
            start = process_time()
            for game in games:
                agent.act(game)
            milliseconds = 1000 * (process_time() - start) / len(games)
            yield Check(f"{spec}, {setting}: a move", milliseconds, "ms", at_most=most)


def _search_speed(bot: SearchBot) -> tuple[float, float]:
    """Millions of nodes a second, and milliseconds a move."""
    states = [states_of(game) for game in _positions(Setting())]
    bot.search(states[0])
    start = process_time()
    nodes = sum(int(bot.search(each)["nodes"]) for each in states)
    seconds = process_time() - start
    return nodes / seconds / 1e6, 1000 * seconds / len(states)


def _positions(setting: Setting) -> Iterator[Game]:
    """Each position of some games between `heuristic` bots."""
    bot = load_agent("heuristic", seed=0)
    for seed in range(GAMES):
        game = Game(*setting, seed=seed)
        while not game.is_over:
            yield game.copy()
            game.play(bot.act(game))
