"""Labels for new series."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from app.api.models.base import Metadata, Request, example
from app.api.models.search import Query
from app.limits import MAX_QUERIES
from app.methods.spec import Text


class Unlabelled(Query):
    metadata: Metadata | None = Field(None, description="For a classifier that takes fields.")

    @model_validator(mode="after")
    def _check_metadata(self) -> Self:
        if self.id and self.metadata:
            raise ValueError("a stored series brings its own metadata")
        return self


class Predict(Request):
    model_config = example({"queries": [{"values": [1.5, 1.8, 2, 0.5]}]})

    queries: Annotated[
        list[Unlabelled], Field(min_length=1, max_length=MAX_QUERIES, fail_fast=True)
    ]
    classifier: Text | None = Field(None, description="A `classify` job. By default the latest.")


class Evidence(BaseModel):
    id: str
    label: str
    distance: float


class Prediction(BaseModel):
    label: str
    confidence: float
    probabilities: dict[str, float]
    novelty: float = Field(description="The share of stored series with closer neighbours.")
    evidence: list[Evidence] = Field(description="The nearest labelled series.")


class Predictions(BaseModel):
    model_config = example(
        {
            "classifier": "9f8c1b6e2d4a4c0f8a1e5b7d3c6f2a90",
            "items": [
                {
                    "label": "normal",
                    "confidence": 0.9,
                    "probabilities": {"fault": 0.1, "normal": 0.9},
                    "novelty": 0.35,
                    "evidence": [{"id": "a", "label": "normal", "distance": 0.12}],
                }
            ],
        }
    )

    classifier: str
    items: list[Prediction]
