"""Searching: embed the queries in this process, and rank a replica's rows for them."""

from collections.abc import Sequence
from typing import NamedTuple

from app.errors import Invalid, Unavailable
from app.index.ranking import NO_ROW, Hit, Options, Probe, Ranking
from app.index.scans import Columns
from app.limits import MAX_RETURNED_POINTS
from app.methods.arrays import Floats
from app.methods.series import Series
from app.service import reading
from app.service.channels import as_query_of, check_named
from app.service.contents import check_queries
from app.service.engine import Engine
from app.service.replicas import Loaded
from app.store import codec, series
from app.store.collections import Collection

# A series' values, or the id of a stored one.
Query = Series | str
# A hit can be deleted before its values are read, and then the search is repeated.
VALUE_ATTEMPTS = 5


class Results(NamedTuple):
    hits: list[list[Hit]]
    # By key, when they were asked for.
    values: dict[int, Series]


def search(
    engine: Engine, name: str, queries: Sequence[Query], options: Options, with_values: bool
) -> Results:
    for _ in range(VALUE_ATTEMPTS):
        collection = engine.recent.get(name)
        hits = _hits(engine, collection, queries, options)
        if not with_values:
            return Results(hits, {})
        records = [hit.record for found in hits for hit in found]
        if reading.affordable(collection, records) < len(records):
            detail = f"The hits have over {MAX_RETURNED_POINTS} values. Ask for fewer of them."
            raise Invalid("reply_too_large", detail, field="include_values")
        keys = sorted({record.key for record in records})
        with engine.database.read() as connection:
            values = dict(series.values(connection, collection, keys))
        if len(values) == len(keys):
            return Results(hits, values)
    raise Unavailable("hits_changing", "The hits kept being replaced as they were read. Try again.")


def _hits(
    engine: Engine, collection: Collection, queries: Sequence[Query], options: Options
) -> list[list[Hit]]:
    loaded = engine.replicas.current(collection)
    reranked = loaded.reranked if loaded else collection.config["reranker"]["method"] != "none"
    if options.rerank and not reranked:
        raise Invalid("no_reranker", "This collection has no re-ranker.", field="rerank")
    queries = [q if isinstance(q, str) else as_query_of(collection.channels, q) for q in queries]
    unknown: dict[int, Series] = {}
    digests = [_digest(engine, collection, loaded, query, unknown) for query in queries]
    if loaded is None:
        return [[] for _ in queries]
    replica, embedder = loaded.replica, loaded.fit.embedder
    embedded: dict[int, Floats] = {}
    if unknown:
        check_queries(embedder.recipe.views, unknown.values())
        vectors = embedder.embed(embedder.layout.intake(unknown.values()))
        embedded = dict(zip(unknown, vectors, strict=True))
    scan = None
    if options.channels:
        sent = [query for query in queries if not isinstance(query, str)]
        check_named(embedder.channel_columns, options.channels, sent)
        columns = [embedder.channel_columns[name] for name in sorted(set(options.channels))]
        scan = Columns(replica.vectors, columns)
    with replica.lock.read_lock():
        probes = [
            Probe(
                embedded[digest] if digest in embedded else replica.vector_of(digest),
                digest,
                replica.row_of_id.get(query, NO_ROW) if isinstance(query, str) else NO_ROW,
            )
            for query, digest in zip(queries, digests, strict=True)
        ]
        return Ranking(replica, options, scan).hits(probes)


def _digest(
    engine: Engine,
    collection: Collection,
    loaded: Loaded | None,
    query: Query,
    unknown: dict[int, Series],
) -> int:
    """Adds the query to `unknown` unless its values are stored, and so have their vector."""
    if isinstance(query, str):
        if loaded and (row := loaded.replica.row_of_id.get(query)) is not None:
            return int(loaded.replica.digests.array[row])
        _, values = reading.get(engine, collection.name, query)
    else:
        values = query
    digest = codec.digest(codec.encode_series(values))
    if not (loaded and loaded.replica.has_vector(digest)):
        unknown[digest] = values
    return digest
