"""The base of every method's parameters."""

from pydantic import BaseModel, ConfigDict


class Spec(BaseModel):
    """A method with its parameters. Its fields are its API schema and its stored form."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)
