"""Labels, metadata and start times by row, as columns that filters and grouping work on."""

import operator
import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from app.methods.arrays import Ints, Mask
from app.methods.growing import Growing
from app.store.series import Record

Operator = Literal["eq", "ne", "in", "lt", "lte", "gt", "gte"]
COMPARISONS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
# Columns are made when a field is first asked for, and the least recently used are dropped.
MAX_COLUMNS = 32


class Condition(NamedTuple):
    field: str
    operator: Operator
    value: Any


def field_value(record: Record | None, field: str) -> Any:
    """None if absent. A dot reaches into an object, unless a key has that very spelling."""
    if record is None:
        return None
    if field in ("label", "predicted", "start_time"):
        return getattr(record, field)
    value = msgspec.json.decode(record.metadata)
    path = field if field in value else field.removeprefix("metadata.")
    for step in [path] if path in value else path.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


class Column:
    """One field, as a code per row. Conditions are judged once for each distinct value."""

    def __init__(self) -> None:
        self.codes = Growing(np.int32)
        self._known: dict[Hashable, int] = {}
        # A list matches if any of its items does, so several codes can hold one item.
        self._holders: dict[Hashable, list[int]] = defaultdict(list)
        self._numbers = Growing(object), Growing(np.int32)
        self._texts = Growing(object), Growing(np.int32)
        self._rounded = Growing(np.float64)

    def encode(self, values: Sequence[Any]) -> list[int]:
        codes, numbers, texts = [], [], []
        for value in values:
            identity = _identity(value)
            if identity not in self._known:
                self._known[identity] = code = len(self._known)
                for item in value if isinstance(value, list) else [value]:
                    self._holders[_identity(item)].append(code)
                    if is_number(item):
                        numbers.append((item, code))
                    elif isinstance(item, str):
                        texts.append((item, code))
            codes.append(self._known[identity])
        for (items, owners), pairs in ((self._numbers, numbers), (self._texts, texts)):
            items.extend([item for item, _ in pairs])
            owners.extend([code for _, code in pairs])
        self._rounded.extend([item for item, _ in numbers])
        return codes

    def matches(self, condition: Condition) -> Mask:
        holds = np.zeros(len(self._known), bool)
        if condition.operator in COMPARISONS:
            holds[self._within(condition)] = True
        else:
            for value in condition.value if condition.operator == "in" else [condition.value]:
                holds[self._holders.get(_identity(value), [])] = True
        matching: Mask = (~holds if condition.operator == "ne" else holds).take(self.codes.array)
        return matching

    def _within(self, condition: Condition) -> Ints:
        compare, bound = COMPARISONS[condition.operator], np.array(condition.value, object)
        if isinstance(condition.value, str):
            items, owners = self._texts
            holds = compare(items.array, bound)
        else:
            # Floats decide quickly, but round large integers, so their ties are judged exactly.
            (items, owners), rounded = self._numbers, float(condition.value)
            holds, tied = compare(self._rounded.array, rounded), self._rounded.array == rounded
            holds[tied] = compare(items.array[tied], bound)
        codes: Ints = owners.array[holds]
        return codes


class Attributes:
    """Reads may overlap one another, but not a change."""

    def __init__(self, records: Sequence[Record] = ()) -> None:
        self.records: list[Record | None] = list(records)
        self._columns: dict[str, Column] = {}
        self._making_column = threading.Lock()

    def grow(self, count: int) -> None:
        self.records += [None] * count
        for column in self._columns.values():
            column.codes.extend(column.encode([None]) * count)

    def assign(self, rows: Sequence[int], records: Sequence[Record]) -> None:
        for row, record in zip(rows, records, strict=True):
            self.records[row] = record
        for field, column in self._columns.items():
            column.codes.array[rows] = column.encode([field_value(r, field) for r in records])

    def matching(self, conditions: Sequence[Condition]) -> Mask:
        mask = np.ones(len(self.records), bool)
        for condition in conditions:
            mask &= self._column(condition.field).matches(condition)
        return mask

    def groups(self, field: str) -> Ints:
        return self._column(field).codes.array

    def classes(self) -> Ints:
        """A number per label that a user gave, and -1 for the other rows."""
        own = [record is not None and record.own_label is not None for record in self.records]
        return np.where(own, self.groups("label"), -1)

    def distinct_groups(self, field: str | None) -> Ints:
        """A number per value. A row without the field is a group of its own."""
        alone = -1 - np.arange(len(self.records))
        if field is None:
            return alone
        return np.where(self.matching([Condition(field, "eq", None)]), alone, self.groups(field))

    def _column(self, field: str) -> Column:
        with self._making_column:
            if (column := self._columns.pop(field, None)) is None:
                column = Column()
                column.codes.extend(column.encode([field_value(r, field) for r in self.records]))
            self._columns[field] = column
            if len(self._columns) > MAX_COLUMNS:
                del self._columns[next(iter(self._columns))]
            return column


def _identity(value: Any) -> Hashable:
    """Equal for equal JSON values. Python alone would take true for 1."""
    if isinstance(value, bool | list | dict):
        return msgspec.json.encode(value, order="sorted")
    plain: Hashable = value
    return plain
