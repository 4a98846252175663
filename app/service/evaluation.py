"""The job that measures, by a collection's labels, which views and re-rankers suit it."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field
from sqlalchemy import Connection

from app.errors import Invalid
from app.index.attributes import Attributes, field_value
from app.index.graph import Graph
from app.limits import MAX_JOB_STEPS, MAX_K, MAX_METRICS, MAX_VIEWS
from app.methods.arrays import Floats, Ints
from app.methods.embedder import Fusion, Recipe
from app.methods.measures import Truth
from app.methods.metrics import AnyMetric
from app.methods.metrics.comparison import Comparison, check_steps
from app.methods.metrics.euclidean import euclidean
from app.methods.ordering import ascending, descending
from app.methods.presets import Config
from app.methods.rerank import AnyMethod, AnyReranker, Method, NoReranker
from app.methods.rerank.context import SEEDS, Context, scores
from app.methods.spec import Text
from app.methods.views import AnyView
from app.methods.views.raw import Raw
from app.service.analysis import Embedded, FilteredAnalysis, Snapshot
from app.service.attempt import Attempt
from app.service.comparing import ShapeCache
from app.service.contents import check_stored
from app.service.results import Result
from app.store.collections import Collection
from app.store.series import Record

EUCLIDEAN = Recipe([Raw(kind="raw")], "series")
NO_RERANKER = NoReranker(method="none")


class Evaluate(FilteredAnalysis):
    """Scores views and re-rankers by how well stored series find others with their label."""

    kind: Literal["evaluate"]
    views: Annotated[list[AnyView], Field(min_length=1, max_length=MAX_VIEWS)] | None = Field(
        None, description="Tried together and one by one. By default the collection's."
    )
    rerankers: Annotated[list[AnyMethod], Field(max_length=MAX_VIEWS)] | None = Field(
        None, description="Each is tried on each. By default all four."
    )
    fusions: Annotated[list[Fusion], Field(min_length=1, max_length=3)] | None = Field(
        None, description="How the views are tried together. By default as in the collection."
    )
    metrics: list[AnyMetric] = Field(
        [], max_length=MAX_METRICS, description="Each is tried as in a search of the collection."
    )
    k: int = Field(10, ge=1, le=MAX_K, description="For precision and recall.")
    queries: int = Field(500, ge=1, le=100_000, description="At most so many are sampled.")
    group_by: Text | None = Field(
        None,
        description="Leave out hits that share the query's value of this metadata field.",
    )

    def prepare(self) -> None:
        for view in self.views or ():
            view.prepare()

    def check(self, connection: Connection, collection: Collection) -> None:
        labels = (record.own_label for record in self.covered(connection, collection))
        counts = Counter(filter(None, labels)).values()
        if len(counts) < 2 or max(counts) < 2:
            detail = "It takes two different labels, and two series that share one, to evaluate."
            raise Invalid("too_few_labels", detail)
        check_stored(connection, collection, self.views or ())
        for reranker in self.rerankers or ():
            reranker.check_size(collection.size)

    def result(self, attempt: Attempt) -> Result:
        snapshot = Snapshot(attempt, self.conditions())
        config = Config.model_validate(snapshot.collection.config)
        asked = self._sampled(snapshot.records)
        rerankers = [NO_RERANKER, *self._rerankers(config)]
        trials = [(recipe, rerankers) for recipe in self._recipes(config, snapshot.collection)]
        if all(record.length for record in snapshot.records):
            trials.insert(0, (EUCLIDEAN, [NO_RERANKER]))
        rows, steps = list[dict[str, Any]](), len(trials) + len(self.metrics)
        # These go first, since they may be refused.
        first = len(self.metrics)
        by_metric = self._metric_rows(attempt, snapshot, asked, attempt.stage(0, first / steps))
        for number, (recipe, tried) in enumerate(trials, start=first):
            progress = attempt.stage(number / steps, (number + 1) / steps)
            embedded = snapshot.embedded(recipe, lambda share: progress(share / 2))  # noqa: B023
            name = "baseline" if recipe is EUCLIDEAN else "+".join(v.kind for v in recipe.views)
            rows += self._rows(name, embedded, tried, asked, progress)
        best = max(rows, key=lambda row: row["map"])["settings"]
        rows += by_metric
        rows.sort(key=lambda row: -row["map"])
        summary = {"series": len(snapshot.records), "queries": len(asked), "k": self.k}
        return Result(rows, summary | {"best": best})

    def _recipes(self, config: Config, collection: Collection) -> list[Recipe]:
        assert collection.normalize
        views = self.views or config.views
        fusions = dict.fromkeys(self.fusions or [config.fusion])
        alone = [Recipe([view], collection.normalize) for view in views if len(views) > 1]
        return [Recipe(views, collection.normalize, fusion) for fusion in fusions] + alone

    def _rerankers(self, config: Config) -> list[AnyReranker]:
        if self.rerankers is not None:
            return [*self.rerankers]
        own, kinds = config.reranker, get_args(Method)
        return [own if isinstance(own, kind) else kind(method=kind.tag()) for kind in kinds]

    def _rows(
        self,
        name: str,
        embedded: Embedded,
        rerankers: Sequence[AnyReranker],
        asked: set[int],
        progress: Callable[[float], None],
    ) -> list[dict[str, Any]]:
        fit, records, vectors = embedded
        graph, truth = Graph(fit.frame, vectors, fit.embedder.fused_columns), self._truth(records)
        queries = [row for row in truth.answerable() if records[row].key in asked]
        if not queries:
            raise Invalid("too_few_labels", "The labelled series were deleted while the job ran.")
        rows: list[dict[str, Any]] = []
        for number, reranker in enumerate(rerankers):
            progress((1 + number / len(rerankers)) / 2)
            context = Context(**arrays) if (arrays := graph.context(reranker)) else None
            order_for = partial(_whole_list, vectors, fit.frame.spread, context)
            found = truth.mean_measures(queries, order_for, self.k)
            settings = {**fit.embedder.recipe._asdict(), "reranker": reranker.model_dump()}
            settings["views"] = [view.model_dump() for view in fit.embedder.recipe.views]
            gain = found.map - rows[0]["map"] if rows else 0.0
            label = {"name": name, "reranker": reranker.method, "fusion": settings["fusion"]}
            rows.append(label | found._asdict() | {"gain": gain, "settings": settings})
        return rows

    def _metric_rows(
        self,
        attempt: Attempt,
        snapshot: Snapshot,
        asked: set[int],
        progress: Callable[[float], None],
    ) -> list[dict[str, Any]]:
        fit, records, vectors = snapshot.serving
        shapes = ShapeCache(attempt.engine.database, snapshot.collection.id, fit.embedder)
        digests, truth = np.array([record.digest for record in records]), self._truth(records)
        sampled = [row for row in truth.answerable() if records[row].key in asked]
        rows, live = [], np.ones(len(records), bool)
        for number, metric in enumerate(self.metrics):
            comparison = shapes.comparison(metric, (), records, vectors, digests, live)
            if not (queries := [row for row in sampled if comparison.present[row]]):
                detail = f"No labelled series has values for {metric.kind} to compare."
                raise Invalid("view_mismatch", detail, field="metrics")
            work = comparison.steps(list(map(comparison.stored, queries)), np.arange(len(records)))
            check_steps(work, MAX_JOB_STEPS)
            checkpoint = partial(progress, number / len(self.metrics))
            found = truth.mean_measures(queries, partial(_list_by, comparison, checkpoint), self.k)
            label = {"name": metric.kind, "reranker": "none", "fusion": "none", "gain": 0.0}
            rows.append(label | found._asdict() | {"metric": metric.model_dump()})
        return rows

    def _sampled(self, records: Sequence[Record]) -> set[int]:
        if self.group_by and all(field_value(r, self.group_by) is None for r in records):
            detail = f"No series has the field {self.group_by!r}."
            raise Invalid("field_not_found", detail, field="group_by")
        if not (rows := self._truth(records).answerable()):
            detail = "No series shares its label with another outside its own group."
            raise Invalid("too_few_labels", detail)
        rows.sort(key=lambda row: records[row].digest)
        chosen = np.random.default_rng(self.seed).permutation(rows)[: self.queries]
        return {records[row].key for row in chosen}

    def _truth(self, records: Sequence[Record]) -> Truth:
        attributes = Attributes(records)
        return Truth(attributes.classes(), attributes.distinct_groups(self.group_by))


def _list_by(comparison: Comparison, checkpoint: Callable[[], None], row: int) -> Ints:
    checkpoint()
    rows, distances = np.flatnonzero(comparison.present), np.full(len(comparison.present), np.inf)
    distances[rows] = comparison.distances(comparison.stored(row), rows)
    return distances.argsort(kind="stable")


def _whole_list(vectors: Floats, spread: float, context: Context | None, row: int) -> Ints:
    """The order of an exact search for a stored series."""
    distances = euclidean(vectors[row], vectors, np.arange(len(vectors)), 0)
    order = ascending(distances / spread)
    if context is None:
        return order
    seeds, affinities = order[:SEEDS], np.zeros(len(order), np.float32)
    rows, shares = context.affinities(seeds, distances[seeds], seeds, np.ones(len(order), bool))
    affinities[rows] = shares
    return order[descending(scores(distances, spread, affinities)[order])]
