from typing import get_args

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from pyts.approximation import DiscreteFourierTransform
from scipy.ndimage import uniform_filter1d
from scipy.signal import welch

from app.methods.series import Channel, Series
from app.methods.views import EveryView, minirocket
from app.methods.views.descriptors import BeamAngles, Dft, Dwt
from app.methods.views.hydra import Hydra
from app.methods.views.minirocket import MiniRocket
from app.methods.views.quantiles import interval_quantiles, intervals
from app.methods.views.rocket import Rocket
from app.methods.views.signal import smooth_slopes
from app.methods.views.spectra import Envelope, Signal, Spectrogram, Welch
from app.methods.views.summaries import Summaries
from tests.methods import naive
from tests.support.data import walks
from tests.support.fitting import inputs_of

VIEWS = [view(kind=view.tag()) for view in get_args(EveryView) if view.tag() != "vector"]


def panel(count, channels, length):
    return walks(count * channels, length).reshape(count, channels, length).astype(np.float32)


def features(view, sample):
    inputs = inputs_of(view, sample)
    return view.features(inputs, view.fit(inputs))


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.kind)
@pytest.mark.parametrize(("channels", "length"), [(1, 16), (3, 101)])
def test_features_are_finite_and_independent_of_the_batch(view, channels, length):
    sample = panel(12, channels, length)
    sample[0], sample[1], sample[2] = 0, 1e6, np.arange(length)
    inputs = inputs_of(view, sample)
    state = view.fit(inputs)
    found = view.features(inputs, state)
    assert found.dtype == np.float32
    assert np.isfinite(found).all()
    assert not np.allclose(found[3], found[4])
    np.testing.assert_allclose(view.features(inputs[3:4], state)[0], found[3], atol=0.05)


@pytest.mark.parametrize("channels", [1, 3])
def test_minirocket_matches_its_twin(channels):
    sample, view = panel(5, channels, 41), MiniRocket(kind="minirocket", biases_per_kernel=6)
    state = view.fit(sample)
    biases, expected = iter(state["biases"]), []
    for k, (dilation, mixture) in enumerate(
        zip(state["dilations"], state["mixtures"], strict=True)
    ):
        signal = sample[0, mixture[mixture >= 0]].sum(axis=0)
        response = naive.convolve(signal, minirocket.WEIGHTS[k % 84], dilation)
        if (k + k // 84) % 2:
            response = response[4 * dilation : -4 * dilation]
        expected += [np.mean(response > next(biases)) for _ in range(state["shares"][k])]
    assert len(expected) == 6 * 84
    np.testing.assert_allclose(view.features(sample, state)[0], expected, atol=1e-6)


@pytest.mark.parametrize("channels", [1, 3])
def test_hydra_matches_its_twin(channels):
    sample, view = panel(2, channels, 41), Hydra(kind="hydra", groups=4)
    state, expected = view.fit(sample), []
    for g, (dilation, mixture) in enumerate(
        zip(state["dilations"], state["mixtures"], strict=True)
    ):
        signal = sample[1, mixture[mixture >= 0]].sum(axis=0)
        signal = np.diff(signal, prepend=signal[0]) if g % 2 else signal
        responses = np.array([naive.convolve(signal, w, dilation) for w in state["weights"][g]])
        won = np.bincount(responses.argmax(axis=0), responses.max(axis=0), 8)
        expected.append(
            np.column_stack([won.clip(0), np.bincount(responses.argmin(axis=0), None, 8)])
        )
    np.testing.assert_allclose(view.features(sample, state)[1] ** 2, np.ravel(expected), atol=1e-3)


@pytest.mark.parametrize("length", [9, 16, 77])
def test_interval_quantiles_match_numpy(length):
    rows, expected = panel(3, 1, length)[:, 0].round(), []
    for start, stop, count in intervals(length, 5):
        part = rows[:, start:stop]
        found = np.quantile(part, np.linspace(0, 1, count) if count > 1 else [0.5], axis=1)
        found[1::2] -= part.mean(axis=1)
        expected += list(found)
    found = interval_quantiles(rows, rows.argsort(), intervals(length, 5))
    np.testing.assert_allclose(found, np.transpose(expected), atol=1e-5)


def test_smooth_slopes_match_scipy():
    sample = panel(2, 3, 16)
    expected = np.diff(uniform_filter1d(sample, 5, mode="nearest"))
    np.testing.assert_allclose(smooth_slopes(sample), expected, atol=1e-5)


def test_rocket_matches_its_twin():
    sample, view = panel(2, 3, 41), Rocket(kind="rocket", kernels=50)
    state, expected = view.fit(sample), []
    for (size, dilation, padding), weights, bias, mixture in zip(*state.values(), strict=True):
        signal = np.pad(sample[1, mixture[mixture >= 0]].sum(axis=0), padding)
        windows = sliding_window_view(signal, (size - 1) * dilation + 1)[:, ::dilation]
        response = windows @ weights[:size] + bias
        expected.append([response.max(), (response > 0).mean()])
    np.testing.assert_allclose(view.features(sample, state)[1], np.ravel(expected, "F"), atol=1e-3)


def test_beam_angles_at_a_peak_and_on_a_line():
    peak = np.array([[[0, 1, 2, 3, 4, 3, 2, 1, 0]]], np.float32)
    found = features(BeamAngles(kind="beam_angles", reach=2), peak)
    np.testing.assert_allclose(found, [[0, 45, 90, 45, 0]], atol=1e-4)


def test_fourier_and_wavelet_coefficients():
    sample = panel(3, 1, 16)
    expected = DiscreteFourierTransform(n_coefs=9).fit_transform(sample[:, 0]) / 4
    np.testing.assert_allclose(features(Dft(kind="dft", values=9), sample), expected, atol=1e-4)
    for part, sign in (("approximation", 1), ("detail", -1)):
        expected = (sample[:, 0, ::2] + sign * sample[:, 0, 1::2]) / 2**0.5
        np.testing.assert_allclose(
            features(Dwt(kind="dwt", part=part), sample), expected, atol=1e-5
        )


def test_summaries_use_the_times_and_skip_gaps():
    timed = Channel("a", np.array([4, np.nan, 1, 3]), np.array([40.0, 5, 10, 30]))
    found = Summaries(kind="summaries").read(Series((timed, Channel("b", np.array([np.nan])))))
    np.testing.assert_allclose(found, [[3, 1, 4, 8 / 3, 1, 4, 3], [0, *[np.nan] * 6]], rtol=1e-6)


def test_the_welch_spectrum_matches_scipy():
    signal = np.random.default_rng(0).normal(size=2048)
    found = Welch(kind="welch", segment=256).spectrum(Signal(signal))
    expected = 10 * np.log10(welch(signal, nperseg=256)[1])
    np.testing.assert_allclose(found[1:-1], expected[1:-1], atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 12_000])
def test_spectra_show_the_carrier_and_its_modulation_in_hertz_at_any_rate(rate):
    times = np.arange(rate) / rate
    signal = (2 + np.cos(2 * np.pi * 125 * times)) * np.cos(2 * np.pi * 2000 * times)
    series, common = (
        Series((Channel("", signal, times + 3600 * (times >= 0.5)),)),
        {"sample_rate": 8000.0},
    )
    assert Welch(kind="welch", **common).read(series).argmax() * 8000 / 1024 == 2000
    assert Envelope(kind="envelope", **common).read(series).argmax() * 8000 / 2048 == 125
    (image,) = Spectrogram(kind="spectrogram", **common).read(series)
    assert (image.argmax(axis=0) == 32).all()
