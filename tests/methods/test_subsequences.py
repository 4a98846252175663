import numpy as np
import pytest

from app.errors import Invalid
from app.methods.series import Channel
from app.methods.subsequences import matching, tapes
from app.methods.subsequences.pattern import Pattern
from app.methods.subsequences.recording import Recording
from app.methods.subsequences.tapes import Search, find
from tests.methods import naive
from tests.support.data import walks

RANDOM = np.random.default_rng(0)
(WALK,), NOISE = walks(1, 9000), RANDOM.normal(size=9000)
STEPS = np.arange(9000)
SIGNALS = {
    "walk": WALK,
    "noise": NOISE,
    "large offset": 1e12 + WALK,
    "tiny": 1e-150 * WALK,
    "spikes beside a whisper": np.where(STEPS % 1000 == 0, 1e9, 1e-4 * NOISE),
    "flat stretches": np.where(STEPS // 700 % 2, 0.1, WALK),
    "gaps": np.where((STEPS % 811 == 0) | (STEPS // 1000 == 5), np.nan, WALK),
}


def recording(channels):
    return Recording({}).with_piece(0, channels)


def found(values, pattern, by_shape=True, k=12):
    search = Search(Pattern.of(pattern[None], by_shape), ("",), k, np.inf, None, None)
    return find([recording([Channel("", row)]) for row in np.atleast_2d(values)], search)


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("length", [3, 100, 700])
@pytest.mark.parametrize("by_shape", [True, False])
def test_matches_are_the_best_windows_of_a_naive_profile(signal, length, by_shape):
    values = SIGNALS[signal]
    pattern = values[8200 : 8200 + length] + np.nanstd(values[8200:8300]) * NOISE[:length]
    profile, matches = naive.profile(values, pattern, by_shape), found(values, pattern, by_shape)
    distances, starts = [m.distance for m in matches], [m.start for m in matches]
    np.testing.assert_allclose(distances, profile[starts], rtol=1e-7, atol=1e-7 * by_shape)
    # Ties may fall either way, so each match is held to the best that was still free.
    for match in matches:
        assert match.distance <= profile.min() * (1 + 1e-7) + 1e-7 * by_shape
        profile[max(0, match.start - length + 1) : match.start + length] = np.inf
    assert len(matches) == 12 or profile.min() == np.inf


@pytest.mark.parametrize("signal", ["walk", "flat stretches", "gaps"])
def test_distances_match_stumpy(signal):
    from stumpy import mass

    for pattern in (WALK[::-1][:50].copy(), np.full(50, 7.0)):
        profile, matches = mass(pattern, SIGNALS[signal]), found(SIGNALS[signal], pattern, k=999)
        expected = profile[[match.start for match in matches]]
        np.testing.assert_allclose([match.distance for match in matches], expected, atol=1e-4)
        assert matches[0].distance == pytest.approx(profile.min(), abs=1e-4)


def test_flat_windows_are_at_zero_from_flat_and_at_the_root_of_the_length_from_the_rest():
    values = np.concatenate([np.full(16, 0.1), np.full(16, 1e9 / 3), NOISE[:16]])
    assert [m.distance for m in found(values, np.full(16, 0.3))] == pytest.approx([0, 0, 4])


def test_a_search_that_bounds_cannot_shorten_is_refused_unless_it_matches_exactly(monkeypatch):
    monkeypatch.setattr(matching, "MAX_WINDOW_STEPS", 1e5)
    ramp = STEPS.astype(float)
    assert len(found(ramp, ramp[:50], k=3)) == 3
    with pytest.raises(Invalid, match="equally well"):
        found(ramp, ramp[:50] ** 2, k=3)


def test_a_pause_is_a_gap_even_among_repeated_times():
    times = np.arange(10**6) // 100 + 3600.0 * (np.arange(10**6) >= 500)
    assert recording([Channel("", times, times)]).breaks("", None).tolist() == [500]


def test_recordings_on_one_tape_or_on_several_give_the_same_matches(monkeypatch):
    rows, pattern = WALK.reshape(30, 300), NOISE[:-41:-1].cumsum()
    each = [naive.best_apart(naive.profile(row, pattern), 40, 12) for row in rows]
    expected = sorted((d, n, start) for n, best in enumerate(each) for d, start in best)[:12]
    for own_tape in (10, 1000):
        monkeypatch.setattr(tapes, "OWN_TAPE", own_tape)
        np.testing.assert_allclose(found(rows, pattern), expected, atol=1e-9)


def test_short_channels_take_no_room_beside_a_long_one():
    short = [Channel(str(n), WALK[:10]) for n in range(10)]
    assert recording([Channel("long", WALK), *short]).nbytes < 1.2 * WALK.nbytes


def test_a_pause_beyond_the_shortest_channel_does_not_reach_into_the_next_recording():
    times = STEPS[:20] + 100.0 * (STEPS[:20] >= 15)
    uneven = recording([Channel("x", WALK[:20], times), Channel("y", WALK[:10], times[:10])])
    following = recording([Channel(name, NOISE[:10]) for name in "xy"])
    search = Search(Pattern.of(np.tile(NOISE[:10], (2, 1)), True), ("x", "y"), 1, 1e-6, None, None)
    assert [match.position for match in find([uneven, following], search)] == [1]
