from typing import get_args

import numpy as np
import pytest
import timm
import torch
from pyts.image import RecurrencePlot
from scipy.ndimage import uniform_filter1d

from app.methods.views import AnyView, Hydra, Image, MiniRocket, backbone, device, minirocket, plots
from app.methods.views.persistence import curves, quantised
from app.methods.views.quantiles import interval_quantiles, intervals
from app.methods.views.signal import smooth_slopes
from tests.methods import naive
from tests.support.data import walks
from tests.support.fitting import default_embedder

VIEWS = [view(kind=view.tag()) for view in get_args(get_args(AnyView)[0]) if view.tag() != "vector"]
VIEWS += [Image(kind="image", plot=plot) for plot in ("difference", "area")]


def panel(count, channels, length):
    return walks(count * channels, length).reshape(count, channels, length).astype(np.float32)


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: getattr(view, "plot", view.kind))
@pytest.mark.parametrize(("channels", "length"), [(1, 16), (3, 101)])
def test_features_are_finite_and_independent_of_the_batch(view, channels, length):
    sample = panel(20, channels, length)
    sample[0], sample[1], sample[2] = 0, 1e6, np.arange(length)
    state = view.fit(sample)
    features = view.features(sample, state)
    assert features.dtype == np.float32
    assert np.isfinite(features).all()
    assert not np.allclose(features[3], features[4])
    np.testing.assert_allclose(view.features(sample[3:4], state)[0], features[3], atol=0.02)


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


def test_the_life_curve_of_a_worked_example():
    life, _ = curves([quantised(np.array([[0.0, 4, 2, 3, 1]]))])
    assert life[0].tolist() == [0] + [0.5] * 25 + [0.875] * 25 + [1] * 25 + [0.875] * 25


def test_curves_match_their_twin():
    rows = quantised(np.vstack([walks(10, 50), np.ones(50), np.arange(50)]))
    for row, life, betti in zip(rows, *curves([rows]), strict=True):
        bars = naive.bars(row)
        alive = [[d - b for b, d in bars if b <= level < d] for level in range(101)]
        assert betti.tolist() == list(map(len, alive))
        total = sum(d - b for b, d in bars) or 1
        np.testing.assert_allclose(life, [sum(lives) / total for lives in alive], atol=1e-6)


def test_the_recurrence_plot_matches_pyts():
    sample = panel(4, 1, 32)
    expected = RecurrencePlot().transform(sample[:, 0])
    expected /= expected.max(axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(plots.recurrence(torch.from_numpy(sample)), expected, atol=1e-6)


def test_the_other_plots_of_a_ramp():
    ramp = torch.tensor([[[0.0, 1, 2]]])
    assert plots.area(ramp)[0].tolist() == [[0, 0, 1], [0, 0.5, 1], [0, 1, 1]]
    assert plots.difference(ramp)[0, 2].tolist() == [1, 0.75, 0.5]


def test_the_trimmed_network_matches_timm():
    sample, view = panel(3, 1, 64), Image(kind="image")
    model = timm.create_model(view.backbone, pretrained=True).eval()
    config = timm.data.resolve_model_data_config(model)
    mean, deviation = (torch.tensor(config[key])[:, None, None] for key in ("mean", "std"))
    images = (plots.recurrence(torch.from_numpy(sample))[:, None] - mean) / deviation
    with torch.no_grad():
        (maps,) = model.forward_intermediates(images, [view.stage], intermediates_only=True)
    expected = torch.nn.functional.adaptive_avg_pool2d(maps, 2).flatten(1)
    found = torch.from_numpy(view.features(sample, {})) ** 2
    assert torch.cosine_similarity(found, expected).min() > 0.999


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_vectors_agree_between_precisions(monkeypatch, dtype):
    def use(dtype):
        monkeypatch.setattr(device, "chosen", lambda: (torch.device("cpu"), dtype))
        network = backbone.Backbone("resnet18.a1_in1k", 2)
        monkeypatch.setattr(backbone, "load", lambda *_: network)

    use(torch.float32)
    embedder, sample, exact = default_embedder(walks(100, 64))
    use(dtype)
    assert (embedder.embed(sample.take(slice(8))) * exact[:8]).sum(axis=1).min() >= 0.999
