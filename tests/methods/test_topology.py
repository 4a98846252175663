import numpy as np
import pytest

from app.methods.topology import CURVES, Diagrams, quantised
from tests.methods import naive
from tests.support.data import walks

ROWS = np.vstack([walks(6, 50), np.ones(50), np.arange(50), np.arange(50) % 2])
BARS = [naive.bars(row) for row in quantised(ROWS)]


def test_the_worked_example():
    rows = np.array([[0.0, 4, 2, 3, 1]])
    diagram = Diagrams.of([rows])
    assert sorted(diagram.bars.tolist()) == [[1, 101], [26, 101], [51, 76]]
    (life,) = diagram.curve("stabilized_life").tolist()
    assert life == [0] + [0.5] * 25 + [0.875] * 25 + [1] * 25 + [0.875] * 25
    assert sorted(Diagrams.of([rows], infinite_bar=False).bars.tolist()) == [[26, 101], [51, 76]]


@pytest.mark.parametrize("name", CURVES)
def test_a_curve_matches_its_twin(name):
    expected = [naive.curve(bars, name) for bars in BARS]
    np.testing.assert_allclose(Diagrams.of([ROWS]).curve(name), expected, rtol=1e-5, atol=1e-6)


def test_landscapes_match_their_twin():
    for bars, found in zip(BARS, Diagrams.of([ROWS]).curve("landscapes", 3), strict=True):
        tents = [
            sorted([0, 0, 0, *(min(x - b, d - x) for b, d in bars)])[:-4:-1] for x in range(101)
        ]
        assert found.reshape(3, -1).T.tolist() == tents
