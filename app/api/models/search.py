"""Searches and their hits."""

from typing import Annotated, Any, Self

import msgspec
from pydantic import BaseModel, Field, model_validator

from app.api.models.base import Metadata, Request, SeriesId, example
from app.api.models.values import Signal
from app.formats.signals import signal_json
from app.index import ranking
from app.index.filters import Filter, conditions_of
from app.limits import MAX_CHANNELS, MAX_HITS, MAX_K, MAX_QUERIES
from app.methods.metrics import AnyMetric
from app.methods.series import Series
from app.methods.spec import Text
from app.service.search import Results


class Query(Signal):
    """`values`, `channels`, or the `id` of a stored series, which is left out of its own hits."""

    id: SeriesId | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        has_signal = any((self.values, self.channels, self.vector, self.times, self.timestamps))
        if has_signal == (self.id is not None):
            raise ValueError("give exactly one of values, channels and id")
        if has_signal:
            self.check_signal()
        return self

    def points(self) -> int:
        return len(self.values or ()) + sum(len(channel.values) for channel in self.channels or ())

    def subject(self) -> Series | str:
        return self.id or self.series()


class SearchOptions(Request):
    k: int = Field(10, ge=1, le=MAX_K)
    filter: Filter | None = None
    group_by: Text | None = Field(None, description="Keep the best hit per value of this field.")
    max_distance: float | None = Field(None, ge=0, description="Leave out hits further than this.")
    exact: bool = Field(False, description="Compare every series, without an approximate index.")
    rerank: bool | None = Field(None, description="By default, on if the collection re-ranks.")
    channels: Annotated[list[Text], Field(min_length=1, max_length=MAX_CHANNELS)] | None = Field(
        None, description="Compare only these. Such a search is exact and is not re-ranked."
    )
    metric: AnyMetric | None = Field(
        None, description="Rank by this alone. Such a search is exact and is not re-ranked."
    )
    novelty: bool = Field(False, description="Also say how unusual the query is.")
    include_values: bool = False

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.rerank and (self.channels or self.metric):
            raise ValueError("a search that names channels or a metric cannot be re-ranked")
        if self.novelty and (self.channels or self.metric):
            raise ValueError("novelty goes by the collection's own distance, over all channels")
        if self.channels and getattr(self.metric, "on", None) == "vectors":
            raise ValueError("channels go with a metric on series, not on vectors")
        return self

    def options(self) -> ranking.Options:
        return ranking.Options(
            k=self.k,
            conditions=conditions_of(self.filter),
            group_by=self.group_by,
            max_distance=self.max_distance,
            exact=self.exact,
            rerank=self.rerank,
            channels=self.channels or (),
            metric=self.metric,
            novelty=self.novelty,
            with_values=self.include_values,
        )


class Search(SearchOptions):
    model_config = example({"query": {"values": [1.5, 1.8, 2, 0.5]}, "k": 10})

    query: Query


class BatchSearch(SearchOptions):
    model_config = example({"queries": [{"values": [1.5, 1.8, 2, 0.5]}, {"id": "a"}], "k": 10})

    queries: Annotated[list[Query], Field(min_length=1, max_length=MAX_QUERIES, fail_fast=True)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.k * len(self.queries) > MAX_HITS:
            raise ValueError(f"k times the number of queries is at most {MAX_HITS}")
        return self


class Hit(Signal):
    id: str
    score: float = Field(description="Orders the list, highest first. At most 1.")
    distance: float = Field(description="The direct distance, before re-ranking.")
    label: str | None
    metadata: Metadata


_HITS: dict[str, Any] = {
    "hits": [{"id": "b", "score": 0.93, "distance": 0.12, "label": None, "metadata": {}}]
}


class Hits(BaseModel):
    model_config = example(_HITS)

    hits: list[Hit]
    novelty: float | None = Field(
        None, description="The share of the series passing the filter that have closer neighbours."
    )


class BatchHits(BaseModel):
    model_config = example({"results": [_HITS]})

    results: list[Hits]


class _HitJson(msgspec.Struct, gc=False):
    id: str
    score: float
    distance: float
    label: str | None
    metadata: msgspec.Raw


def results_json(found: Results) -> list[dict[str, Any]]:
    results = [{"hits": _hits_json(hits, found.values)} for hits in found.hits]
    if found.novelties:
        return [one | {"novelty": n} for one, n in zip(results, found.novelties, strict=True)]
    return results


def _hits_json(hits: list[ranking.Hit], values: dict[int, Series]) -> list[Any]:
    items = [
        _HitJson(h.record.id, h.score, h.distance, h.record.label, msgspec.Raw(h.record.metadata))
        for h in hits
    ]
    if not values:
        return items
    pairs = zip(items, hits, strict=True)
    return [msgspec.structs.asdict(i) | signal_json(values[hit.record.key]) for i, hit in pairs]
