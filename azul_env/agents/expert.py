"""`expert`: a search on a learned value, in any setting."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, Rows, Streams
from azul_env.agents.search import ExpertBot, Searcher, first_alike_action, workspace
from azul_env.compiled.vectors import LANES, aligned_zeros
from azul_env.encoding.facts import NOTHING, NUM_FACTS
from azul_env.networks.checkpoint import Checkpoint, read_shipped
from azul_env.networks.layers import OUTPUTS
from azul_env.networks.value import CHANCES, NETWORK, TABLE_GRAIN, VALUE_ARCHITECTURE
from azul_env.rules.game import Game, states_of
from azul_env.rules.move import Move
from azul_env.rules.setting import Setting
from azul_env.rules.state import States, is_over, setting_of
from azul_env.search.pruned_alpha_beta import PRUNED_SEARCH, think
from azul_env.search.transposition import NO_MOVE
from azul_env.search.tree_search import TREE_SEARCH, grow
from azul_env.search.values import in_points

EXPERT_ARCHITECTURES = (VALUE_ARCHITECTURE, "value")

# An expert keeps a lead more surely than the quick players whose games the network learnt from.
_SHARPNESS = {2: 1.35, 3: 1.1, 4: 1.1}  # the power of the network's odds, by the number of players


class Assessment(NamedTuple):
    points: float  # for the mover
    chances: tuple[float, ...]  # of winning, for each seat
    line: tuple[Move, ...]  # the play that is expected after the move, within the round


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
            pack_network(checkpoint)  # refuses damaged weights now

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
        """Search some legal moves alike, by default all: to one depth, or with equal shares."""
        states = self._playable(game)
        actions = {
            move: first_alike_action(states, game.to_action(move))
            for move in (game.legal_moves() if moves is None else moves)
        }
        findings = self.search(states, list(actions.values()))
        assessments = {}
        for finding, points in zip(findings, in_points(findings["value"].tolist()), strict=True):
            action, *rest = finding["line"].tolist()
            line = tuple(map(game.to_move, rest[: rest.index(NO_MOVE)]))
            assessments[action] = Assessment(points, _chances(finding, game.num_players), line)
        return {move: assessments[action] for move, action in actions.items()}

    def search(self, states: States, wanted: Iterable[int] = ()) -> NDArray[np.void]:
        """Findings in an array of one state: for each wanted action, or else for the best.

        They last until this thread's next search.
        """
        setting = setting_of(states[0])
        searches = workspace(PRUNED_SEARCH if setting.num_players == 2 else TREE_SEARCH)
        searches["wanted"] = False
        searches["wanted"][0, list(wanted)] = True
        network = pack_network(self._weights(setting))
        if setting.num_players == 2:
            self._run(think, searches, network, states)
        else:
            self._run(grow, searches, pack_network(read_shipped("ppo", setting)), network, states)
        return searches["findings"][0, : searches["count"][0]]

    def _weights(self, setting: Setting) -> Checkpoint:
        return self._checkpoint or read_shipped("expert", setting)


def expert_for(
    checkpoint: Checkpoint, seed: int | None = None, **budget: float
) -> Expert | ExpertBot:
    kind = Expert if checkpoint.architecture["name"] == VALUE_ARCHITECTURE else ExpertBot
    return kind(seed, checkpoint=checkpoint, **budget)


def _chances(finding: np.void, players: int) -> tuple[float, ...]:
    chances = finding["forecast"][CHANCES : CHANCES + players].astype(float)
    chances **= _SHARPNESS[players]
    return tuple((chances / chances.sum()).tolist())


@functools.lru_cache(16)
def pack_network(checkpoint: Checkpoint) -> NDArray[np.void]:
    """A value network, or a shipped `ppo`, as the searches read it."""
    networks, players = aligned_zeros(1, dtype=NETWORK), checkpoint.setting.num_players
    network, tensor = networks[0], checkpoint.tensor
    is_value = checkpoint.architecture["name"] == VALUE_ARCHITECTURE
    network["depth"] = depth = 2 if is_value else checkpoint.architecture["depth"]
    table = (tensor("facts", NUM_FACTS, LANES) / TABLE_GRAIN).round() * TABLE_GRAIN
    network["facts"][:, 0], network["facts"][NOTHING] = table, 0
    network["boards"][:players, :, 0] = tensor("boards", players, LANES, LANES)
    network["margins"][:players, 0] = tensor("margins", players, LANES)
    network["deeper"][: depth - 1, :, 0] = tensor("deeper", depth - 1, LANES, LANES)
    network["biases"][:depth, 0] = tensor("biases", depth, LANES)
    if is_value:
        heads = network["output"].reshape(LANES, 2, OUTPUTS // 2)
        heads[..., :players] = tensor("output", LANES, 2 * players).reshape(LANES, 2, players)
    else:
        network["output"][:, 0] = tensor("output", LANES, 1 + players)[:, 0]
        network["gain"] = tensor("gain", 1).item()
    return networks
