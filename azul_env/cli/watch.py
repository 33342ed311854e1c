"""`azul watch`"""

import itertools
import sys
from typing import Annotated

import typer

from azul_env.cli.flags import DEFAULT_SPEED, AllowCode, Position, Save, Seed, Speed, Wall
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable


def command(
    specs: Annotated[
        list[str], typer.Argument(metavar="SPEC SPEC ...", help="2 to 4 agents, in seat order.")
    ],
    wall: Wall = None,
    seed: Seed = None,
    position: Position = None,
    save: Save = None,
    speed: Speed = DEFAULT_SPEED,
    allow_code: AllowCode = False,
) -> None:
    """Watch agents play a game, live."""
    if not 2 <= len(specs) <= 4:
        raise AzulError(f"Give 2 to 4 agents, not {len(specs)}, as in: azul watch greedy random")

    from azul_env.agents.protocol import AgentError
    from azul_env.cli.viewer.browsing import GameScenes
    from azul_env.cli.viewer.live import LiveGame, chosen_seed, new_game
    from azul_env.cli.viewer.terminal import is_interactive
    from azul_env.cli.viewer.viewer import Viewer
    from azul_env.replay.writing import ReplayLog
    from azul_env.support.signals import ending_with

    log, seed = ReplayLog(save) if save else None, chosen_seed(seed)
    start = new_game(len(specs), wall, seed, position)
    live = LiveGame(start, specs, specs, seed, allow_code=allow_code)
    shown = GameScenes(itertools.chain([live.scene], live.agents_scenes()))
    forfeit = None

    def keep() -> None:
        if log:
            log.add(live.replay(forfeit=forfeit))
            state = "game" if live.game.is_over else "unfinished game"
            print(f"Added the {state} to {printable(save)}", file=sys.stderr)

    with ending_with(keep):
        try:
            if is_interactive():
                Viewer(shown, speed).run()
            else:
                shown.print()
        except AgentError:
            forfeit = live.game.current_player
            raise
