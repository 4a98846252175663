"""Re-rankers. A new one is a module and an entry in `AnyReranker`."""

from typing import Annotated, Literal

from pydantic import Field

from app.methods.rerank.rdpac import Rdpac
from app.methods.spec import Spec


class NoReranker(Spec):
    """Hits stay in the order of their distances."""

    method: Literal["none"]


AnyReranker = Annotated[Rdpac | NoReranker, Field(discriminator="method")]

__all__ = ["AnyReranker", "NoReranker", "Rdpac"]
