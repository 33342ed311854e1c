"""An evaluation: one agent against each of several opponents, all on the same deals."""

import sys
from collections.abc import Sequence
from typing import Any

from azul_env.agents.specs import LADDER
from azul_env.arena.entrants import (
    Entrant,
    Sweep,
    enter,
    enter_all,
    enter_sweep,
    listed,
    setting_for,
    with_name,
)
from azul_env.arena.matches import Match, Series
from azul_env.arena.referee import Referee
from azul_env.arena.results import Evaluation, Report, conditions, faults_in
from azul_env.arena.running import run_series
from azul_env.arena.seeds import mean_interval
from azul_env.arena.sprt import BOUND, ERROR_RATE, Sprt
from azul_env.arena.statistics import elo
from azul_env.arena.tables import evaluation_tables, sweep_tables
from azul_env.arena.tally import AGENT, OPPONENT, Tally
from azul_env.replay.writing import ReplayLog
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import Setting
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, whole_number

_GAMES, _GAMES_WITH_SEARCH, _MOST_TESTED_GAMES = 1000, 100, 1_000_000
# As quick as `search`, for longer games with more seats to fill.
_QUICK_EXPERT = "expert:nodes=10000"


def evaluate(
    agent: Any,
    vs: Any = None,
    games: int | None = None,
    *,
    seed: int = 0,
    num_players: int | None = None,
    wall: str | None = None,
    jobs: int = 1,
    save: StrPath | None = None,
    progress: bool = True,
    sprt: Sequence[float] | str | None = None,
    ray: str | None = None,
    allow_code: bool = False,
    move_time: int | None = None,
    on_fault: str = "stop",
) -> Evaluation:
    """Play `games` against each opponent, from every seat of each deal, as `azul eval` does.

    An agent is a spec, a run's or a sweep's folder, a `policy_agent`, a MaskablePPO model, or a
    function from game to move. `vs` is one, a list or a dict by name; by default, the ladder.
    `sprt=(0, 20)` stops each match once a sequential test decides between those Elo leads.
    `move_time` limits each move, in ms. With `on_fault="forfeit"` a fault only loses its game.
    If play stops early, the exception has the finished games' `result`.
    """
    seed = whole_number("The seed", seed, 0)
    test = None if sprt is None else Sprt.checked(sprt)
    log = None if save is None else ReplayLog(save)
    referee, (name, agent) = Referee.checked(move_time, on_fault), with_name(agent)
    sweep = enter_sweep(agent, allow_code)
    if sweep and test:
        raise AzulError("The sequential test is for one agent. Name one of the sweep's runs.")
    runs = sweep.runs if sweep else enter_all([(name, agent)], allow_code, referee)
    opponents = [] if vs is None else enter_all(listed(vs), allow_code, referee)
    setting = setting_for([*runs, *opponents], num_players, wall)
    if vs is None:
        budgets = {} if setting == Setting() else {"expert": _QUICK_EXPERT}
        opponents = [enter(budgets.get(name, name)) for name in LADDER]
    elif not opponents:
        raise AzulError("vs names no opponent. Leave it out to play the built-in agents.")
    games = _MOST_TESTED_GAMES if games is None and test else games
    series = evaluation_series(
        runs, opponents, setting, games, seed, sprt=test, replays=sys.maxsize if log else 0,
        keeps_deals=bool(sweep), referee=referee,
    )  # fmt: skip

    def summarise() -> Evaluation:
        if sweep:
            return Evaluation(_sweep_report(sweep, series, seed), sweep_tables)
        return Evaluation(_report(runs[0], series, seed), evaluation_tables)

    return run_series(series, summarise, jobs=jobs, ray=ray, progress=progress, log=log)


def evaluation_series(
    agents: Sequence[Entrant],
    opponents: Sequence[Entrant],
    setting: Setting,
    games: int | None,
    seed: int,
    *,
    sprt: Sprt | None = None,
    **options: Any,
) -> Series:
    seed, matches = derive_seed(seed, "eval"), []
    for opponent in opponents:
        count = default_games(*agents, opponent) if games is None else games
        matches += [Match.checked((each, opponent), setting, count, seed, sprt) for each in agents]
    return Series(matches, **options)


def default_games(*entrants: Entrant) -> int:
    searching = any(entrant.agent.slow and not entrant.is_users for entrant in entrants)
    return _GAMES_WITH_SEARCH if searching else _GAMES


def _report(agent: Entrant, series: Series, seed: int) -> Report:
    """A seed fixes all of it but `timing`."""
    setting = series.matches[0].setting
    played = [(match, tally) for match, tally in series.played() if match.agent is agent]
    return {
        "agent": agent.name,
        "weights": agent.agent.weights_hash(setting),
        **conditions(setting, seed, series.is_complete),
        "results": [_result(match, tally) for match, tally in played],
        **faults_in(series),
        "timing": [
            {
                "opponent": match.opponent.name,
                "ms_per_move": tally.ms_per_move(AGENT),
                "opponent_ms_per_move": tally.ms_per_move(OPPONENT),
                "cpu_ms_per_move": tally.cpu_ms_per_move(AGENT),
                "opponent_cpu_ms_per_move": tally.cpu_ms_per_move(OPPONENT),
            }
            for match, tally in played
        ],
    }


def _sweep_report(sweep: Sweep, series: Series, seed: int) -> Report:
    setting = series.matches[0].setting
    results = []
    for opponent, scores in series.scores_by_opponent().items():
        mean, interval = float(scores.mean()), mean_interval(scores)
        results.append(
            {
                "opponent": opponent.name,
                "opponent_weights": opponent.agent.weights_hash(setting),
                "games": scores.shape[1] * setting.num_players,
                "scores": scores.mean(axis=1).tolist(),
                "score": mean,
                "score_ci": interval,
                **_elo(mean, interval, setting.num_players),
            }
        )
    reports = [_report(run, series, seed) for run in sweep.runs]
    return {
        "agent": sweep.name,
        **conditions(setting, seed, series.is_complete),
        "results": results,
        "runs": [{key: each[key] for key in ("agent", "weights", "results")} for each in reports],
        **faults_in(series),
        "timing": [
            {"agent": each["agent"]} | entry for each in reports for entry in each["timing"]
        ],
    }


def outcome(tally: Tally) -> Report:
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


def _result(match: Match, tally: Tally) -> Report:
    return {
        "opponent": match.opponent.name,
        "opponent_weights": match.opponent.agent.weights_hash(match.setting),
        **outcome(tally),
        **_elo(tally.score, tally.score_ci, tally.players),
        "mean_points": tally.mean_points,
        "mean_margin": tally.mean_margin,
        "score_by_seat": tally.score_by_seat,
        "points_from": tally.points_from(AGENT),
        "opponent_points_from": tally.points_from(OPPONENT),
        **({"sprt": _verdict(match.sprt, tally)} if match.sprt else {}),
    }


def _verdict(sprt: Sprt, tally: Tally) -> Report:
    return {
        **sprt._asdict(),
        "error_rate": ERROR_RATE,
        "pairs": tally.pairs,
        "llr": sprt.llr(tally.pairs),
        "bounds": [-BOUND, BOUND],
        "accepted": sprt.accepted(tally.pairs),
    }


def _elo(score: float, interval: Sequence[float], players: int) -> Report:
    if players > 2:
        return {"elo": None, "elo_ci": None}
    return {"elo": elo(score), "elo_ci": [elo(end) for end in interval]}
