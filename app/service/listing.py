"""The job that exports a collection's ranked lists."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection

from app.errors import Invalid
from app.index.ranking import Options, Probe, Ranking
from app.index.replica import Replica
from app.limits import MAX_DEPTH, MAX_EXPORTED_ENTRIES
from app.methods.parallel import slices
from app.service.analysis import Analysis
from app.service.attempt import Attempt
from app.service.fits import check_reranks
from app.service.results import Result
from app.store import collections
from app.store.collections import Collection

HITS_AT_ONCE = 100_000


class RankedLists(Analysis):
    """Lists each series, followed by the hits of a search for it."""

    kind: Literal["lists"]
    depth: int = Field(100, ge=2, le=MAX_DEPTH, description="Entries per list, its own included.")
    rerank: bool | None = Field(None, description="By default, on if the collection re-ranks.")

    def check(self, connection: Connection, collection: Collection) -> None:
        if self.rerank:
            check_reranks(collection.config, "rerank")
        if collection.size * min(self.depth, collection.size) > MAX_EXPORTED_ENTRIES:
            most = MAX_EXPORTED_ENTRIES // collection.size
            detail = f"For {collection.size} series, the depth is at most {most}."
            raise Invalid("limit_exceeded", detail, field="depth")

    def result(self, attempt: Attempt) -> Result:
        with attempt.engine.database.read() as connection:
            collection = collections.get(connection, attempt.collection_id)
            loaded = attempt.engine.replicas.load(connection, collection)
        replica = loaded.replica if loaded else None
        count = replica.live.size if replica else 0
        summary = {"count": count, "depth": min(self.depth, count)}
        return Result(self._lists(attempt, replica) if replica else [], summary)

    def _lists(self, attempt: Attempt, replica: Replica) -> Iterator[dict[str, Any]]:
        rows = replica.live.rows[replica.keys.array[replica.live.rows].argsort()].tolist()
        ranking = Ranking(replica, Options(self.depth - 1, rerank=self.rerank))
        for part in slices(len(rows), HITS_AT_ONCE // self.depth):
            attempt.checkpoint(part.start / len(rows))
            probes = [Probe(replica.vectors[r], replica.digests.array[r], r) for r in rows[part]]
            for probe, hits in zip(probes, ranking.hits(probes), strict=True):
                own = replica.attributes.records[probe.own_row]
                assert own
                listed = [own.id, *(hit.record.id for hit in hits)]
                yield {"id": own.id, "label": own.own_label, "list": listed}
