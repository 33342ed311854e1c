"""What `BoardNetwork` reads: look-ups and counts of the observation, in torch and without weights.

A square is a row and a column of a wall. A cell is a line and a colour, and stands for the square
that the line's tile would go to. Boards count from the mover's.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from azul_env.encoding.observation import TILE_UNIT, observation_sections, observation_size
from azul_env.rules.setting import (
    CENTRE,
    COLOURS,
    COLUMNS,
    DESTINATIONS,
    DRAFTS_PER_SOURCE,
    FLOOR,
    LINES,
    Setting,
)
from azul_env.support.errors import AzulError

Observations = Tensor | Mapping[str, Tensor]  # flat, or by section

CELL_FEATURES, COLOUR_FEATURES, BOARD_FEATURES = 28, 11, 9
TABLE_FEATURES, DRAFT_FEATURES, COLUMN_FEATURES = 11, 21, 14


class Inputs(NamedTuple):
    cells: Tensor  # (games, players, lines, colours, features)
    colours: Tensor  # (games, colours, features)
    boards: Tensor  # (games, players, features)
    table: Tensor  # (games, features)
    sources: Tensor  # (games, sources, colours): their tiles
    drafts: Tensor  # (legal drafts, features)
    actions: Tensor  # (legal drafts,): each one's place in a flattened (games, drafts)
    targets: Tensor  # (legal drafts,): and in a flattened (games, lines and floor, colours)
    dropped: Tensor  # (legal drafts,): the tiles that its line has no room for
    columns: Tensor | None  # (games, columns, features), on the grey wall


class BoardInputs(nn.Module):
    """A module only so that its constants follow the network's device and precision."""

    sizes: Tensor  # (lines, 1)
    counts: Tensor  # (lines + 2,): from 0 on
    bits: Tensor  # (5,): to read a row or a column of the wall as a binary number
    patterns: Tensor  # (32, 5, features): by that number, and a place in the row or column
    fixed_squares: Tensor  # (lines * colours,): each cell's square on the coloured wall
    is_mover: Tensor  # (players,)

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self._setting, self._sections = setting, observation_sections(*setting)
        self._size = observation_size(setting)
        line, colour = torch.arange(LINES)[:, None], torch.arange(COLOURS)
        constants = {
            "sizes": line + 1.0,
            "counts": torch.arange(LINES + 2.0),
            "bits": 2.0 ** torch.arange(COLUMNS),
            "patterns": torch.tensor([[_seen(each, at) for at in range(5)] for each in range(32)]),
            "fixed_squares": (line * COLUMNS + (line + colour) % COLUMNS).flatten(),
            "is_mover": torch.eye(setting.num_players)[0],
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

    def forward(self, observations: Observations, masks: Tensor) -> Inputs:
        seen = self._by_section(observations)
        if masks.shape != (shape := (seen["round"].shape[0], self._setting.num_actions)):
            raise AzulError(f"The masks have the shape {tuple(masks.shape)}, not {shape}.")
        sources = TILE_UNIT * torch.cat([seen["centre"][:, None], seen["factories"]], 1)
        supply, largest, groups = sources.sum(1), sources.amax(1), sources.clamp(max=1).sum(1)
        stage = 2 * seen["round"].clamp(max=1) - 0.75

        lines, sizes = TILE_UNIT * seen["lines"], self.sizes
        squares, is_tiled, choices = self._squares_of_cells(seen)
        room = (sizes - lines) * (lines == lines.sum(3, keepdim=True)) * choices.clamp(max=1)
        is_open, of_colour = room > 0, is_tiled.sum(2, keepdim=True)
        points = (squares[0] + squares[1]) * is_open  # the tiles that its tile would join
        groups_of = (sources[..., None] >= self.counts).sum(1)  # at least so many tiles
        lacks = room.clamp(0, LINES).long().flatten(1, 2).transpose(1, 2)
        enough, too_many = (
            groups_of.gather(2, lacks + more).transpose(1, 2).view_as(room) for more in (0, 1)
        )
        cells = self._features(
            *squares, is_tiled, of_colour / 2 - 0.5, of_colour == 4, choices / 3, sizes / 2 - 1.5,
            lines / 2, room / 2, is_open, is_open & (lines > 0), points, points * lines / sizes,
            is_open & (supply[:, None, None] >= room), is_open & (enough > 0),
            is_open & (enough > 1), is_open & (enough > too_many),
            *(each[:, None, None] for each in (supply / 4, seen["bag"], stage)),
        )  # fmt: skip

        most_room = room.amax(2)
        fits = most_room[:, 0], most_room[:, 1:].mean(1)
        colours = self._features(
            supply / 4, supply > 0, groups / 2, largest / 3, seen["centre"], *fits,
            *((tiles - fit).relu() / 3 for tiles in (supply, sources[:, CENTRE]) for fit in fits),
        )  # fmt: skip

        scores, longest_row = seen["projected_score"], seen["projected_wall"].sum(3).amax(2)
        leads = (scores - scores.mean(1, keepdim=True)) * scores.shape[1] / (scores.shape[1] - 1)
        boards = self._features(
            self.is_mover, seen["marker"], seen["floor"], scores, seen["score"] < 0.1,
            2 * leads, (8 * leads).tanh(), longest_row == 4, longest_row == 5,
        )  # fmt: skip

        turns = groups.sum(1) * 2 / scores.shape[1]  # that are left, at a table of two
        table = self._features(
            stage[:, 0], turns / 8, *(groups.sum(1) == count for count in range(1, 6)),
            (supply > 0).sum(1) / 3, seen["factories"].sum(2).mean(1) * 2,
            longest_row.amax(1) == 5, (scores[:, 0] - scores[:, 1:].amax(1)) * 2,
        )  # fmt: skip

        is_legal = masks[:, : self._setting.num_drafts].flatten() != 0
        drafts = self._drafts(seen, sources, room, points[:, 0], is_legal.nonzero()[:, 0])
        columns = self._columns(seen) if self._setting.grey else None
        return Inputs(cells, colours, boards, table, sources, *drafts, columns)

    def _by_section(self, observations: Observations) -> dict[str, Tensor]:
        if isinstance(observations, Mapping):
            observations = torch.cat([observations[name].flatten(1) for name in self._sections], 1)
        if observations.ndim != 2 or observations.shape[1] != self._size:
            raise AzulError(
                f"This network is for {self._setting}, and takes observations of the shape "
                f"(games, {self._size}), not {tuple(observations.shape)}."
            )
        flat = observations.to(self.sizes.dtype)
        return {
            name: flat[:, at].unflatten(1, shape) for name, (at, shape) in self._sections.items()
        }

    def _squares(self, walls: Tensor) -> Tensor:
        """(..., rows, columns, features): what each square sees along its row and its column."""
        tiles = (walls > 0.5).to(walls.dtype)
        across = self.patterns[(tiles @ self.bits).long()]
        down = self.patterns[(self.bits @ tiles).long()].transpose(-2, -3)
        return torch.stack([across, down], -1).flatten(-2)

    def _squares_of_cells(self, seen: Mapping[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """For each cell: its square's features (along the first axis), 1 if the row has its colour,
        and the number of squares that its tile may go to.
        """
        walls = seen["projected_wall"]
        squares = self._squares(walls)
        if not self._setting.grey:
            is_tiled = walls.flatten(2)[:, :, self.fixed_squares].view_as(walls)
            squares = squares.flatten(2, 3)[:, :, self.fixed_squares].view_as(squares)
            return squares.movedim(-1, 0), is_tiled, 1 - is_tiled
        tiles = seen["wall_colours"].transpose(2, 3)  # (games, players, rows, colours, columns)
        is_tiled = tiles.sum(4)
        free = (1 - walls[:, :, :, None]) * (1 - tiles.sum(2, True)) * (1 - is_tiled[..., None])
        joins = squares[..., 0] + squares[..., 1]
        best = (6 * joins[:, :, :, None] + 30 * free).softmax(4)  # most likely, it joins most
        return (best @ squares).movedim(-1, 0), is_tiled, free.sum(4)

    def _drafts(
        self,
        seen: Mapping[str, Tensor],
        sources: Tensor,
        room: Tensor,
        points: Tensor,
        actions: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        game, action = actions // self._setting.num_drafts, actions % self._setting.num_drafts
        source, line = action // DRAFTS_PER_SOURCE, action % DESTINATIONS
        colour = action % DRAFTS_PER_SOURCE // DESTINATIONS
        targets = (game * DESTINATIONS + line) * COLOURS + colour
        space, joins = (pad(each, (0, 0, 0, 1)).flatten()[targets] for each in (room[:, 0], points))
        taken = sources.flatten()[actions // DESTINATIONS]
        theirs = room[:, 1]  # of the next player, whose started lines lack less than they hold
        need = (theirs * (seen["lines"][:, 1] > 0)).amax(1)
        of_colour = torch.stack([sources.sum(1), need, theirs.amax(1)]).flatten(1)
        supply, need, fit = of_colour[:, game * COLOURS + colour]
        left = supply - taken
        lack, spare = (space - taken).relu(), (taken - space).relu()
        fills, floor = (lack == 0) & (line != FLOOR), seen["floor"][:, 0][game]
        takes_marker = (source == CENTRE) & (seen["marker"].sum(1) == 0)[game]
        drafts = self._features(
            taken / 2, (taken - spare) / 2, line == FLOOR, fills, fills * joins,
            lack / 2, lack == 1, spare / 2, spare > 0, spare * floor, (spare > 2) * (spare - 2) / 2,
            source == CENTRE, takes_marker, left / 4, left == 0,
            (lack > 0) & (left >= lack), (lack > 0) & (left > lack + 1), (lack > left) * lack / 2,
            (left < need) & (need <= supply), (left - fit).relu() / 3, (supply - fit).relu() / 3,
        )  # fmt: skip
        return drafts, actions, targets, spare

    def _columns(self, seen: Mapping[str, Tensor]) -> Tensor:
        """For the line whose column the mover must choose."""
        line, wall = seen["placing"][:, :, None], seen["wall"][:, 0]
        squares = (self._squares(wall) * line[..., None]).sum(1)
        held = seen["lines"][:, 0] * TILE_UNIT / self.sizes  # how full each line is, by colour
        colour = (held * line).sum(1, keepdim=True)
        is_barred = seen["wall_colours"][:, 0].sum(2)  # (games, colours, columns)
        wanted = (held * (1 - line)) @ (1 - is_barred) * (1 - wall)  # by the other lines
        of_colour = (held * (1 - line) * colour).sum(2, keepdim=True)
        beside = pad(line, (0, 0, 1, 0))[:, :-1] + pad(line, (0, 0, 0, 1))[:, 1:]
        more = wanted.sum(1), (wanted * of_colour).sum(1), (wanted * beside).sum(1)
        return self._features(*squares.unbind(2), *more, (line * self.sizes).sum(1) / 2 - 1.5)

    def _features(self, *each: Tensor) -> Tensor:
        """Side by side along a new last axis. Stacking along the first is much faster."""
        floats = (one.to(self.sizes.dtype) for one in each)
        return torch.stack(torch.broadcast_tensors(*floats)).movedim(0, -1)


def _seen(pattern: int, place: int) -> list[float]:
    """What a place sees of the other tiles in a row or a column, whose bits are `pattern`."""
    tiles = [at for at in range(5) if pattern >> at & 1 and at != place]
    joined = [at for at in tiles if {*range(min(at, place) + 1, max(at, place))} <= {*tiles}]
    return [
        (len(joined) + bool(joined)) / 3,
        len(tiles) / 2 - 0.5,
        float(len(tiles) == 3),
        float(len(tiles) == 4),
        abs(place - 2) - 1,
    ]
