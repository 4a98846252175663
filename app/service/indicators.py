"""Explains clusters by numbers in the series' metadata, which had no part in making them."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from app.index.attributes import field_value, is_number
from app.limits import MAX_FIELDS
from app.methods.arrays import Floats, Ints
from app.methods.learn.clusterers import NOISE
from app.store.series import Record

QUANTILES = {"p5": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}
SAMPLE, USUAL_FIELDS = 200, MAX_FIELDS // 4


def indicators(
    records: Sequence[Record], clusters: Ints, fields: Sequence[str] | None
) -> list[dict[str, Any]]:
    """Those that differ most between clusters come first. Noise is left out."""
    if fields is None:
        some = (msgspec.json.decode(r.metadata) for r in records[:: 1 + len(records) // SAMPLE])
        numeric = {key for one in some for key, value in one.items() if is_number(value)}
        fields = sorted(numeric)[:USUAL_FIELDS]
    found = []
    for field in fields:
        cells = (field_value(record, field) for record in records)
        values = np.array([cell if is_number(cell) else np.nan for cell in cells], float)
        if (known := ~np.isnan(values) & (clusters != NOISE)).any():
            found.append({"field": field, **_compared(values[known], clusters[known])})
    return sorted(found, key=lambda indicator: -(indicator["effect"] or 0))


def _compared(values: Floats, clusters: Ints) -> dict[str, Any]:
    from scipy.stats import kruskal

    groups = {number: values[clusters == number] for number in np.unique(clusters).tolist()}
    described = [
        {"cluster": number, "count": len(own)}
        | dict(zip(QUANTILES, np.quantile(own, [*QUANTILES.values()]).tolist(), strict=True))
        for number, own in groups.items()
    ]
    if len(groups) < 2 or values.min() == values.max():
        return {"p_value": None, "effect": None, "clusters": described}
    statistic, p_value = map(float, kruskal(*groups.values()))
    return {"p_value": p_value, "effect": statistic / (len(values) - 1), "clusters": described}
