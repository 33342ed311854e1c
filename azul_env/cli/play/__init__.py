"""`azul play`"""

from pathlib import Path
from typing import Annotated

import typer

from azul_env.cli import flags
from azul_env.support.errors import AzulError, whole_number


def command(
    vs: Annotated[
        list[str] | None,
        flags.option(
            "SPEC",
            "An opponent: an agent, human or human:NAME. Repeat it for more. "
            "The default is heuristic.",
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
    judge: Annotated[
        str | None, flags.option("SPEC", "Gives the hints. By default, the strongest.")
    ] = None,
    speed: flags.Speed = flags.DEFAULT_SPEED,
    allow_code: flags.AllowCode = False,
) -> None:
    """Play against agents or other people."""
    if resume and (players, wall, position) != (None, None, None):
        raise AzulError("A resumed game has its own --players, --wall and --position.")
    if game is not None and not resume:
        raise AzulError("--game says which game to --resume.")

    from azul_env.cli.play.saving import SaveFile, read_saved
    from azul_env.cli.play.seating import seat_again, seat_players
    from azul_env.cli.play.session import Session
    from azul_env.cli.viewer.live import LiveGame, chosen_seed, new_game
    from azul_env.replay.replay import scripted_start
    from azul_env.review.opinion import load_judge

    others, record = vs or [], None
    if resume:
        saved = read_saved(resume, None if game is None else whole_number("--game", game, 1))
        table = seat_again(saved, seat, name, others, allow_code)
        seed = chosen_seed(saved.seed if seed is None else seed)
        start = scripted_start(saved.replay)
        if saved.specs and (save is None or save.resolve() == resume.resolve()):
            save, record = resume, saved.record  # any other replay stays as it is
    else:
        seed = chosen_seed(seed)
        seats = len(others) + 1 if players is None and len(others) > 1 else players
        start = new_game(seats, wall, seed, position)
        own = start.current_player if seat is None else seat
        table = seat_players(start.num_players, own, name, others)

    names, specs = zip(*table, strict=True)
    live = LiveGame(start, names, specs, seed, allow_code=allow_code)
    if resume:
        live.take_up(saved.replay, saved.deals)
    adviser = load_judge(judge, live.setting, allow_code=allow_code) if judge else None
    Session(live, SaveFile(save, record) if save else None, adviser, speed).run()
