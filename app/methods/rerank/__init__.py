"""Re-rankers. A new one is a module and an entry in `Method`."""

from typing import Annotated, Literal

from pydantic import Field

from app.methods.rerank.bfstree import BfsTree
from app.methods.rerank.lhrr import Lhrr
from app.methods.rerank.rdpac import Rdpac
from app.methods.rerank.rfe import Rfe
from app.methods.spec import Spec


class NoReranker(Spec):
    """Hits stay in the order of their distances."""

    method: Literal["none"]


Method = Rdpac | Lhrr | BfsTree | Rfe
AnyMethod = Annotated[Method, Field(discriminator="method")]
AnyReranker = Annotated[Method | NoReranker, Field(discriminator="method")]

__all__ = ["AnyMethod", "AnyReranker", "BfsTree", "Lhrr", "Method", "NoReranker", "Rdpac", "Rfe"]
