"""A collection's choice of views and re-ranker, and the named choices."""

from collections.abc import Sequence
from typing import Literal

from app.methods.embedder import Fusion, Recipe
from app.methods.layout import Normalize
from app.methods.rerank import AnyReranker, NoReranker, Rdpac
from app.methods.spec import Spec
from app.methods.views import AnyView, Hydra, Image, MiniRocket, Persistence, Quantiles, Raw

PresetName = Literal["default", "fast", "plain"]


class Config(Spec):
    """Stored with every parameter spelt out, so a later change of defaults leaves it alone."""

    preset: PresetName
    views: list[AnyView]
    reranker: AnyReranker
    fusion: Fusion = "none"

    def recipe(self, normalize: Normalize) -> Recipe:
        return Recipe(self.views, normalize, self.fusion)


_SIGNAL_VIEWS: list[AnyView] = [
    MiniRocket(kind="minirocket"),
    Hydra(kind="hydra", weight=1.4),
    Quantiles(kind="quantiles"),
    Persistence(kind="persistence", weight=0.4),
]
_IMAGE_VIEWS: list[AnyView] = [Image(kind="image", plot="recurrence", weight=0.7)]
# Neighbours in the learned vectors are right more often than raw ones, so diffusion can go further.
_DIFFUSION = Rdpac(method="rdpac", decay=0.75, iterations=20)

PRESETS: dict[PresetName, Config] = {
    config.preset: config
    for config in (
        Config(preset="default", views=_IMAGE_VIEWS + _SIGNAL_VIEWS, reranker=_DIFFUSION),
        Config(preset="fast", views=_SIGNAL_VIEWS, reranker=_DIFFUSION),
        Config(preset="plain", views=[Raw(kind="raw")], reranker=NoReranker(method="none")),
    )
}


def default_normalize(preset: str, channels: Sequence[str]) -> Normalize | None:
    """None while it depends on channels that are not yet known."""
    if preset == "plain" or len(channels) == 1:
        return "series"
    return "collection" if channels else None
