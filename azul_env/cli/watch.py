"""`azul watch`"""

import itertools
import sys
from typing import Annotated

from azul_env.cli import flags
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable


def command(
    specs: Annotated[list[str], flags.argument("SPEC SPEC ...", "2 to 4 agents, in seat order.")],
    wall: flags.Wall = None,
    seed: flags.Seed = None,
    position: flags.Position = None,
    save: flags.Save = None,
    speed: flags.Speed = flags.DEFAULT_SPEED,
    allow_code: flags.AllowCode = False,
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
