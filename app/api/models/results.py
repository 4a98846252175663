"""The results of jobs."""

from typing import Annotated, Any, Literal

import msgspec
from pydantic import BaseModel, Field, RootModel

from app.api.cursors import encode_cursor
from app.api.models.base import example
from app.api.models.collections import Settings
from app.api.models.exploration import Coclusters, Indicator, PrototypeMap
from app.api.models.files import ImportReport
from app.api.models.predictions import Prediction
from app.methods.embedder import Fusion
from app.methods.metrics import AnyMetric
from app.service.results import Page


class ResultPage(BaseModel):
    next_cursor: str | None


class RankedList(BaseModel):
    id: str
    label: str | None
    entries: list[str] = Field(alias="list", description="Best first, starting with its own id.")


class ListsResult(ResultPage):
    kind: Literal["lists"]
    count: int
    depth: int
    items: list[RankedList]


class RerankResult(ResultPage):
    kind: Literal["rerank"]
    count: int
    depth: int
    items: list[RankedList]


class Trial(BaseModel):
    name: str = Field(description="The kinds of its views, its metric, or `baseline`.")
    reranker: str
    fusion: Fusion
    map: float = Field(description="Mean average precision over whole lists.")
    precision: float = Field(description="At k.")
    recall: float = Field(description="At k.")
    first_hit: float = Field(description="The share of queries whose first hit has their label.")
    gain: float = Field(description="In `map`, over the same views without re-ranking.")
    settings: Settings | None = Field(None, description="For a PATCH of the collection.")
    metric: AnyMetric | None = Field(None, description="For a search, if the trial is of a metric.")


class EvaluateResult(ResultPage):
    kind: Literal["evaluate"]
    series: int
    queries: int
    k: int
    best: Settings = Field(description="Send it as a PATCH of the collection to apply it.")
    items: list[Trial] = Field(description="By falling `map`.")


class LabelledSeries(Prediction):
    id: str


class Estimate(BaseModel):
    """From labelled series that the classifier did not see. `auto` also chose by them."""

    series: int
    accuracy: float
    balanced_accuracy: float
    confusion: list[list[int]] = Field(
        description="A row per true label, in the order of `labels`."
    )


class ClassifyResult(ResultPage):
    kind: Literal["classify"]
    labels: list[str]
    methods: list[str] = Field(description="What `auto` chose, or the method that was asked for.")
    labelled: int
    estimate: Estimate | None
    items: list[LabelledSeries]


class ClusterInfo(BaseModel):
    cluster: int
    size: int
    medoid: str
    x: float = Field(description="Where the medoid lies among the items.")
    y: float
    typical: list[str]


class Member(BaseModel):
    id: str
    cluster: int | None = Field(description="Null for noise.")
    outlier: float = Field(description="The share of the series that have closer neighbours.")
    x: float
    y: float


class ClusterResult(ResultPage):
    kind: Literal["cluster"]
    clusters: list[ClusterInfo] = Field(description="Largest first.")
    noise: int
    indicators: list[Indicator] = Field(description="Those that differ most come first.")
    silhouette: float | None
    davies_bouldin: float | None
    calinski_harabasz: float | None
    ari: float | None = Field(description="Agreement with the labels, where there are any.")
    ami: float | None
    items: list[Member]


class ImportResult(ImportReport, ResultPage):
    pass


class CoclusterResult(Coclusters, ResultPage):
    pass


class MapResult(PrototypeMap, ResultPage):
    pass


Grouping = ClusterResult | CoclusterResult | MapResult
AnyResult = ImportResult | ClassifyResult | Grouping | ListsResult | RerankResult | EvaluateResult


class JobResult(RootModel[Annotated[AnyResult, Field(discriminator="kind")]]):
    model_config = example(
        {
            "kind": "lists",
            "count": 1,
            "depth": 1,
            "items": [{"id": "a", "label": None, "list": ["a"]}],
            "next_cursor": None,
        }
    )


def result_json(page: Page) -> dict[str, Any]:
    paged = {"items": msgspec.Raw(page.items), "next_cursor": encode_cursor(page.next_number)}
    return {"kind": page.job.kind, **page.summary, **paged}
