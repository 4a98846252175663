"""Filters on metadata, the label and the start time."""

import sys
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from app.index.attributes import COMPARISONS, Condition
from app.limits import MAX_CHOICES, MAX_CONDITIONS
from app.methods.spec import Spec, Text
from app.methods.stamps import seconds_of

Scalar = str | bool | int | float | None
Bound = str | int | float | None


class FieldCondition(Spec):
    """Every operator that is given must hold. An absent field counts as null."""

    field: Text = Field(description="`label`, `start_time`, or a metadata key such as `site.name`.")
    eq: Scalar = None
    ne: Scalar = None
    in_: Annotated[list[Scalar], Field(max_length=MAX_CHOICES, fail_fast=True)] = Field(
        default_factory=list, alias="in"
    )
    lt: Bound = None
    lte: Bound = None
    gt: Bound = None
    gte: Bound = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (conditions := self.conditions()):
            raise ValueError("give one of eq, ne, in, lt, lte, gt or gte")
        if any(c.value is None and c.operator in COMPARISONS for c in conditions):
            raise ValueError("nothing is less or greater than null")
        if any(isinstance(c.value, int) and abs(c.value) > sys.float_info.max for c in conditions):
            raise ValueError("a number is too large")
        return self

    def conditions(self) -> list[Condition]:
        given: dict[Any, Any] = self.model_dump(
            by_alias=True, exclude_unset=True, exclude={"field"}
        )
        return [Condition(self.field, name, self._typed(value)) for name, value in given.items()]

    def _typed(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._typed, value))
        if self.field == "label" and not isinstance(value, str | None):
            raise ValueError("labels are text, so compare them with text")
        return seconds_of(value) if self.field == "start_time" and isinstance(value, str) else value


Filter = Annotated[list[FieldCondition], Field(max_length=MAX_CONDITIONS, fail_fast=True)]


def conditions_of(filter: list[FieldCondition] | None) -> list[Condition]:
    return [condition for item in filter or () for condition in item.conditions()]
