"""Metadata fields as numbers for a classifier."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np

from app.index.attributes import field_value, is_number
from app.methods.arrays import Floats, root_mean_square
from app.store.series import Record

MAX_CATEGORIES = 32
LIMIT = 100


class Coding(msgspec.Struct):
    """A field that is mostly numbers is standardised. Any other has a column per common value."""

    field: str
    centre: float = 0
    scale: float = 1
    categories: list[str] | None = None

    @classmethod
    def fit(cls, field: str, records: Sequence[Record]) -> Self:
        values = [v for record in records if (v := field_value(record, field)) is not None]
        numbers = np.array([value for value in values if is_number(value)], np.float64)
        if 2 * len(numbers) <= len(values):
            common = Counter(map(_spelt, values)).most_common(MAX_CATEGORIES)
            return cls(field, categories=[value for value, _ in common])
        centre = float(np.median(numbers))
        return cls(field, centre, root_mean_square(numbers - centre, axis=0).item() or 1)

    def columns(self, records: Sequence[Record]) -> Floats:
        values = [field_value(record, self.field) for record in records]
        if self.categories is not None:
            return np.array([[s == c for c in self.categories] for s in map(_spelt, values)], float)
        numbers = np.array([value if is_number(value) else np.nan for value in values], float)
        scaled: Floats = ((numbers - self.centre) / self.scale).clip(-LIMIT, LIMIT)[:, None]
        return scaled


def table_of(codings: Sequence[Coding], records: Sequence[Record]) -> Floats:
    columns = [np.empty((len(records), 0)), *(coding.columns(records) for coding in codings)]
    return np.hstack(columns, dtype=np.float32)


def _spelt(value: Any) -> str:
    return msgspec.json.encode(value, order="sorted").decode()
