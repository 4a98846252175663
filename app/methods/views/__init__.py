"""Views: ways to turn a series into features. A new one is a module and an entry in `AnyView`."""

from typing import Annotated

from pydantic import Field

from app.methods.views.hydra import Hydra
from app.methods.views.image import Image
from app.methods.views.minirocket import MiniRocket
from app.methods.views.persistence import Persistence
from app.methods.views.quantiles import Quantiles
from app.methods.views.raw import Raw
from app.methods.views.vector import Vector

AnyView = Annotated[
    Raw | MiniRocket | Hydra | Quantiles | Image | Persistence | Vector, Field(discriminator="kind")
]

__all__ = ["AnyView", "Hydra", "Image", "MiniRocket", "Persistence", "Quantiles", "Raw", "Vector"]
