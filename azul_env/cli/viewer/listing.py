"""`azul replay --list`: one line for each game, printed as it is read."""

from azul_env.cli.viewer.output import current_ink, encodable
from azul_env.render.ink import STRONG
from azul_env.render.words import listed, seat_names
from azul_env.replay.reading import no_such_game, read_replays
from azul_env.replay.replay import Replay
from azul_env.support.atomic import StrPath


def print_games(path: StrPath) -> None:
    number = 0
    for number, replay in enumerate(read_replays(path), 1):
        if number == 1:
            print(
                current_ink().styled("  game  wall      rounds  moves  scores and result", STRONG)
            )
        sizes = f"{number:6}  {replay.wall:8}  {len(replay.rounds):6}  {len(replay.moves):5}"
        print(encodable(f"{sizes}  {_result(replay)}"))
    if not number:
        raise no_such_game(path, 0)


def _result(replay: Replay) -> str:
    names = seat_names(replay.players, len(replay.players))
    scores = ", ".join(f"{name} {score}" for name, score in zip(names, replay.scores, strict=True))
    if replay.forfeit is not None:
        return f"{scores}: {names[replay.forfeit]} forfeits"
    if not replay.winners:
        return f"{scores}: unfinished"
    winners = listed([names[seat] for seat in replay.winners])
    return f"{scores}: {winners} {'wins' if len(replay.winners) == 1 else 'share the win'}"
