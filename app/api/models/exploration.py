"""The results of `cocluster` and `map`, and what explains clusters."""

from typing import Literal

from pydantic import BaseModel, Field


class SeriesCluster(BaseModel):
    cluster: int
    size: int


class ChannelCluster(BaseModel):
    cluster: int
    channels: list[str]


class TypicalCurve(BaseModel):
    id: str
    channel: str


class Block(BaseModel):
    """A Gaussian over the principal components of the Fourier features."""

    cluster: int
    channel_cluster: int
    mean: list[float]
    variance: list[float]
    covariance: list[list[float]] | None
    typical: list[TypicalCurve]


class IclEntry(BaseModel):
    clusters: int
    channel_clusters: int
    icl: float = Field(description="The highest was chosen.")


class BlockMember(BaseModel):
    id: str
    cluster: int


class Coclusters(BaseModel):
    kind: Literal["cocluster"]
    clusters: list[SeriesCluster] = Field(description="Largest first.")
    channel_clusters: list[ChannelCluster]
    blocks: list[Block]
    icl: list[IclEntry]
    icl_series: int = Field(description="The size of the sample that the table is from.")
    items: list[BlockMember]


class GridPlace(BaseModel):
    cell: int
    row: int
    column: int


class MapCell(GridPlace):
    size: int
    nearest: list[str] = Field(description="The series nearest to its prototype, nearest first.")


class MapMember(GridPlace):
    id: str
    distance: float = Field(description="From its cell's prototype.")


class PrototypeMap(BaseModel):
    kind: Literal["map"]
    rows: int
    columns: int
    channels: list[str] = Field(description="Each has a picture.")
    quantisation_error: float = Field(description="The mean of the items' distances.")
    topographic_error: float = Field(
        description="The share of series whose two nearest prototypes are not neighbours."
    )
    cells: list[MapCell]
    items: list[MapMember]


class Distribution(BaseModel):
    cluster: int
    count: int
    p5: float
    p25: float
    median: float
    p75: float
    p95: float


class Indicator(BaseModel):
    field: str
    p_value: float | None = Field(
        description="Kruskal-Wallis. Null if there is nothing to compare."
    )
    effect: float | None = Field(description="The share of its ranks' variance between clusters.")
    clusters: list[Distribution]
