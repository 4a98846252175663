"""Searching: embed the queries in this process, and rank a replica's rows for them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from app.errors import Invalid, Unavailable
from app.index.ranking import NO_ROW, Hit, NotBrief, Options, Probe, Ranking
from app.index.replica import Replica
from app.index.scans import Columns
from app.limits import MAX_RETURNED_POINTS
from app.methods.arrays import Floats
from app.methods.embedder import Embedder
from app.methods.metrics import Metric
from app.methods.metrics.comparison import check_steps
from app.methods.series import Series
from app.service import reading
from app.service.channels import as_query_of, check_named
from app.service.contents import check_queries
from app.service.engine import Engine
from app.service.fits import check_reranks
from app.service.replicas import Loaded
from app.store import codec, series
from app.store.collections import Collection

# A series' values, or the id of a stored one.
Query = Series | str
# A hit can be deleted before its values are read, and then the search is repeated.
VALUE_ATTEMPTS = 5
# Within these bounds a search takes under a millisecond or so for each query.
BRIEF_HITS, BRIEF_WORK, BRIEF_POINTS = 100, 4_000_000, 10_000


class Results(NamedTuple):
    hits: list[list[Hit]]
    # By key, when they were asked for.
    values: dict[int, Series]
    novelties: list[float | None]


def search(engine: Engine, name: str, queries: Sequence[Query], options: Options) -> Results:
    for _ in range(VALUE_ATTEMPTS):
        collection = engine.recent.get(name)
        loaded = engine.replicas.current(collection)
        hits, novelties = _hits(engine, collection, loaded, queries, options)
        if not options.with_values:
            return Results(hits, {}, novelties)
        records = [hit.record for found in hits for hit in found]
        if reading.affordable(collection, records) < len(records):
            detail = f"The hits have over {MAX_RETURNED_POINTS} values. Ask for fewer of them."
            raise Invalid("reply_too_large", detail, field="include_values")
        with engine.database.read() as connection:
            values = series.values(connection, collection, records)
        if len(values) == len({record.key for record in records}):
            return Results(hits, values, novelties)
    raise Unavailable("hits_changing", "The hits kept being replaced as they were read. Try again.")


def search_at_once(
    engine: Engine, name: str, queries: Sequence[Query], options: Options
) -> Results | None:
    """For queries of up to `BRIEF_POINTS`. None unless it is sure to be brief, and never to wait.

    Handing such a search to another thread would take longer than doing it.
    """
    unusual = options.metric or options.channels or options.exact or options.novelty
    picky = options.conditions or options.group_by or options.k > BRIEF_HITS
    if unusual or picky or options.with_values or not engine.database.local:
        return None
    if (collection := engine.recent.unchanged(name)) is None:
        return None
    with engine.replicas.at_hand(collection) as loaded:
        if not (loaded and loaded.warm.is_set()) or loaded.replica.vectors.usual_work > BRIEF_WORK:
            return None
        rows, as_sent = loaded.replica.row_of_id, not loaded.fit.embedder.encoders
        if all(query in rows if isinstance(query, str) else as_sent for query in queries):
            with suppress(NotBrief):
                hits, _ = _hits(engine, collection, loaded, queries, options._replace(brief=True))
                return Results(hits, {}, [])
    return None


def _hits(
    engine: Engine,
    collection: Collection,
    loaded: Loaded | None,
    queries: Sequence[Query],
    options: Options,
) -> tuple[list[list[Hit]], list[float | None]]:
    if options.rerank:
        check_reranks((loaded or collection).config, "rerank")
    channels = collection.channels
    queries = [q if isinstance(q, str) else as_query_of(channels, q) for q in queries]
    if loaded and options.metric:
        return _hits_by_metric(engine, collection, loaded, queries, options.metric, options), []
    unknown: dict[int, Series] = {}
    digests = [_digest(engine, collection, loaded, query, unknown) for query in queries]
    if loaded is None:
        return [[] for _ in queries], [None for _ in queries if options.novelty]
    replica, embedder = loaded.replica, loaded.fit.embedder
    embedded: dict[int, Floats] = {}
    if unknown:
        embedded = dict(zip(unknown, _embedded(embedder, list(unknown.values())), strict=True))
    scan = None
    if options.channels:
        check_named(embedder.channel_columns, options.channels, _sent(queries))
        columns = [embedder.channel_columns[name] for name in sorted(set(options.channels))]
        scan = Columns(replica.vectors, columns)
    with replica.lock.read_lock():
        probes = [
            Probe(
                embedded[digest] if digest in embedded else replica.vector_of(digest),
                digest,
                _own_row(replica, query),
            )
            for query, digest in zip(queries, digests, strict=True)
        ]
        ranking = Ranking(replica, options)
        hits = ranking.scanned(scan, probes) if scan else ranking.hits(probes)
        if not (scan or options.exact or options.conditions or loaded.warm.is_set()):
            loaded.warm.set()
        return hits, ranking.novelties(probes) if options.novelty else []


def _hits_by_metric(
    engine: Engine,
    collection: Collection,
    loaded: Loaded,
    queries: Sequence[Query],
    metric: Metric,
    options: Options,
) -> list[list[Hit]]:
    replica, shapes, embedder = loaded.replica, loaded.shapes, loaded.fit.embedder
    check_named(embedder.layout.grid.channels, options.channels, _sent(queries))
    with replica.lock.read_lock():
        ranking, vectors = Ranking(replica, options), replica.vectors.array
        records, digests, live = ranking.detach(), replica.digests.array, replica.live.mask.copy()
        rows = [_own_row(replica, query) for query in queries]
    comparison = shapes.comparison(metric, options.channels, records, vectors, digests, live)

    def probe(query: Query, row: int) -> Probe:
        if row != NO_ROW and comparison.present[row]:
            return Probe(comparison.stored(row), digests[row], row)
        values = reading.get(engine, collection.name, query)[1] if isinstance(query, str) else query
        subject = shapes.query(metric, values, lambda: _embedded(embedder, [values])[0])
        return Probe(subject, codec.digest(codec.encode_series(values)), row)

    probes = list(map(probe, queries, rows))
    check_steps(comparison.steps([one.subject for one in probes], ranking.allowed_rows()))
    return ranking.scanned(comparison, probes)


def _own_row(replica: Replica, query: Query) -> int:
    return replica.row_of_id.get(query, NO_ROW) if isinstance(query, str) else NO_ROW


def _sent(queries: Sequence[Query]) -> list[Series]:
    return [query for query in queries if not isinstance(query, str)]


def _embedded(embedder: Embedder, queries: Sequence[Series]) -> Floats:
    check_queries(embedder.recipe.views, queries)
    return embedder.embed_series(queries)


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
