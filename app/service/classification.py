"""The job that trains a classifier on the labelled series, and labels the others."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from sqlalchemy import Connection

from app.errors import Invalid
from app.index.attributes import field_value
from app.index.novelty import Novelty
from app.limits import MAX_CLASSES, MAX_FIELDS, MAX_JOB_STEPS, MAX_VIEWS
from app.methods.embedder import Recipe
from app.methods.intake import RAW_MAX_NUMBERS
from app.methods.learn import automatic, reports
from app.methods.learn.classifiers import AnyClassifier
from app.methods.learn.neighbours import Knn
from app.methods.learn.vitst import Vitst
from app.methods.metrics import Term
from app.methods.metrics.comparison import check_steps
from app.methods.presets import Config
from app.methods.spec import Text
from app.methods.views import AnyView
from app.service.analysis import FilteredAnalysis, Snapshot
from app.service.attempt import Attempt
from app.service.contents import check_stored
from app.service.fits import check_reranks
from app.service.models import Model
from app.service.results import Result
from app.service.studies import Plan, StoredStudy
from app.store import series
from app.store.collections import Collection
from app.store.series import Record

# Shares of the job's progress at which its stages end.
EMBEDDED, TRAINED = 0.2, 0.6


class Classify(FilteredAnalysis):
    """Labels the unlabelled series from the labelled ones, and keeps the classifier."""

    kind: Literal["classify"]
    classifier: AnyClassifier = Field(default_factory=lambda: automatic.Automatic(method="auto"))
    views: Annotated[list[AnyView], Field(min_length=1, max_length=MAX_VIEWS)] | None = Field(
        None, description="By default the collection's."
    )
    fields: list[Text] = Field([], max_length=MAX_FIELDS, description="Metadata as extra input.")
    folds: int = Field(5, ge=2, le=20, description="For the cross-validated estimate.")
    group_by: Text | None = Field(None, description="Series that share this field share a fold.")
    write_labels: bool = Field(False, description="Store the predictions, never over your labels.")
    min_confidence: float = Field(0, ge=0, le=1, description="Of the predictions that are stored.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.fields and not self.classifier.takes_fields:
            raise ValueError(f"{self.classifier.method} takes no fields")
        if "label" in self.fields:
            raise ValueError("the label cannot be one of the fields")
        if self.min_confidence and not self.write_labels:
            raise ValueError("min_confidence goes with write_labels")
        return self

    def prepare(self) -> None:
        for part in (self.classifier, *(self.views or ())):
            part.prepare()

    def check(self, connection: Connection, collection: Collection) -> None:
        records = self.covered(connection, collection)
        lengths = np.array([record.length for record in self._check_labels(records)])
        lengths = lengths.clip(max=RAW_MAX_NUMBERS)
        steps = sum(term.measure.steps(int(lengths.mean()), lengths) for term in self._terms())
        check_steps(steps * len(records) * len(collection.channels), MAX_JOB_STEPS)
        check_stored(connection, collection, self.views or ())
        needs_values = isinstance(self.classifier, Vitst) or self._terms()
        if needs_values and not all(record.length for record in records):
            raise Invalid("view_mismatch", "This classifier needs series that have values.")
        if self._reranks():
            check_reranks(collection.config, "classifier")

    def result(self, attempt: Attempt) -> Result:
        study = self._study(attempt)
        state, held_out = self.classifier.train(study)
        replica = study.reference.replica
        novelty = Novelty.among(replica.vectors, replica.live, replica.digests.array)
        model = Model(self.classifier, state, study.labels, study.reference, novelty)
        predicted: dict[str, Record] = {}

        def write_back(connection: Connection, collection: Collection) -> None:
            stored = series.by_ids(connection, collection, list(predicted))
            changes = [
                now._replace(label=then.label, predicted=then.label is not None)
                for then in predicted.values()
                if (now := stored.get(then.id))
                and now.source == then.source
                and now.own_label is None
            ]
            series.relabel(connection, collection, changes)

        summary = {
            "labels": study.labels,
            "methods": automatic.chosen(state) or [self.classifier.method],
            "labelled": len(study.labelled),
            "estimate": reports.estimate(held_out, study.targets),
        }
        items = self._items(attempt, study, model, predicted)
        return Result(items, summary, model.encode(), write_back if self.write_labels else None)

    def _items(
        self, attempt: Attempt, study: StoredStudy, model: Model, predicted: dict[str, Record]
    ) -> Iterator[dict[str, Any]]:
        """In order of arrival. Also notes in `predicted` what is to be written back."""
        rows = np.flatnonzero(~model.labelled)
        rows = rows[np.argsort([study.records[row].source for row in rows])]
        for part in study.parts(len(rows)):
            attempt.stage(TRAINED, 1)(part.start / len(rows))
            found = model.predictions(study.batch(rows[part]))
            for row, item in zip(rows[part].tolist(), found, strict=True):
                if row not in study.gone:
                    record, sure = study.records[row], item["confidence"] >= self.min_confidence
                    predicted[record.id] = record._replace(label=item["label"] if sure else None)
                    yield {"id": record.id, **item}

    def _study(self, attempt: Attempt) -> StoredStudy:
        snapshot = Snapshot(attempt, self.conditions())
        config, serving = Config(**snapshot.collection.config), snapshot.serving.fit.embedder.recipe
        # Features come from views that see all channels together.
        needs_joint = serving.fusion == "channels" and self.classifier.takes_fields
        fusion = "none" if needs_joint else serving.fusion
        recipe = Recipe(self.views or serving.views, serving.normalize, fusion)
        embedded = snapshot.embedded(recipe, attempt.stage(0, EMBEDDED)).by_digest()
        self._check_labels(embedded.records)
        reranker = config.reranker if self._reranks() else None
        plan = Plan(self.seed, self.fields, self.folds, self.group_by, reranker, self._terms())
        return StoredStudy(attempt, embedded, plan, attempt.stage(EMBEDDED, TRAINED))

    def _reranks(self) -> bool:
        return isinstance(self.classifier, Knn) and self.classifier.rerank

    def _terms(self) -> list[Term]:
        """The terms of the classifier's metric that compare the series themselves."""
        metric = self.classifier.metric if isinstance(self.classifier, Knn) else None
        return metric.series_terms() if metric else []

    def _check_labels(self, records: Sequence[Record]) -> list[Record]:
        labelled = [record for record in records if record.own_label is not None]
        if not 2 <= (count := len({record.label for record in labelled})) <= MAX_CLASSES:
            detail = f"It takes from 2 to {MAX_CLASSES} different labels, and there are {count}."
            raise Invalid("too_few_labels" if count < 2 else "limit_exceeded", detail)
        for field in filter(None, (self.group_by, *self.fields)):
            if all(field_value(record, field) is None for record in labelled):
                raise Invalid("field_not_found", f"No labelled series has the field {field!r}.")
        return labelled
