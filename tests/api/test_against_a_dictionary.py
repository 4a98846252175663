"""Any sequence of writes and searches, with builds going on behind, matches a dictionary."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.client import ids
from tests.support.data import walks, z_normalised

POOL = walks(40, 16)
names = st.integers(0, 45).map("s{}".format)
rows = st.integers(0, len(POOL) - 1)
labels = st.sampled_from(["a", "b", None])


class Machine(RuleBasedStateMachine):
    def __init__(self, api, preset):
        super().__init__()
        self.collection, self.preset, self.model = api.collection(preset=preset), preset, {}

    def teardown(self):
        self.collection.call("DELETE", status=204)

    @rule(
        batch=st.dictionaries(names, st.tuples(rows, labels), min_size=1, max_size=30),
        twice=st.booleans(),
    )
    def upsert(self, batch, twice):
        series = [
            {"id": n, "values": POOL[r].tolist(), "label": label} for n, (r, label) in batch.items()
        ]
        if twice:
            self.collection.upsert_later([s | {"values": s["values"][::-1]} for s in series])
        self.collection.upsert(series)
        self.model |= batch

    @rule(name=names)
    def delete(self, name):
        self.collection.series("DELETE", name, status=204 if self.model.pop(name, None) else 404)

    @rule(label=labels)
    def delete_by_label(self, label):
        kept = {name: item for name, item in self.model.items() if item[1] != label}
        done = self.collection.call(
            "POST", "/delete", {"filter": [{"field": "label", "eq": label}]}
        )
        assert done == {"deleted": len(self.model) - len(kept)}
        self.model = kept

    @rule(name=names, label=labels)
    def relabel(self, name, label):
        self.collection.series(
            "PATCH", name, {"label": label}, status=200 if name in self.model else 404
        )
        if name in self.model:
            self.model[name] = self.model[name][0], label

    @rule(row=rows, k=st.integers(1, 50), left_out=st.sampled_from(["a", "b", "neither"]))
    def search(self, row, k, left_out):
        hits = self.collection.search(POOL[row], k=k, filter=[{"field": "label", "ne": left_out}])
        distances = {
            name: np.linalg.norm(z_normalised(POOL[stored]) - z_normalised(POOL[row]))
            for name, (stored, label) in self.model.items()
            if label != left_out
        }
        assert len({*ids(hits)} & {*distances}) == len(hits) == min(k, len(distances))
        if 0 in distances.values():
            assert distances[hits[0]["id"]] == 0
        if self.preset == "plain":
            assert [distances[name] for name in ids(hits)] == sorted(distances.values())[:k]

    @invariant()
    def holds_what_the_dictionary_holds(self):
        expected = {name: label for name, (_, label) in self.model.items()}
        assert {h["id"]: h["label"] for h in self.collection.search(POOL[0], k=100)} == expected
        described = self.collection.describe()
        assert (described["count"], described["pending"]) == (len(expected), 0)


@pytest.mark.parametrize("kind", ["plain", "fast"])
def test_writes_and_searches_match_a_dictionary(api, kind):
    options = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(lambda: Machine(api, kind), settings=options)
