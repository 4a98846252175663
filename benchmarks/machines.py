"""Generated vibration of machines with faulty bearings."""

from itertools import product
from typing import Any

import numpy as np


def machine_signals(
    each: int, seed: int = 0, length: int = 8192, rate: int = 12_000
) -> list[dict[str, Any]]:
    """A shaft's tones and noise, with impacts that ring alike and repeat by the fault."""
    random, times = np.random.default_rng(seed), np.arange(length) / rate
    faults, series = {"none": 0, "cage": 47, "ball": 71, "outer": 107, "inner": 162}, []
    for (fault, frequency), n in product(faults.items(), range(each)):
        speed, phases = random.uniform(0.99, 1.01), random.random(4)
        tones = sum(np.sin(2 * np.pi * (30 * h * speed * times + phases[h])) / h for h in (1, 2, 3))
        values = tones + random.normal(0, 0.5, length)
        if frequency:
            since = (times + phases[0]) % (1 / (frequency * speed))
            values += (
                random.uniform(1.5, 2.5) * np.exp(-900 * since) * np.sin(2 * np.pi * 3000 * since)
            )
        series.append(
            {"id": f"{fault}-{seed}-{n}", "label": fault, "values": values.round(3).tolist()}
        )
    return series
