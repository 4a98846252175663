"""Which channels a write or a query may have."""

from collections.abc import Collection, Iterable, Sequence

from app.errors import Invalid
from app.limits import MAX_CHANNELS
from app.methods.series import UNNAMED, Series
from app.store.series import Draft, channels_in


def check_channels(known: Sequence[str], batch: Iterable[Draft]) -> None:
    names = set(known)
    for draft in batch:
        series_id = draft.id
        names.update(channels_in(draft.channels))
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
    if len(known) == 1 and [channel.name for channel in query.channels] == [UNNAMED]:
        if known[0] == UNNAMED:
            return query
        return query._replace(channels=(query.channels[0]._replace(name=known[0]),))
    for channel in query.channels:
        if known and channel.name not in known:
            sent = "plain values" if channel.name == UNNAMED else f"a channel {channel.name!r}"
            held = "plain values" if UNNAMED in known else "the channels " + ", ".join(known)
            detail = f"You sent {sent}, but the collection has {held}."
            raise Invalid("channel_mismatch", detail, field="channels")
    return query


def check_named(known: Collection[str], named: Sequence[str], queries: Collection[Series]) -> None:
    """The channels that a search is to compare."""
    for name in named:
        if name not in known:
            choice = ", ".join(filter(None, known)) or "none"
            detail = f"There is no channel {name!r} to compare. There are: {choice}."
            raise Invalid("channel_mismatch", detail, field="channels")
        if any(name not in (channel.name for channel in query.channels) for query in queries):
            detail = f"The query lacks the channel {name!r}, which is to be compared."
            raise Invalid("channel_mismatch", detail, field="channels")
