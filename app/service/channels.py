"""Which channels a write or a query may have."""

from collections.abc import Iterable, Sequence

from app.errors import Invalid
from app.limits import MAX_CHANNELS
from app.methods.series import UNNAMED, Series


def check_channels(known: Sequence[str], batch: Iterable[tuple[str, Series]]) -> None:
    names = set(known)
    for series_id, series in batch:
        names.update(channel.name for channel in series)
        if UNNAMED in names and len(names) > 1:
            detail = (
                f"Series {series_id!r}: plain values and named channels cannot be compared, so a "
                "collection holds only one of the two."
            )
            raise Invalid("channel_mismatch", detail, series=series_id, field="channels")
        if len(names) > MAX_CHANNELS:
            detail = f"Series {series_id!r}: a collection has at most {MAX_CHANNELS} channel names."
            raise Invalid("too_many_channels", detail, series=series_id, field="channels")


def as_query_of(known: Sequence[str], query: Series) -> Series:
    """Plain values stand for a collection's only channel, whatever its name."""
    if len(known) == 1 and query[0].name == UNNAMED:
        return (query[0]._replace(name=known[0]),)
    for channel in query:
        if known and channel.name not in known:
            sent = "plain values" if channel.name == UNNAMED else f"a channel {channel.name!r}"
            held = "plain values" if UNNAMED in known else "the channels " + ", ".join(known)
            detail = f"The query has {sent}, but the collection has {held}."
            raise Invalid("channel_mismatch", detail, field="channels")
    return query
