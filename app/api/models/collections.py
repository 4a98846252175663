"""Collections."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from app.api.models.base import CollectionName, Request, example
from app.limits import MAX_VIEWS
from app.methods.embedder import Fusion
from app.methods.layout import Normalize
from app.methods.presets import PRESETS, PresetName
from app.methods.rerank import AnyReranker
from app.methods.views import AnyView
from app.service.collections import Choices, Description


class Settings(Request):
    """What is left out comes from the preset, or if none is given, stays as it is."""

    model_config = example({"reranker": {"method": "lhrr"}})

    preset: PresetName | None = None
    views: Annotated[list[AnyView], Field(min_length=1, max_length=MAX_VIEWS)] | None = Field(
        None, description="Replaces the preset's views."
    )
    reranker: AnyReranker | None = Field(None, description="Replaces the preset's re-ranker.")
    fusion: Fusion | None = Field(
        None,
        description="Rank by each view or channel apart, and let the re-ranker merge the lists.",
    )
    normalize: Normalize | None = Field(
        None,
        description="`series` compares shapes, `collection` lets level and amplitude count, `none` "
        "alters nothing. By default `series` for `plain` or one channel, else `collection`.",
    )

    def choices(self) -> Choices:
        return Choices(self.preset, self.views, self.reranker, self.fusion, self.normalize)


class NewCollection(Settings):
    """Without a preset it has the one named `default`."""

    model_config = example({"name": "ecg", "preset": "fast"})

    name: CollectionName


_INFO: dict[str, Any] = {
    "name": "ecg",
    **PRESETS["plain"].model_dump(),
    "normalize": "series",
    "channels": [],
    "count": 5000,
    "pending": 0,
    "failed": 0,
    "ready": True,
    "generation": 3,
    "build_error": None,
    "created_at": "2026-01-31T08:00:00Z",
}


class CollectionInfo(BaseModel):
    model_config = example(_INFO)

    name: str
    preset: PresetName
    views: list[AnyView]
    reranker: AnyReranker
    fusion: Fusion
    normalize: Normalize | None = Field(description="Null until the first write settles it.")
    channels: list[str] = Field(description="Empty when the series are plain values.")
    count: int
    pending: int = Field(description="Series that are stored and not yet searchable.")
    failed: int = Field(description="Series that could not be embedded.")
    ready: bool = Field(description="Nothing is pending, and no build is running or due.")
    generation: int | None = Field(description="Changes when a build has been swapped in.")
    build_error: str | None
    created_at: datetime

    @classmethod
    def of(cls, description: Description) -> "CollectionInfo":
        collection = description.collection
        return cls(
            name=collection.name,
            **collection.config,
            normalize=collection.normalize,
            channels=[name for name in collection.channels if name],
            count=collection.size,
            pending=collection.pending,
            failed=collection.failed,
            ready=description.ready,
            generation=collection.generation_id,
            build_error=collection.build_error,
            created_at=datetime.fromtimestamp(collection.created_at, UTC),
        )


class CollectionList(BaseModel):
    model_config = example({"items": [_INFO]})

    items: list[CollectionInfo]
