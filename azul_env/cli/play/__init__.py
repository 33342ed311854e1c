"""`azul play`"""

from pathlib import Path
from typing import Annotated

import typer

from azul_env.cli import flags
from azul_env.support.errors import AzulError, one_of, whole_number


def command(
    vs: Annotated[
        list[str] | None,
        flags.option(
            "SPEC",
            "An opponent: level:1 (a beginner's) to level:8, random, greedy, heuristic (the "
            "default), search, ppo, expert, a checkpoint, file.py:name, human or human:NAME. "
            "Repeat it for more.",
        ),
    ] = None,
    players: flags.Players = None,
    wall: flags.Wall = None,
    seat: Annotated[int | None, typer.Option(help="Your seat. Seat 0 moves first.")] = None,
    name: Annotated[str | None, typer.Option(help="Your name.")] = None,
    seed: flags.Seed = None,
    position: flags.Position = None,
    save: flags.Save = None,
    resume: Annotated[
        Path | None, flags.path_option("FILE", "Go on with a game in this replay file.")
    ] = None,
    game: Annotated[
        int | None, flags.option("N", "Which game to resume. By default, the last.")
    ] = None,
    move: Annotated[
        int | None, flags.option("N", "Resume after this many moves, as a new game.")
    ] = None,
    deals: Annotated[
        str | None,
        flags.option("random|ask", "With ask, you type each round's factories from a real table."),
    ] = None,
    judge: Annotated[
        str | None, flags.option("SPEC", "Gives the hints and the review. By default, expert.")
    ] = None,
    speed: flags.Speed = flags.DEFAULT_SPEED,
    allow_code: flags.AllowCode = False,
    web: flags.Web = False,
    port: flags.Port = None,
    no_browser: flags.NoBrowser = False,
) -> None:
    """Play against agents or other people."""
    if resume and (players, wall, position) != (None, None, None):
        raise AzulError("A resumed game has its own --players, --wall and --position.")
    if game is not None and not resume:
        raise AzulError("--game says which game to --resume.")
    if move is not None and not resume:
        raise AzulError("--move says where to --resume a game.")
    asks = deals is not None and one_of("--deals", deals.lower(), ("random", "ask")) == "ask"
    flags.check_web(web, port, no_browser)

    from azul_env.cli.play.conversation import Conversation
    from azul_env.cli.play.saving import SaveFile, read_saved
    from azul_env.cli.play.seating import HUMAN, seat_again, seat_players
    from azul_env.cli.play.session import Session
    from azul_env.cli.viewer.live import LiveGame, chosen_seed, new_game
    from azul_env.replay.replay import scripted_start
    from azul_env.review.opinion import load_judge

    others, record = vs or [], None
    if resume:
        number = None if game is None else whole_number("--game", game, 1)
        saved = read_saved(resume, number, retrying=move is not None)
        if move is not None:
            whole_number("--move", move, 0, len(saved.replay.moves))
            if seat is None and saved.specs is None:
                seat = list(saved.replay.positions())[move].current_player
        elif deals is None:
            asks = saved.asks_deals
        table = seat_again(saved, seat, name, others, allow_code)
        seed = chosen_seed(saved.seed if seed is None else seed)
        start = scripted_start(saved.replay)
        if saved.specs and move is None and (save is None or save.resolve() == resume.resolve()):
            save, record = resume, saved.record  # any other replay stays as it is
    else:
        seed = chosen_seed(seed)
        seats = len(others) + 1 if players is None and len(others) > 1 else players
        start = new_game(seats, wall, seed, position)
        own = start.current_player if seat is None else seat
        table = seat_players(start.num_players, own, name, others or [HUMAN] * asks)

    names, specs = zip(*table, strict=True)
    live = LiveGame(start, names, specs, seed, allow_code=allow_code, asks_deals=asks)
    if resume:
        live.take_up(saved.replay, saved.deals)
        if move is not None:
            live.go_back(move)
    was_dealt = len(live.replay().rounds) <= len(saved.replay.rounds) if resume else position
    if asks and not was_dealt:
        live.await_deal()
    adviser = load_judge(judge, live.setting, allow_code=allow_code) if judge else None
    session = Session(live, SaveFile(save, record) if save else None, adviser)
    if web:
        from azul_env.cli.web.server import serve
        from azul_env.cli.web.site import Site

        site = Site(session.judge, session, allow_code=allow_code)
        serve(site, {"speed": speed}, port, open_browser=not no_browser)
    else:
        Conversation(session, speed).run()
