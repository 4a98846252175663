"""The base of every method's parameters."""

from typing import Annotated, get_args

from pydantic import BaseModel, ConfigDict, Field

from app.limits import MAX_TEXT

NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f\x7f-\x9f]*$"
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT, pattern=NO_CONTROL_CHARACTERS)]


class Spec(BaseModel):
    """A method with its parameters. Its fields are its API schema and its stored form."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def tag(cls) -> str:
        """The one value of its `kind` or `method`."""
        field = cls.model_fields.get("kind") or cls.model_fields["method"]
        return str(get_args(field.annotation)[0])
