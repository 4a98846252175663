"""Jobs."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, RootModel

from app.api.models.base import Request, example
from app.service.jobs import Described
from app.service.kinds import AnyAnalysis
from app.store.jobs import ENDED, State

_INFO: dict[str, Any] = {
    "id": "9f8c1b6e2d4a4c0f8a1e5b7d3c6f2a90",
    "collection": "ecg",
    "kind": "build",
    "state": "running",
    "progress": 0.4,
    "attempts": 1,
    "error": None,
    "created_at": "2026-01-31T08:00:00Z",
    "ended_at": None,
}


class NewBuild(Request):
    """Fits the collection's transforms afresh, and builds a generation with them."""

    kind: Literal["build"]


class NewJob(RootModel[Annotated[NewBuild | AnyAnalysis, Field(discriminator="kind")]]):
    model_config = example({"kind": "evaluate"})


class JobInfo(BaseModel):
    model_config = example(_INFO)

    id: str
    collection: str | None
    kind: str
    state: State
    progress: float = Field(description="From 0 to 1.")
    attempts: int
    error: str | None = Field(description="Why the job, or its last attempt, did not succeed.")
    created_at: datetime
    ended_at: datetime | None

    @classmethod
    def of(cls, described: Described) -> "JobInfo":
        job = described.job
        return cls(
            id=job.id,
            collection=described.collection,
            kind=job.kind,
            state=job.state,
            progress=job.progress,
            attempts=job.attempt,
            error=job.error,
            created_at=datetime.fromtimestamp(job.created_at, UTC),
            ended_at=datetime.fromtimestamp(job.due_at, UTC) if job.state in ENDED else None,
        )


class JobPage(BaseModel):
    model_config = example({"items": [_INFO], "next_cursor": None})

    items: list[JobInfo]
    next_cursor: str | None
