"""An evaluation: one agent against each of several opponents, all on the same deals."""

import contextlib
from collections.abc import Sequence
from typing import Any

from azul_env.agents.specs import BUILT_IN
from azul_env.arena.entrants import Entrant, enter
from azul_env.arena.matches import Match, Series
from azul_env.arena.statistics import elo
from azul_env.arena.tally import AGENT, OPPONENT, Tally
from azul_env.rules.chance import derive_seed
from azul_env.rules.setting import SETTINGS, Setting
from azul_env.support.errors import AzulError

_GAMES, _GAMES_WITH_SEARCH = 1000, 100


def evaluation_matches(
    agent: Entrant, opponents: Sequence[Entrant], setting: Setting, games: int | None, seed: int
) -> list[Match]:
    """With no opponents, it plays each built-in agent that can play this setting."""
    opponents = opponents or [each for each in map(enter, BUILT_IN) if _plays(each, setting)]
    seed = derive_seed(seed, "eval")
    return [
        Match.checked(agent, each, setting, _games(games, agent, each), seed) for each in opponents
    ]


def setting_for(entrants: Sequence[Entrant], players: int | None, wall: str | None) -> Setting:
    """What is not given is the default or, failing that, what these agents can play."""
    asked = Setting.checked(2 if players is None else players, "coloured" if wall is None else wall)
    possible = (
        setting
        for setting in SETTINGS
        if players in (None, setting.num_players) and (wall is None or setting.wall == asked.wall)
    )
    return next((each for each in possible if all(_plays(e, each) for e in entrants)), asked)


def evaluation_report(series: Series, seed: int) -> dict[str, Any]:
    """Plain JSON. A seed fixes all of it but `timing`."""
    first = series.matches[0]
    played = series.played()
    return {
        "agent": first.agent.name,
        "weights": first.agent.agent.weights_hash(first.setting),
        "players": first.setting.num_players,
        "wall": first.setting.wall,
        "seed": seed,
        "complete": series.is_complete,
        "results": [_result(match, tally) for match, tally in played],
        "timing": [
            {
                "opponent": match.opponent.name,
                "ms_per_move": tally.ms_per_move(AGENT),
                "opponent_ms_per_move": tally.ms_per_move(OPPONENT),
            }
            for match, tally in played
        ],
    }


def outcome(tally: Tally) -> dict[str, Any]:
    """The part of a report that says who won."""
    return {
        "games": tally.games,
        "repeated_games": tally.repeats,
        "wins": tally.wins,
        "draws": tally.draws,
        "losses": tally.losses,
        "score": tally.score,
        "score_ci": list(tally.score_ci),
    }


def _result(match: Match, tally: Tally) -> dict[str, Any]:
    duel = tally.players == 2
    return {
        "opponent": match.opponent.name,
        "opponent_weights": match.opponent.agent.weights_hash(match.setting),
        **outcome(tally),
        "elo": elo(tally.score) if duel else None,
        "elo_ci": [elo(end) for end in tally.score_ci] if duel else None,
        "mean_points": tally.mean_points,
        "mean_margin": tally.mean_margin,
        "score_by_seat": tally.score_by_seat,
        "points_from": tally.points_from(AGENT),
        "opponent_points_from": tally.points_from(OPPONENT),
    }


def _games(asked: int | None, *entrants: Entrant) -> int:
    if asked is not None:
        return asked
    searching = any(entrant.agent.slow and not entrant.is_users for entrant in entrants)
    return _GAMES_WITH_SEARCH if searching else _GAMES


def _plays(entrant: Entrant, setting: Setting) -> bool:
    with contextlib.suppress(AzulError):
        entrant.agent.check(setting)
        return True
    return False
