"""`azul replay`"""

import json
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from azul_env.cli.flags import (
    DEFAULT_SPEED,
    AllowCode,
    NoBrowser,
    Port,
    Speed,
    Web,
    check_output,
    check_web,
    option,
    path_argument,
    path_option,
)
from azul_env.support.atomic import write_atomically
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.printing import printable

if TYPE_CHECKING:
    from azul_env.cli.viewer.browsing import GameScenes

_ANALYSE = ("--analyse", "--analyze")
_STRONGEST = ""  # the spec of a bare --analyse
_DASHED_POSITION = re.compile(r"-[/\s|]")  # its first factory is empty


class Command(TyperCommand):
    """Lets a position begin with a dash, and `--analyse` stand without a spec."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # With a space before it, a position is still the same, and no longer looks like an option.
        args = [f" {word}" if _DASHED_POSITION.match(word) else word for word in args]
        filled = [
            f"{word}={_STRONGEST}" if word.lower() in _ANALYSE and following[:1] == "-" else word
            for word, following in zip(args, [*args[1:], "-"], strict=False)
        ]
        return super().parse_args(ctx, filled)


def command(
    file: Annotated[
        str | None, path_argument("FILE", "A replay file, or a position as a file or as text.")
    ] = None,
    game: Annotated[int | None, option("N", "Which game, from 1.")] = None,
    move: Annotated[int | None, option("N", "Begin after this many moves.")] = None,
    list_games: Annotated[
        bool, typer.Option("--list", help="Check and list every game in the file.")
    ] = False,
    analyse: Annotated[
        str | None,
        option(
            "[SPEC]",
            "Show this agent's best moves and mark mistakes. By default, expert's.",
            *_ANALYSE,
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the analysis as JSON.")] = False,
    html: Annotated[Path | None, path_option("FILE", "Write a page that plays the game.")] = None,
    gif: Annotated[Path | None, path_option("FILE", "Write the game as a GIF.")] = None,
    png: Annotated[Path | None, path_option("FILE", "Write the end, or --move, as a PNG.")] = None,
    speed: Speed = DEFAULT_SPEED,
    allow_code: AllowCode = False,
    seat: Annotated[int | None, option("N", "Keep to the mistakes of this seat, from 0.")] = None,
    web: Web = False,
    port: Port = None,
    no_browser: NoBrowser = False,
) -> None:
    """Step through recorded games, analyse them, or export pictures and pages."""
    if file is None:  # in `--analyse games.jsonl`, the word is the file and not a judge
        if not analyse:
            raise AzulError("Missing argument FILE, as in: azul replay games.jsonl")
        file, analyse = os.path.expanduser(analyse), _STRONGEST  # noqa: PTH111
    analysing = as_json or web or analyse is not None
    outputs = {kind: path for kind, path in (("html", html), ("gif", gif), ("png", png)) if path}
    if list_games and (outputs or analysing or (game, move, seat) != (None, None, None)):
        raise AzulError("--list goes with no other option.")
    if web and (outputs or as_json):
        raise AzulError("--web writes no file and no JSON. Ask for those in another command.")
    if seat is not None and not analysing:
        raise AzulError("--seat says whose mistakes to show. Add --analyse.")
    check_web(web, port, no_browser)
    if (gif or png) and analysing:
        raise AzulError("Pictures do not show an analysis. Use --analyse alone, or with --html.")
    places = [os.path.realpath(file), *map(os.path.realpath, outputs.values())]
    for kind, path in outputs.items():
        if places.count(os.path.realpath(path)) > 1:
            raise AzulError(f"{path} is given twice. Each output needs a file of its own.")
        check_output(path, kind)

    from azul_env.cli.viewer.browsing import FileBrowser, print_games
    from azul_env.cli.viewer.terminal import is_interactive
    from azul_env.cli.viewer.viewer import Viewer
    from azul_env.support.progress import Progress

    if list_games:
        print_games(file)
        return
    browser = FileBrowser(file, analyse or None, analysing, allow_code)
    number = 1 if game is None else whole_number("--game", game, 1)
    replay = browser.file.get(number)
    whole_number("--move", move or 0, 0, len(replay.moves))
    whole_number("--seat", seat or 0, 0, len(replay.players) - 1)
    if browser.file.damage:
        print("Warning:", browser.file.damage, file=sys.stderr)
    if web:
        from azul_env.cli.web.server import serve
        from azul_env.cli.web.site import Site

        site = Site(browser.judge_for(replay), None, allow_code=allow_code)
        opening = {"study": site.add_study(replay), "move": move, "seat": seat, "speed": speed}
        serve(site, opening, port, open_browser=not no_browser)
        return
    with Progress(len(replay.moves), 0, analysing, counting=True) as bar:
        shown = browser.open(number, lambda done, _: bar.advance_to(done, "moves analysed"))
    first = shown.index_of_move(move or 0)
    if outputs:
        _export(shown, outputs, None if move is None else first, speed, seat)
    if as_json and shown.review:
        report = shown.review.to_dict()
        report["moves"] = [each for each in report["moves"] if seat in (None, each["player"])]
        print(json.dumps(report))
    if outputs or as_json:
        return
    if is_interactive():
        Viewer(shown, speed, browser, seat).run(first)
    else:
        shown.print(first, seat)
        if game is None and browser.file.total != 1:
            print(f"That was {browser.place}. See --list and --game.", file=sys.stderr)


def _export(
    shown: "GameScenes", outputs: dict[str, Path], first: int | None, speed: float, seat: int | None
) -> None:
    from azul_env.render.export import write_gif, write_png
    from azul_env.render.narrator import scenes_of
    from azul_env.render.page import player_page
    from azul_env.review.analysis import reviewed_scenes

    assert shown.replay is not None
    # Made anew, since the names in `shown` are limited to what the terminal can print.
    scenes = reviewed_scenes(shown.review) if shown.review else scenes_of(shown.replay)
    if "gif" in outputs:
        write_gif(outputs["gif"], scenes[first:], speed)
    if "png" in outputs:
        write_png(outputs["png"], scenes[-1 if first is None else first])
    if "html" in outputs:
        page = player_page(scenes, first=first or 0, speed=speed, seat=seat)
        write_atomically(outputs["html"], page)
    print("Wrote", " and ".join(map(printable, outputs.values())), file=sys.stderr)
