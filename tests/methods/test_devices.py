"""The GPU paths. Their logic runs against stand-ins, and the real thing only where there is one."""

from typing import get_args

import faiss
import numpy as np
import pytest
import torch

from app.errors import Unavailable
from app.index import candidates, graph
from app.methods.frame import Frame
from app.methods.rerank import Rdpac
from app.methods.views import ImageView, backbone, device
from app.methods.views.pictures import RecurrencePlot
from tests.support.data import walks
from tests.support.fitting import default_embedder, inputs_of

NETWORK = "resnet18.a1_in1k", 2, (64, 64)
VIEW = RecurrencePlot(kind="recurrence_plot")
PANEL = walks(21, 64)[:, None].astype(np.float32)


def with_memory_for(images, monkeypatch):
    network, sizes = backbone.Backbone(*NETWORK), []
    maps = network._maps

    def limited(batch):
        sizes.append(len(batch))
        if len(batch) > images:
            raise torch.OutOfMemoryError
        return maps(batch)

    monkeypatch.setattr(network, "_maps", limited)
    monkeypatch.setattr(backbone, "load", lambda *_: network)
    return sizes


def test_the_batch_shrinks_until_it_fits_and_stays_small(monkeypatch):
    expected = VIEW.features(PANEL, {})
    sizes = with_memory_for(6, monkeypatch)
    np.testing.assert_allclose(VIEW.features(PANEL, {}), expected, atol=0.02)
    VIEW.features(PANEL[:10], {})
    assert sizes == [21, 10, 5, 5, 5, 5, 1, 5, 5]


def test_a_device_without_memory_is_an_error(monkeypatch):
    with_memory_for(0, monkeypatch)
    with pytest.raises(Unavailable, match="no memory"):
        VIEW.features(PANEL, {})


def test_images_never_leave_the_device(monkeypatch):
    """Torch refuses to mix its `meta` device with the CPU, as it does for CUDA."""
    monkeypatch.setattr(device, "chosen", lambda: (torch.device("meta"), torch.float16))
    network = backbone.Backbone(*NETWORK)
    monkeypatch.setattr(backbone, "load", lambda *_: network)
    for view in (kind(kind=kind.tag()) for kind in get_args(ImageView)):
        inputs = inputs_of(view, PANEL)
        with pytest.raises(NotImplementedError, match="copy out of meta") as final_copy:
            view.features(inputs, view.fit(inputs))
        assert ".cpu()" in str(final_copy.traceback[-1].statement)


def test_a_large_build_searches_on_the_gpu(monkeypatch):
    vectors, moved = walks(300, 8).astype(np.float32), []
    frame, reranker = Frame.of(vectors), Rdpac(method="rdpac", depth=20)

    def lists_by_row():
        built = graph.build_graph(frame, vectors, [], reranker)
        return built["context.nodes"].argsort()[built["context.lists"][built["context.nodes"]]]

    exact = lists_by_row()
    monkeypatch.setattr(graph, "FLAT_LIMIT", 100)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    monkeypatch.setattr(faiss, "StandardGpuResources", object, raising=False)
    monkeypatch.setattr(
        faiss, "index_cpu_to_gpu", lambda _, __, index: moved.append(index) or index, raising=False
    )
    assert (lists_by_row() == exact).mean() > 0.99
    assert [index.ntotal for index in moved] == [300]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_vectors_from_the_gpu_agree_with_the_cpu(monkeypatch):
    vectors, (embedder, sample, _) = [], default_embedder(walks(100, 64))
    for name in ("cpu", "cuda"):
        monkeypatch.setattr(device.options, "device", name)
        monkeypatch.setattr(backbone, "load", backbone.Backbone)
        vectors.append(embedder.embed(sample))
    assert (vectors[0] * vectors[1]).sum(axis=1).min() >= 0.999


@pytest.mark.skipif(not faiss.get_num_gpus(), reason="no GPU, or no faiss-gpu")
def test_neighbours_from_the_gpu_agree_with_the_cpu():
    vectors = walks(2000, 16).astype(np.float32)
    found = candidates.neighbours_on_gpu(Frame.of(vectors), vectors, 10)
    assert (found == faiss.knn(vectors, vectors, 10)[1]).mean() > 0.99
