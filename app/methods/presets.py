"""A collection's choice of views and re-ranker, and the named choices."""

from collections.abc import Sequence
from typing import Literal

from app.methods.embedder import Fusion, Recipe
from app.methods.layout import Normalize
from app.methods.rerank import AnyReranker, NoReranker, Rdpac
from app.methods.spec import Spec
from app.methods.views import AnyView
from app.methods.views.hydra import Hydra
from app.methods.views.minirocket import MiniRocket
from app.methods.views.panels import Panels
from app.methods.views.persistence import Persistence
from app.methods.views.pictures import RecurrencePlot
from app.methods.views.quantiles import Quantiles
from app.methods.views.raw import Raw
from app.methods.views.rhythm import Rhythm
from app.methods.views.spectra import Envelope, Spectrogram, Welch
from app.methods.views.summaries import Summaries

PresetName = Literal["default", "fast", "plain", "vibration", "irregular", "rhythm"]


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
_IMAGE_VIEWS: list[AnyView] = [RecurrencePlot(kind="recurrence_plot", weight=0.6)]
_SPECTRA: list[AnyView] = [
    Welch(kind="welch"),
    Envelope(kind="envelope", weight=1.4),
    Spectrogram(kind="spectrogram", weight=0.3),
]
_OBSERVATIONS: list[AnyView] = [
    Panels(kind="panels", size=32, weight=0.7),
    Summaries(kind="summaries"),
]
# Neighbours in the learned vectors are right more often than raw ones, so diffusion can go further.
_DIFFUSION = Rdpac(method="rdpac", decay=0.75, iterations=20)

PRESETS: dict[PresetName, Config] = {
    config.preset: config
    for config in (
        Config(preset="default", views=_IMAGE_VIEWS + _SIGNAL_VIEWS, reranker=_DIFFUSION),
        Config(preset="fast", views=_SIGNAL_VIEWS, reranker=_DIFFUSION),
        Config(preset="plain", views=[Raw(kind="raw")], reranker=NoReranker(method="none")),
        Config(preset="vibration", views=_SPECTRA, reranker=_DIFFUSION),
        Config(preset="irregular", views=_OBSERVATIONS, reranker=_DIFFUSION),
        Config(preset="rhythm", views=[Rhythm(kind="rhythm")], reranker=_DIFFUSION),
    )
}


def default_normalize(preset: str, channels: Sequence[str]) -> Normalize | None:
    """None while it depends on channels that are not yet known."""
    if preset in ("vibration", "irregular"):
        return "collection"
    if preset == "plain" or len(channels) == 1:
        return "series"
    return "collection" if channels else None
