"""Views: ways to turn a series into features. A new one is a module and an entry here."""

from typing import Annotated

from pydantic import Field

from app.methods.views.descriptors import BeamAngles, Dft, Dwt
from app.methods.views.hydra import Hydra
from app.methods.views.minirocket import MiniRocket
from app.methods.views.panels import Panels
from app.methods.views.persistence import Persistence
from app.methods.views.pictures import AngularField, LineGraph, RecurrencePlot, TransitionField
from app.methods.views.quantiles import Quantiles
from app.methods.views.raw import Raw
from app.methods.views.rhythm import Rhythm
from app.methods.views.rocket import Rocket
from app.methods.views.spectra import Envelope, Spectrogram, Welch
from app.methods.views.summaries import Summaries
from app.methods.views.vector import Vector

Picture = RecurrencePlot | AngularField | TransitionField | LineGraph
ImageView = Picture | Spectrogram | Panels | Rhythm
KernelView = MiniRocket | Rocket | Hydra
SignalView = Raw | BeamAngles | Dft | Dwt | Quantiles | Summaries | Welch | Envelope
EveryView = SignalView | KernelView | ImageView | Persistence | Vector
AnyView = Annotated[EveryView, Field(discriminator="kind")]
