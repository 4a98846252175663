"""A collection's choice of views and re-ranker, and the named choices."""

from typing import Literal

from app.methods.rerank import AnyReranker, NoReranker, Rdpac
from app.methods.spec import Spec
from app.methods.views import AnyView, Hydra, Image, MiniRocket, Persistence, Quantiles, Raw

PresetName = Literal["default", "fast", "plain"]


class Config(Spec):
    """Stored with every parameter spelt out, so a later change of defaults leaves it alone."""

    preset: PresetName
    views: list[AnyView]
    reranker: AnyReranker


_SIGNAL_VIEWS: list[AnyView] = [
    MiniRocket(kind="minirocket"),
    Hydra(kind="hydra", weight=1.4),
    Quantiles(kind="quantiles"),
    Persistence(kind="persistence", weight=0.4),
]
_IMAGE_VIEWS: list[AnyView] = [Image(kind="image", plot="recurrence", weight=0.7)]

PRESETS: dict[PresetName, Config] = {
    config.preset: config
    for config in (
        Config(
            preset="default", views=_IMAGE_VIEWS + _SIGNAL_VIEWS, reranker=Rdpac(method="rdpac")
        ),
        Config(preset="fast", views=_SIGNAL_VIEWS, reranker=Rdpac(method="rdpac")),
        Config(preset="plain", views=[Raw(kind="raw")], reranker=NoReranker(method="none")),
    )
}
