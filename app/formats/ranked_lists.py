"""Ranked lists and distance matrices as users bring them, checked before any kernel sees them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from app.errors import Invalid
from app.limits import MAX_DEPTH, MAX_INPUTS
from app.methods.arrays import Ints
from app.methods.parallel import parallel_map, slices
from app.methods.rerank.lists import BLOCK_ROWS, with_self_first

Form = Literal["lists", "distances", "similarities"]


class Input(NamedTuple):
    """`field` says where it stood in the request, and `names` are those that it gave its items."""

    field: str
    lists: Ints
    names: list[str] | None = None


def from_rows(field: str, form: Form, rows: Sequence[Sequence[float]]) -> Input:
    check_rectangular(field, list(map(len, rows)))
    return from_array(field, form, np.array(rows, np.float64))


def from_array(field: str, form: Form, array: NDArray[Any]) -> Input:
    if min(array.shape) < 2 and (form != "lists" or len(array) < 2):
        refuse(field, "it needs at least two items")
    if array.shape[1] > MAX_DEPTH:
        refuse(field, f"its rows have {array.shape[1]} entries, and the limit is {MAX_DEPTH}")
    if form == "lists":
        return Input(field, _checked_lists(field, array))
    if len(array) != array.shape[1]:
        refuse(field, f"a matrix must be square, and it is {len(array)} by {array.shape[1]}")
    array = _completed(array)
    _refuse_any(field, np.isnan(array), array, "is not a number")
    ordered = array if form == "distances" else -array
    parts = parallel_map(
        lambda part: with_self_first(ordered[part].argsort(kind="stable"), part.start),
        slices(len(array), BLOCK_ROWS),
    )
    return Input(field, np.concatenate(parts))


def checked_names(inputs: Sequence[Input], given: list[str] | None) -> list[str]:
    """The names of the items that all the inputs rank. Without any, their numbers."""
    if not 0 < len(inputs) <= MAX_INPUTS:
        refuse("inputs", f"give between 1 and {MAX_INPUTS} sets of lists or matrices")
    named = [given, *(one.names for one in inputs), list(map(str, range(len(inputs[0].lists))))]
    names = next(names for names in named if names is not None)
    for one in inputs:
        if len(one.lists) != len(names):
            refuse(one.field, f"it has {len(one.lists)} rows, but there are {len(names)} items")
        if one.names not in (None, names):
            refuse(one.field, "its rows are for other items, or in another order, than the first's")
    check_distinct("names", names)
    return names


def check_distinct(field: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        refuse(field, f"{Counter(names).most_common(1)[0][0][:80]!r} names more than one item")


def check_rectangular(field: str, widths: Sequence[int]) -> None:
    if not any(widths):
        refuse(field, "it is empty")
    for row, width in enumerate(widths, start=1):
        if width != widths[0]:
            refuse(field, f"row {row} has {width} entries, and the first has {widths[0]}")


def refuse(field: str, cause: str) -> NoReturn:
    raise Invalid("invalid_lists", f"{field}: {cause}.", field=field)


def _completed(matrix: NDArray[Any]) -> NDArray[Any]:
    """A symmetric matrix is often saved as one triangle, with zeros or NaN in the other."""
    given, below = (matrix != 0) & ~np.isnan(matrix), np.tri(len(matrix), k=-1, dtype=bool)
    for blank in (below, below.T):
        if not (given & blank).any() and (given & blank.T).any():
            return np.where(blank, matrix.T, matrix)
    return matrix


def _checked_lists(field: str, array: NDArray[Any]) -> Ints:
    count = len(array)
    outside = ~((array >= 0) & (array < count))
    _refuse_any(field, outside, array, f"is not an item; they count from 0 to {count - 1}")
    lists = array.astype(np.int32)
    _refuse_any(field, lists != array, array, "is not a whole number")
    ordered = np.sort(lists)
    _refuse_any(field, ordered[:, 1:] == ordered[:, :-1], ordered, "is listed twice")
    own = np.arange(count, dtype=np.int32)[:, None]
    if not (lists == own).any():
        return np.hstack([own, lists])
    # A duplicate may come before a list's own item. A header or a moved row displaces many.
    leading = lists[:, 0] == own[:, 0]
    if leading.mean() < 0.5 or (not leading.all() and len(np.unique(lists[:, 0])) == count):
        cause = f"row {leading.argmin() + 1} seems out of order"
        refuse(field, f"{cause}; row i is the list of item i, and there is no header")
    return with_self_first(lists)


def _refuse_any(field: str, faulty: NDArray[np.bool_], array: NDArray[Any], cause: str) -> None:
    if faulty.any():
        row, column = np.unravel_index(faulty.argmax(), faulty.shape)
        refuse(field, f"in row {row + 1}, {array[row, column]:.15g} {cause}")
