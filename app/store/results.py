"""What a job was given beyond its parameters, and what it found."""

from typing import Literal

from sqlalchemy import Connection, delete, insert, select

from app.store import codec
from app.store.tables import job_chunks as table

# A page is one chunk. The others are cut into as many as they need.
Part = Literal["input", "table", "summary", "model", "page"]


def put(connection: Connection, job_id: str, part: Part, data: bytes) -> None:
    for number, chunk in enumerate(codec.chunks(data)):
        put_chunk(connection, job_id, part, number, chunk)


def put_chunk(connection: Connection, job_id: str, part: Part, number: int, data: bytes) -> None:
    row = {"job_id": job_id, "part": part, "number": number, "data": data}
    connection.execute(insert(table), row)


def get(connection: Connection, job_id: str, part: Part) -> bytes:
    query = select(table.c.data).filter_by(job_id=job_id, part=part).order_by(table.c.number)
    return b"".join(connection.scalars(query))


def chunk(connection: Connection, job_id: str, part: Part, number: int) -> bytes | None:
    query = select(table.c.data).filter_by(job_id=job_id, part=part, number=number)
    data: bytes | None = connection.scalar(query)
    return data


def page(connection: Connection, job_id: str, number: int) -> tuple[bytes | None, bool]:
    """A page, and whether another follows."""
    following = select(table.c.number).filter_by(job_id=job_id, part="page", number=number + 1)
    return chunk(connection, job_id, "page", number), bool(connection.scalar(following))


def remove(connection: Connection, job_id: str, *parts: Part) -> None:
    connection.execute(delete(table).where(table.c.job_id == job_id, table.c.part.in_(parts)))
