"""Trained classifiers: how they label a batch, and how they are stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from pydantic import TypeAdapter

from app.index.novelty import Novelty
from app.methods.arrays import Arrays, Mask, nested, unnested
from app.methods.embedder import Recipe
from app.methods.learn.classifiers import AnyClassifier
from app.methods.learn.study import Classifier
from app.methods.metrics.shapes import Shapes
from app.methods.views import AnyView
from app.service.fields import Coding
from app.service.fits import Fit
from app.service.reference import Reference, SeriesBatch, bare_record
from app.store import codec

EVIDENCE = 3


class _Description(msgspec.Struct):
    classifier: dict[str, Any]
    labels: list[str]
    views: list[dict[str, Any]]
    normalize: Any
    fusion: Any
    channels: list[str]
    codings: list[Coding]
    series: list[tuple[str, str | None, int]]


@dataclass(frozen=True)
class Model:
    """It owns its transforms and its neighbours, so no change to the collection affects it."""

    classifier: Classifier
    state: Arrays
    labels: list[str]
    reference: Reference
    novelty: Novelty

    @cached_property
    def labelled(self) -> Mask:
        return np.array([record.label is not None for record in self.reference.records])

    def predictions(self, batch: SeriesBatch) -> Iterator[dict[str, Any]]:
        probabilities = self.classifier.predict(self.state, batch).astype(np.float64)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        evidence = batch.neighbours(
            self.labelled, EVIDENCE, False, getattr(self.classifier, "metric", None)
        )
        novelties, records = self.novelty.quantiles(batch.isolation()), self.reference.records
        for shares, (rows, distances), novelty in zip(
            probabilities, evidence, novelties, strict=True
        ):
            yield {
                "label": self.labels[shares.argmax()],
                "confidence": float(shares.max()),
                "probabilities": dict(zip(self.labels, shares.tolist(), strict=True)),
                "novelty": float(novelty),
                "evidence": [
                    {"id": records[row].id, "label": records[row].label, "distance": distance}
                    for row, distance in zip(rows.tolist(), distances.tolist(), strict=True)
                ],
            }

    def encode(self) -> bytes:
        reference, embedder = self.reference, self.reference.fit.embedder
        description = _Description(
            self.classifier.model_dump(),
            self.labels,
            [view.model_dump() for view in embedder.recipe.views],
            embedder.recipe.normalize,
            embedder.recipe.fusion,
            list(embedder.layout.grid.channels),
            list(reference.codings),
            [(record.id, record.label, record.digest) for record in reference.records],
        )
        arrays = (
            reference.fit.arrays() | nested("graph", reference.graph) | nested("state", self.state)
        )
        for number, shapes in enumerate(reference.shapes):
            arrays |= nested(f"shapes{number}", shapes._asdict())
        arrays |= {"vectors": reference.vectors, "usual": self.novelty.usual}
        arrays["description"] = np.frombuffer(msgspec.json.encode(description), np.uint8)
        return codec.encode_arrays(arrays)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        arrays = codec.decode_arrays(data)
        told = msgspec.json.decode(arrays["description"].tobytes(), type=_Description)
        views: Any = TypeAdapter(list[AnyView]).validate_python(told.views)
        recipe = Recipe(views, told.normalize, told.fusion)
        reference = Reference(
            Fit.restore("", recipe, told.channels, arrays),
            [bare_record(row, *series) for row, series in enumerate(told.series)],
            arrays["vectors"],
            unnested("graph", arrays),
            told.codings,
            [Shapes(**part) for n in range(2) if (part := unnested(f"shapes{n}", arrays))],
        )
        classifier: Classifier = TypeAdapter(AnyClassifier).validate_python(told.classifier)
        state, novelty = unnested("state", arrays), Novelty(arrays["usual"])
        return cls(classifier, state, told.labels, reference, novelty)
