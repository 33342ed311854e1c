"""The order of the factories does not matter, so one position gives many to learn from."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from azul_env.encoding.observation import observation_sections, observation_size
from azul_env.rules.setting import DRAFTS_PER_SOURCE, SETTINGS
from azul_env.support.errors import AzulError, quote


def permute_factories(
    order: ArrayLike, observations: ArrayLike, masks: ArrayLike, actions: ArrayLike | None = None
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
    """New observations, masks and actions, in which factory `i` is the old factory `order[i]`.

    `order` counts from 0, and is one permutation or has one for each row. In place of the masks,
    anything with a number for each action will do, such as a search's visits.
    """
    seen, legal, order = np.array(observations), np.array(masks), np.asarray(order)
    rows = seen.shape[:-1]
    for setting in SETTINGS:
        shapes = (*rows, observation_size(setting)), (*rows, setting.num_actions)
        if (seen.shape, legal.shape) == shapes:
            break
    else:
        raise AzulError(f"No setting has observations {seen.shape} and masks {legal.shape}.")
    count = setting.factories
    fits = order.shape in ((count,), (*rows, count)) and order.dtype.kind in "iu"
    if not fits or (np.sort(order) != np.arange(count)).any():
        raise AzulError(
            f"order must have each of 0 to {count - 1} once, for all rows or for each, "
            f"not {quote(order.tolist())}."
        )
    order = np.broadcast_to(order, (*rows, count))

    tiles = seen[..., observation_sections(*setting)["factories"].slice]
    drafts = legal[..., DRAFTS_PER_SOURCE : setting.num_drafts]  # the centre's come first
    for part in (tiles, drafts):
        by_factory = part.reshape(*rows, count, part.shape[-1] // count)
        part[...] = np.take_along_axis(by_factory, order[..., None], -2).reshape(part.shape)
    return seen, legal, None if actions is None else _renumbered(np.asarray(actions), order)


def _renumbered(actions: NDArray[Any], order: NDArray[Any]) -> NDArray[np.int64]:
    if actions.shape != order.shape[:-1] or actions.dtype.kind not in "iu":
        raise AzulError(f"The actions must be whole numbers of the shape {order.shape[:-1]}.")
    actions = actions.astype(np.int64)
    factory = actions // DRAFTS_PER_SOURCE - 1
    is_there = order == factory[..., None]  # nowhere, for the centre or a column
    return actions + (is_there.argmax(-1) - factory) * is_there.any(-1) * DRAFTS_PER_SOURCE
