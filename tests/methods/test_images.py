import numpy as np
import pytest
import timm
import torch
from pyts import image as pyts

from app.methods.series import Channel, Series
from app.methods.views import backbone, device
from app.methods.views.panels import Panels
from app.methods.views.pictures import AngularField, LineGraph, RecurrencePlot, TransitionField
from tests.support.data import walks
from tests.support.fitting import default_embedder

pytestmark = pytest.mark.filterwarnings("ignore:Some quantiles are equal")


def rows(length):
    steps = np.arange(length)
    return np.vstack([walks(4, length), steps, steps % 2, steps == 9]).astype(np.float32)


def drawn(view, series):
    return view.draw(series[:, None], {})[:, 0].numpy()


@pytest.mark.parametrize("length", [32, 96])
@pytest.mark.parametrize(("form", "method"), [("sum", "summation"), ("difference", "difference")])
def test_angular_fields_match_pyts(length, form, method):
    expected = pyts.GramianAngularField(32, method=method).transform(rows(length).astype(float))
    found = drawn(AngularField(kind="angular_field", form=form, size=32), rows(length))
    np.testing.assert_allclose(2 * found - 1, expected, atol=1e-3)


@pytest.mark.parametrize("length", [32, 96])
def test_transition_fields_match_pyts(length):
    series = rows(length)[:5]
    expected = pyts.MarkovTransitionField(32, n_bins=8).transform(series.astype(float))
    found = drawn(TransitionField(kind="transition_field", size=32), series)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_transition_fields_of_few_levels_are_the_chances_between_those():
    series = np.array([[3] * 32, [0, 0, 0, 1] * 8], np.float32)
    flat, pulses = drawn(TransitionField(kind="transition_field", size=32, bins=40), series)
    assert (flat == 1).all()
    np.testing.assert_allclose(pulses[2:4, 2:4], [[2 / 3, 1 / 3], [1, 0]])


@pytest.mark.parametrize(
    ("dimension", "delay", "threshold"), [(1, 1, None), (3, 2, None), (2, 5, 1.5)]
)
def test_recurrence_plots_match_pyts(dimension, delay, threshold):
    series = rows(32 + (dimension - 1) * delay)
    expected = pyts.RecurrencePlot(dimension, delay, threshold).transform(series.astype(float))
    options = {"dimension": dimension, "delay": delay, "threshold": threshold, "size": 32}
    found = drawn(RecurrencePlot(kind="recurrence_plot", **options), series)
    np.testing.assert_allclose(
        found, expected / expected.max(axis=(1, 2), keepdims=True), atol=1e-5
    )


def test_a_line_graph_keeps_a_spike_that_averaging_would_lose():
    spike = (np.arange(1024) == 500).astype(np.float32)[None]
    (image,) = drawn(LineGraph(kind="line_graph", size=32), spike)
    expected = np.ones((32, 32))
    expected[-1] = expected[:, 500 // 32] = 0
    np.testing.assert_array_equal(image, expected)
    (filled,) = drawn(LineGraph(kind="line_graph", size=32, filled=True), rows(32)[4:5])
    assert (filled == 0).sum(axis=0)[[0, 15, 31]].tolist() == [1, 16, 32]


@pytest.mark.parametrize(
    ("channels", "grid"), [(1, (1, 1)), (2, (1, 2)), (17, (4, 5)), (36, (6, 6))]
)
def test_panels_follow_the_grid_rule(channels, grid):
    assert Panels(kind="panels").geometry(channels)[0] == (64 * grid[0], 64 * grid[1])


def test_panels_have_a_fixed_order_scale_and_colour():
    def series(rare, often, times):
        timed = Channel("often", np.array(often, float), np.array(times, float))
        return view.read(Series((Channel("rare", np.array([rare]), timed.times[:1]), timed)))

    view = Panels(kind="panels", outliers=0)
    sample = np.array([series(0.0, [0, 10, 0], [0, 50, 100]), series(np.nan, [5, 5], [7, 57])])
    full, partial = view.pixels(sample, view.fit(sample))
    inked = (partial < 255).any(axis=2)
    assert not inked[:, 64:].any(), "the missing channel's panel is empty"
    rows, columns = inked.nonzero()
    assert (rows.mean(), columns.max()) == (31.5, 33), "half way up, and for half of the time"
    assert inked[:, 1].sum() > inked[:, 16].sum() > 0, "markers are thicker than the line"
    assert (full[31, 65] < 255).any(), "a true zero is drawn"
    assert full[1, 31].tolist() == partial[31, 1].tolist() != full[31, 65].tolist()


def test_a_long_channel_keeps_its_extremes_in_its_panel():
    values = np.zeros(100_000)
    values[[777, 88_888]] = 9, -4
    ((_, kept),) = Panels(kind="panels").read(Series((Channel("", values),)))
    assert (kept.max(), kept.min()) == (9, -4)


@pytest.mark.parametrize(("name", "layer"), [("resnet18", 2), ("resnet18", -1), ("dinov2", 3)])
def test_the_trimmed_network_matches_timm(name, layer):
    sample = walks(3, 70)[:, None].astype(np.float32)
    view = AngularField(kind="angular_field", backbone=name, layer=layer, size=70)
    options = {"img_size": 70} if name == "dinov2" else {}
    model = timm.create_model(view.backbone, pretrained=True, num_classes=0, **options).eval()
    config = timm.data.resolve_model_data_config(model)
    mean, deviation = (torch.tensor(config[key])[:, None, None] for key in ("mean", "std"))
    images = (view.draw(sample, {}) - mean) / deviation
    with torch.no_grad():
        expected = model(images)
        if layer >= 0:
            (maps,) = model.forward_intermediates(images, [layer], intermediates_only=True)
            expected = torch.nn.functional.adaptive_avg_pool2d(maps, 2).flatten(1)
    found = torch.from_numpy(view.features(sample, {}))
    assert torch.cosine_similarity(found * found.abs(), expected).min() > 0.995


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_vectors_agree_between_precisions(monkeypatch, dtype):
    def use(dtype):
        monkeypatch.setattr(device, "chosen", lambda: (torch.device("cpu"), dtype))
        network = backbone.Backbone("resnet18.a1_in1k", 2, (64, 64))
        monkeypatch.setattr(backbone, "load", lambda *_: network)

    use(torch.float32)
    embedder, sample, exact = default_embedder(walks(100, 64))
    use(dtype)
    assert (embedder.embed(sample.take(slice(8))) * exact[:8]).sum(axis=1).min() >= 0.999
