"""The schema. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

schema = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# Sorts alike in both databases, whatever the locale.
BYTE_ORDERED = Text().with_variant(Text(collation="C"), "postgresql")


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _owner(table: str, kind: Any = Integer, nullable: bool = False, **options: Any) -> Column[Any]:
    reference = ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return Column(f"{table}_id", kind, reference, nullable=nullable, **options)


# Ids are never reused, so a cache keyed by one cannot confuse a collection with its namesake.
collections = Table(
    "collections",
    schema,
    Column("id", Integer, primary_key=True),
    _required("name", BYTE_ORDERED, unique=True, index=True),
    _required("config", JSON),
    Column("normalize", Text),
    _required("channel_counts", JSON),
    _required("version", BigInteger),
    _required("next_key", BigInteger),
    _required("size", BigInteger),
    _required("pending", BigInteger),
    _required("failed", BigInteger),
    _required("churn", BigInteger),
    Column("generation_id", Integer),
    Column("next_generation_id", Integer),
    Column("build_error", Text),
    _required("created_at", Double),
    sqlite_autoincrement=True,
)

# A key stands for one set of values: the first `pieces` pieces of its source. New values under the
# same id get a new key, and so does a series once its appends have been embedded.
series = Table(
    "series",
    schema,
    _owner("collection", primary_key=True),
    Column("key", BigInteger, primary_key=True),
    _required("id", BYTE_ORDERED),
    Column("label", Text),
    # Whether a classifier wrote the label.
    _required("predicted", Boolean),
    _required("metadata", Text),
    Column("start_time", Double),
    _required("length", BigInteger),
    _required("digest", BigInteger),
    # Channel names, one to a line.
    _required("channels", Text),
    _required("vector_size", Integer),
    _required("source", BigInteger),
    _required("pieces", Integer),
    _required("appends", BigInteger),
    Column("tail", Text),
    _required("state", Text),
    Column("error", Text),
    Column("embedded_at", BigInteger),
    _required("version", BigInteger),
    Index(None, "collection_id", "id", unique=True),
    Index(None, "collection_id", "version"),
)

series_chunks = Table(
    "series_chunks",
    schema,
    _owner("collection", primary_key=True),
    Column("source", BigInteger, primary_key=True),
    Column("piece", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("start", BigInteger),
    _required("data", LargeBinary),
)

# Tells API processes which vectors to hide. A new generation drops those from before its build.
removals = Table(
    "removals",
    schema,
    _owner("collection", primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("key", BigInteger, primary_key=True),
)

generations = Table(
    "generations",
    schema,
    Column("id", Integer, primary_key=True),
    _owner("collection", index=True),
    _required("config", JSON),
    _required("normalize", Text),
    _required("channels", JSON),
    _required("fit_id", Text),
    _required("fit_size", BigInteger),
    _required("fit_churn", BigInteger),
    _required("size", BigInteger),
    _required("churn", BigInteger),
    _required("version", BigInteger),
    sqlite_autoincrement=True,
)

generation_chunks = Table(
    "generation_chunks",
    schema,
    _owner("generation", primary_key=True),
    Column("part", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("data", LargeBinary),
)

# Vectors, a batch to a row. Version 0 marks the ones that the generation was built on.
segments = Table(
    "segments",
    schema,
    _owner("generation", primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("first_key", BigInteger, primary_key=True),
    _required("data", LargeBinary),
)

jobs = Table(
    "jobs",
    schema,
    Column("id", Text, primary_key=True),
    _owner("collection", nullable=True),
    _required("kind", Text),
    _required("parameters", JSON),
    _required("state", Text),
    _required("attempt", Integer),
    _required("failures", Integer),
    # When a queued job may start, or a running job's lease ends, or a finished job ended.
    _required("due_at", Double),
    _required("progress", Double),
    Column("error", Text),
    _required("created_at", Double),
    Index(None, "state", "due_at"),
    Index(None, "created_at", "id"),
    Index(None, "collection_id", "kind", "state"),
)

job_chunks = Table(
    "job_chunks",
    schema,
    _owner("job", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    _required("data", LargeBinary),
)
