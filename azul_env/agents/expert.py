"""`expert`: a search on a learned value, in any setting."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, Rows, Streams
from azul_env.agents.search import Searcher, first_alike_action, workspace
from azul_env.legacy.value.agent import LeadExpert
from azul_env.networks.checkpoint import Checkpoint, read_shipped
from azul_env.networks.packing import VALUE_ARCHITECTURE
from azul_env.networks.value import CHANCES, pack_for_search
from azul_env.rules.game import Game, states_of
from azul_env.rules.move import Move
from azul_env.rules.setting import DRAFTS_PER_SOURCE, Setting
from azul_env.rules.state import States, is_over, setting_of
from azul_env.search.pruned_alpha_beta import PRUNED_SEARCH, search_pruned
from azul_env.search.transposition import NO_MOVE
from azul_env.search.tree_search import TREE_SEARCH, grow
from azul_env.search.values import in_points

# An expert keeps a lead more surely than the quick players whose games the network learnt from.
_SHARPNESS = {2: 1.35, 3: 1.1, 4: 1.1}  # the power of the network's odds, by the number of players


class Assessment(NamedTuple):
    points: float  # for the mover
    chances: tuple[float, ...]  # of winning, for each seat
    line: tuple[Move, ...]  # the play that is expected after the move, within the round
    lead: float = 0  # the mover's expected final score, less the mean of the others'


class Expert(Searcher):
    name = "expert"
    _default_nodes = 160_000

    def __init__(
        self,
        seed: int | None = None,
        *,
        checkpoint: Checkpoint | None = None,
        nodes: float | None = None,
        ms: float | None = None,
    ) -> None:
        super().__init__(seed, nodes=nodes, ms=ms)
        self._checkpoint = checkpoint
        if checkpoint:
            pack_for_search(checkpoint)  # refuses damaged weights now

    def check(self, setting: Setting) -> None:
        if self._checkpoint:
            self._checkpoint.check(setting, self.name)

    def weights_hash(self, setting: Setting) -> str:
        return self._weights(setting).weights_hash

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        for row in rows.tolist():
            actions[row] = self.search(states[row : row + 1])["line"][0, 0]

    def analyse(self, game: Game) -> dict[Move, float]:
        return {move: each.points for move, each in self.assess(game).items()}

    def win_chances(self, game: Game) -> tuple[float, ...]:
        """Each seat's expected share of the win, between experts. A proved result is exact."""
        if is_over(states_of(game)[0]):
            return tuple(
                (seat in game.winners) / len(game.winners) for seat in range(game.num_players)
            )
        return _chances(self.search(self._playable(game))[0], game.num_players)

    def assess(self, game: Game, moves: Iterable[Move] | None = None) -> dict[Move, Assessment]:
        """Search some legal moves alike, by default all: to one depth, or with equal budgets."""
        states = self._playable(game)
        actions = {
            move: first_alike_action(states, game.to_action(move))
            for move in (game.legal_moves() if moves is None else moves)
        }
        findings = self.search(states, list(actions.values()))
        points = in_points(findings["value"].tolist())
        places = {action: place for place, action in enumerate(findings["line"][:, 0].tolist())}
        assessments = {}
        for move, action in actions.items():
            finding = findings[places[action]]
            line = _line_after(game.to_action(move), finding["line"].tolist())
            assessments[move] = Assessment(
                points[places[action]],
                _chances(finding, game.num_players),
                tuple(map(game.to_move, line)),
                float(finding["forecast"][game.current_player]),
            )
        return assessments

    def search(self, states: States, wanted: Iterable[int] = ()) -> NDArray[np.void]:
        """Findings in an array of one state: for each wanted action, or else for the best.

        They last until this thread's next search.
        """
        setting = setting_of(states[0])
        searches = workspace(PRUNED_SEARCH if setting.num_players == 2 else TREE_SEARCH)
        searches["wanted"] = False
        searches["wanted"][0, list(wanted)] = True
        network = pack_for_search(self._weights(setting))
        if setting.num_players == 2:
            self._run(search_pruned, searches, network, states)
        else:
            prior = pack_for_search(read_shipped("ppo", setting))
            self._run(grow, searches, prior, network, states)
        return searches["findings"][0, : searches["count"][0]]

    def _weights(self, setting: Setting) -> Checkpoint:
        return self._checkpoint or read_shipped("expert", setting)


# The agent for each architecture of value network.
EXPERTS: dict[str, Callable[..., Searcher]] = {VALUE_ARCHITECTURE: Expert, "value": LeadExpert}


def expert_for(checkpoint: Checkpoint, seed: int | None = None, **budget: float) -> Searcher:
    return EXPERTS[checkpoint.architecture["name"]](seed, checkpoint=checkpoint, **budget)


def _line_after(action: int, line: list[int]) -> list[int]:
    """The rest of a line. If it began at an identical factory, the two factories change places."""
    searched, *rest = line[: line.index(NO_MOVE)]
    shift = action - searched
    shifts = {searched // DRAFTS_PER_SOURCE: shift, action // DRAFTS_PER_SOURCE: -shift}
    return [each + shifts.get(each // DRAFTS_PER_SOURCE, 0) for each in rest]


def _chances(finding: np.void, players: int) -> tuple[float, ...]:
    chances = finding["forecast"][CHANCES : CHANCES + players].astype(float)
    chances **= _SHARPNESS[players]
    return tuple((chances / chances.sum()).tolist())
