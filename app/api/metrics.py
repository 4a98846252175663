"""Prometheus metrics. Backlog and jobs are read from the database, so they cover every worker."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

from app.service.engine import Engine
from app.service.status import read_status

LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.registry = CollectorRegistry()
        self.latency = Histogram(
            "rhyme_request_seconds",
            "Time taken to answer requests.",
            ["operation", "status"],
            registry=self.registry,
            buckets=LATENCY_BUCKETS,
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status = read_status(self._engine)
        yield GaugeMetricFamily("rhyme_database_up", "Whether the database answers.", bool(status))
        if status is None:
            return
        series = GaugeMetricFamily("rhyme_series", "Stored series.", labels=["collection", "state"])
        for collection in status.collections:
            for state in ("searchable", "pending", "failed"):
                series.add_metric([collection.name, state], getattr(collection, state))
        jobs = GaugeMetricFamily(
            "rhyme_jobs",
            "Active jobs, the last day's ended ones, and those that hold a result.",
            labels=["kind", "state"],
        )
        for labels, count in status.jobs.items():
            jobs.add_metric(labels, count)
        yield from (series, jobs)
