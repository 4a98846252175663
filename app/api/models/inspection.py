"""What the service can do, and what it makes of one series."""

from typing import Any

from pydantic import BaseModel, Field

from app.api.models.base import example
from app.methods.presets import Config
from app.methods.spec import Spec


class MethodInfo(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any] = Field(description="The JSON Schema of each, with its default.")

    @classmethod
    def of(cls, spec: type[Spec]) -> "MethodInfo":
        schema = spec.model_json_schema()
        fields = {n: f for n, f in schema["properties"].items() if f.get("const") != spec.tag()}
        return cls(name=spec.tag(), description=schema["description"], parameters=fields)


class Methods(BaseModel):
    model_config = example(
        {
            "presets": [],
            "views": [{"name": "raw", "description": "The normalised values.", "parameters": {}}],
            "rerankers": [],
            "metrics": [],
            "classifiers": [],
            "clusterers": [],
            "backbones": {"resnet18": "resnet18.a1_in1k"},
        }
    )

    presets: list[Config]
    views: list[MethodInfo]
    rerankers: list[MethodInfo]
    metrics: list[MethodInfo]
    classifiers: list[MethodInfo]
    clusterers: list[MethodInfo]
    backbones: dict[str, str] = Field(description="Short names, and the timm models they mean.")


class Bar(BaseModel):
    """Levels run from 1 at the channel's minimum to 101 at its maximum."""

    birth: int
    death: int
    count: int


class ChannelPersistence(BaseModel):
    name: str | None
    diagram: list[Bar]
    curves: dict[str, list[float]] = Field(description="Each at the levels 0 to 100.")
    landscapes: list[list[float]]


class SeriesPersistence(BaseModel):
    model_config = example(
        {
            "channels": [
                {
                    "name": None,
                    "diagram": [{"birth": 1, "death": 101, "count": 1}],
                    "curves": {"betti": [0, 1, 1]},
                    "landscapes": [[0, 0, 1]],
                }
            ]
        }
    )

    channels: list[ChannelPersistence]


class SeriesVector(BaseModel):
    model_config = example({"vector": [0.6, -0.8]})

    vector: list[float]
