"""The `board` network, which needs only the observation and the mask.

A stock MLP must learn each colour, line and factory apart. Here one small layer reads every cell
of every board, and one head scores every legal move, so what is learnt about one holds for all.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from azul_env.rules.setting import DESTINATIONS, Setting
from azul_env.support.errors import one_of, whole_number
from azul_training.networks import board_inputs as sizes
from azul_training.networks.board_inputs import BoardInputs, Inputs, Observations

ILLEGAL = -1e4  # the logit of an illegal action. Half precision holds it
_LOGIT_SCALE = 5


class BoardNetwork(nn.Module):
    """From observations, (games, size), and masks, (games, actions), to logits and values.

    The logits are (games, actions). The values are the mover's, (games,). With `critic="moves"`
    they are each seat's after each action, (games, actions, players), from the mover's on.
    The weights fit any number of players.
    """

    def __init__(
        self,
        num_players: int = 2,
        wall: str = "coloured",
        width: int = 32,
        critic: str = "position",
    ) -> None:
        super().__init__()
        setting, width = Setting.checked(num_players, wall), whole_number("width", width, 1)
        self._values_moves = one_of("critic", critic, ("position", "moves")) == "moves"
        self._num_drafts, self.inputs = setting.num_drafts, BoardInputs(setting)

        self.cell = _layer(sizes.CELL_FEATURES, width)
        self.colour = _layer(2 * width + sizes.COLOUR_FEATURES, 2 * width)
        self.board = _layer(width + sizes.BOARD_FEATURES, width)
        self.table = _layer(4 * width + sizes.TABLE_FEATURES, 4 * width)
        self.value = nn.Sequential(_layer(5 * width, width), nn.ReLU(), _layer(width, 1, 0.5))

        self.from_cell, self.from_line = _layer(width, width), _layer(width, width)
        self.from_colour, self.from_table = _layer(2 * width, width), _layer(4 * width, width, 0.5)
        self.from_rest = _layer(2 * width, 2 * width, 0.5)
        self.draft = _layer(sizes.DRAFT_FEATURES, width)
        self.column = _layer(sizes.COLUMN_FEATURES, width) if setting.grey else None
        self.head = nn.Sequential(
            nn.ReLU(), _layer(width, width), nn.ReLU(), _layer(width, 1 + self._values_moves, 0.2)
        )

    def forward(self, observations: Observations, masks: Tensor) -> tuple[Tensor, Tensor]:
        inputs: Inputs = self.inputs(observations, masks)

        # Cells are pooled into colours and boards, and those into the table.
        cells = self.cell(inputs.cells.flatten(0, 3)).relu().unflatten(0, inputs.cells.shape[:4])
        by_colour = cells.sum(2) / 3
        colours = self.colour(torch.cat([*_mine_and_theirs(by_colour), inputs.colours], 2)).relu()
        boards = self.board(torch.cat([by_colour.mean(2), inputs.boards], 2)).relu()
        pooled = colours.sum(1) / 3, *_mine_and_theirs(boards), inputs.table
        table = self.table(torch.cat(pooled, 1)).relu()

        outputs = self._score_moves(inputs, cells[:, 0], colours, self.from_table(table))
        tables = table[:, None].expand(-1, boards.shape[1], -1)
        values, logits = self.value(torch.cat([boards, tables], 2))[..., 0], outputs[..., 0]
        if self._values_moves:  # the policy leans to what the critic likes, which it learns sooner
            advantages = outputs[..., 1]
            logits = logits + advantages.detach()
            values = values[:, None] + 2 * advantages[..., None] * self.inputs.is_mover
            values = values - values.mean(2, keepdim=True)  # rewards sum to 0
        else:
            values = values[:, 0]
        return (_LOGIT_SCALE * logits).masked_fill(masks == 0, ILLEGAL), values

    def _score_moves(self, inputs: Inputs, cells: Tensor, colours: Tensor, table: Tensor) -> Tensor:
        """(games, actions, outputs). A draft reads its cell, line and colour, and the table."""
        on_lines = self.from_cell(cells) + self.from_line(cells.sum(2, keepdim=True) / 3)
        context = self.from_colour(colours) + table[:, None]
        targets = pad(on_lines, (0, 0, 0, 0, 0, 1)) + context[:, None]  # the floor has no cells
        hidden = self.draft(inputs.drafts) + targets.flatten(0, 2).index_select(0, inputs.targets)
        groups = inputs.actions // DESTINATIONS  # places in a flattened (games, sources, colours)
        legal = self.head(
            hidden + self._rest(inputs, colours).flatten(0, 2).index_select(0, groups)
        )
        if not self._values_moves:
            # A score cannot fall below 0, so a beginner who floods the floor is never charged for
            # it, and may stay there for long. This lean gets it started, and the head can undo it.
            legal = legal - inputs.dropped[:, None] / _LOGIT_SCALE
        outputs = legal.new_zeros(table.shape[0] * self._num_drafts, legal.shape[1])
        outputs = outputs.index_copy(0, inputs.actions, legal).unflatten(0, (-1, self._num_drafts))
        if self.column is None:
            return outputs
        return torch.cat([outputs, self.head(self.column(inputs.columns) + table[:, None])], 1)

    def _rest(self, inputs: Inputs, colours: Tensor) -> Tensor:
        """(games, sources, colours, width): what taking a group would push into the centre."""
        tiles = pad(inputs.sources[:, 1:], (0, 0, 1, 0))[..., None]  # the centre's own stay there
        for_any, for_each = self.from_rest(colours)[:, None].chunk(2, 3)
        groups = tiles.clamp(max=1) * for_any + tiles / 2 * for_each
        return groups.sum(2, keepdim=True) - groups


def _mine_and_theirs(by_player: Tensor) -> tuple[Tensor, Tensor]:
    return by_player[:, 0], by_player[:, 1:].mean(1)


def _layer(inputs: int, outputs: int, gain: float = 1.7) -> nn.Linear:
    linear = nn.Linear(inputs, outputs)
    linear.weight.data *= gain
    return linear
