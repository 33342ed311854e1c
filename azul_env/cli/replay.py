"""`azul replay`"""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from azul_env.cli.flags import (
    DEFAULT_SPEED,
    AllowCode,
    Speed,
    check_output,
    option,
    path_argument,
    path_option,
)
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.printing import printable

_ANALYSE = ("--analyse", "--analyze")
_STRONGEST = ""  # the spec of a bare --analyse


class Command(TyperCommand):
    """Lets `--analyse` stand without a spec, which typer alone cannot."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            f"{word}={_STRONGEST}" if word.lower() in _ANALYSE and following[:1] == "-" else word
            for word, following in zip(args, [*args[1:], "-"], strict=False)
        ]
        return super().parse_args(ctx, filled)


def command(
    file: Annotated[Path | None, path_argument("FILE", "A replay file, or a position.")] = None,
    game: Annotated[int | None, option("N", "Which game, from 1.")] = None,
    move: Annotated[int | None, option("N", "Begin after this many moves.")] = None,
    list_games: Annotated[
        bool, typer.Option("--list", help="Check and list every game in the file.")
    ] = False,
    analyse: Annotated[
        str | None,
        option(
            "[SPEC]",
            "Show this agent's best moves and mark mistakes. By default, the strongest's.",
            *_ANALYSE,
        ),
    ] = None,
    gif: Annotated[Path | None, path_option("FILE", "Write the game as a GIF.")] = None,
    png: Annotated[Path | None, path_option("FILE", "Write the end, or --move, as a PNG.")] = None,
    speed: Speed = DEFAULT_SPEED,
    allow_code: AllowCode = False,
) -> None:
    """Step through recorded games, analyse them, or export pictures."""
    if file is None:  # in `--analyse games.jsonl`, the word is the file and not a judge
        if not analyse:
            raise AzulError("Missing argument FILE, as in: azul replay games.jsonl")
        file, analyse = Path(os.path.expanduser(analyse)), _STRONGEST  # noqa: PTH111
    images = {kind: path for kind, path in (("gif", gif), ("png", png)) if path is not None}
    if list_games and (images or (game, move, analyse) != (None, None, None)):
        raise AzulError("--list goes with no other option.")
    if images and analyse is not None:
        raise AzulError("Pictures do not show an analysis. Use --analyse on its own.")
    for kind, path in images.items():
        if [each.resolve() for each in (file, *images.values())].count(path.resolve()) > 1:
            raise AzulError(f"{path} is given twice. A picture needs a file of its own.")
        check_output(path, kind)

    from azul_env.cli.viewer.browsing import FileBrowser, print_games
    from azul_env.cli.viewer.terminal import is_interactive
    from azul_env.cli.viewer.viewer import Viewer

    if list_games:
        print_games(file)
        return
    browser = FileBrowser(file, analyse or None, analyse is not None, allow_code)
    if browser.analysing and sys.stderr.isatty():
        print("Analysing...", file=sys.stderr)
    shown = browser.open(1 if game is None else whole_number("--game", game, 1))
    assert shown.replay is not None
    first = shown.index_of_move(whole_number("--move", move or 0, 0, len(shown.replay.moves)))
    if browser.file.damage:
        print("Warning:", browser.file.damage, file=sys.stderr)
    if images:
        from azul_env.render.export import write_gif, write_png
        from azul_env.render.narrator import scenes_of

        scenes = scenes_of(shown.replay)
        if gif:
            write_gif(gif, scenes[first:], speed)
        if png:
            write_png(png, scenes[-1 if move is None else first])
        print("Wrote", " and ".join(map(printable, images.values())), file=sys.stderr)
    elif is_interactive():
        Viewer(shown, speed, browser).run(first)
    else:
        shown.print(first)
        if game is None and browser.file.total != 1:
            print(f"That was {browser.place}. See --list and --game.", file=sys.stderr)
