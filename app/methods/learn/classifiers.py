"""The classifiers. A new one is a module and an entry here."""

from typing import Annotated

from pydantic import Field

from app.methods.learn.automatic import Automatic
from app.methods.learn.linear import Linear
from app.methods.learn.neighbours import Knn, Propagation, RfeEmbeddings
from app.methods.learn.trees import Trees
from app.methods.learn.vitst import Vitst

EveryClassifier = Automatic | Linear | Trees | Knn | Propagation | RfeEmbeddings | Vitst
AnyClassifier = Annotated[EveryClassifier, Field(discriminator="method")]
