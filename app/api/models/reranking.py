"""Ranked lists and matrices that users bring."""

from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.api.models.base import Request, example
from app.api.models.files import File
from app.formats.ranked_lists import Form
from app.limits import MAX_INPUTS
from app.methods.rerank import AnyMethod, Rdpac
from app.methods.spec import Text

_QUICKLY = Field(fail_fast=True)
Number = Annotated[int, Field(ge=0, lt=2**31)]
Lists = Annotated[list[Annotated[list[Number], _QUICKLY]], _QUICKLY]
Matrix = Annotated[list[Annotated[list[float], _QUICKLY]], _QUICKLY]


class Ranking(Request):
    """One of the three, with a row per item."""

    lists: Lists | None = Field(None, description="Items by their row's number, best first.")
    distances: Matrix | None = None
    similarities: Matrix | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, form) is not None for form in get_args(Form)) != 1:
            raise ValueError("give exactly one of lists, distances and similarities")
        return self

    def given(self) -> tuple[Form, Any]:
        return next((f, rows) for f in get_args(Form) if (rows := getattr(self, f)) is not None)


class NewRerank(Request):
    model_config = example(
        {"inputs": [{"lists": [[0, 1, 2], [1, 0, 2], [2, 1, 0]]}], "reranker": {"method": "lhrr"}}
    )

    inputs: list[Ranking] = Field(
        min_length=1, max_length=MAX_INPUTS, description="Several are fused into one."
    )
    reranker: AnyMethod = Field(default_factory=lambda: Rdpac(method="rdpac"))
    names: Annotated[list[Text], _QUICKLY] | None = Field(
        None, description="Of the items. By default their numbers."
    )


class RerankFiles(BaseModel):
    """Text files with a row per item. Several are fused into one."""

    model_config = ConfigDict(extra="forbid") | example({"reranker": "lhrr"})

    lists: list[File] = Field([], description="Ranked lists, of row numbers or of names.")
    distances: list[File] = []
    similarities: list[File] = []
    names: File | None = Field(None, description="A name per line.")
    reranker: str = Field("rdpac", description="A method's name, or its settings as JSON.")
