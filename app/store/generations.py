"""Generation rows, their fitted arrays and their vectors."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from app.methods.arrays import Arrays, Floats, Ints
from app.methods.layout import Normalize
from app.methods.parallel import slices
from app.store import codec
from app.store.collections import Collection
from app.store.tables import generation_chunks, segments
from app.store.tables import generations as table

Part = Literal["fit", "graph"]
# The version of the vectors that a generation was built on.
BUILT = 0


@dataclass(frozen=True)
class Generation:
    id: int
    collection_id: int
    config: dict[str, Any]
    normalize: Normalize
    channels: list[str]
    # Generations with the same fit give the same vectors.
    fit_id: str
    # The collection's searchable series and churn when the transforms were fitted ...
    fit_size: int
    fit_churn: int
    # ... and when the graph was built on them, having found that they still suit.
    size: int
    churn: int
    # The collection's version when the build began. All later changes are recorded for it.
    version: int


class Segment(NamedTuple):
    keys: Ints
    digests: Ints
    vectors: Floats

    def take(self, which: Any) -> "Segment":
        return Segment(self.keys[which], self.digests[which], self.vectors[which])


_by_id = select(table).where(table.c.id == bindparam("wanted"))


def create(connection: Connection, generation: Generation, fit: Arrays) -> Generation:
    """Stores it under a new id."""
    values = {name: value for name, value in asdict(generation).items() if name != "id"}
    new_id = connection.execute(insert(table).values(values).returning(table.c.id)).scalar_one()
    put_arrays(connection, new_id, "fit", fit)
    return replace(generation, id=new_id)


def get(connection: Connection, generation_id: int) -> Generation:
    return Generation(*connection.execute(_by_id, {"wanted": generation_id}).one())


def current(connection: Connection, collection: Collection) -> Generation | None:
    return None if collection.generation_id is None else get(connection, collection.generation_id)


def remove_unused(connection: Connection, collection: Collection) -> None:
    used = [id for id in (collection.generation_id, collection.next_generation_id) if id]
    owned = table.c.collection_id == collection.id
    connection.execute(delete(table).where(owned, table.c.id.not_in(used)))


def put_arrays(connection: Connection, generation_id: int, part: Part, arrays: Arrays) -> None:
    for number, data in enumerate(codec.chunks(codec.encode_arrays(arrays))):
        row = {"generation_id": generation_id, "part": part, "number": number, "data": data}
        connection.execute(insert(generation_chunks), row)


def get_arrays(connection: Connection, generation_id: int, part: Part) -> Arrays:
    columns = generation_chunks.c
    query = select(columns.data).where(columns.generation_id == generation_id, columns.part == part)
    data = b"".join(connection.scalars(query.order_by(columns.number)))
    return codec.decode_arrays(data) if data else {}


def add_segment(connection: Connection, generation_id: int, version: int, new: Segment) -> None:
    size = max(1, codec.CHUNK_BYTES // (new.vectors.itemsize * new.vectors.shape[1]))
    for part in map(new.take, slices(len(new.keys), size)):
        row = {"generation_id": generation_id, "version": version, "first_key": int(part.keys[0])}
        connection.execute(insert(segments), {**row, "data": codec.encode_arrays(part._asdict())})


def read_segments(
    connection: Connection, generation_id: int, first_version: int, last_version: int
) -> Iterator[Segment]:
    query = (
        select(segments.c.data)
        .where(segments.c.generation_id == generation_id)
        .where(segments.c.version.between(first_version, last_version))
        .order_by(segments.c.version, segments.c.first_key)
        .execution_options(yield_per=64)
    )
    with connection.execute(query) as rows:
        for (data,) in rows:
            yield Segment(**codec.decode_arrays(data))
