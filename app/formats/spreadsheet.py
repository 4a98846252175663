"""Keeps text from running as a formula when CSV is opened in a spreadsheet."""

import re

# Where lists are separated by semicolons, a spreadsheet also starts a cell after each of those.
_STARTS_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@'＝＋－＠])|^(?=\s)""")  # noqa: RUF001
_GUARD = re.compile(r"(^|[;\t\r\n])'")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?")


def guarded(text: str) -> str:
    return text if _NEGATIVE.fullmatch(text) else _STARTS_FORMULA.sub(r"\1'", text)


def unguarded(text: str) -> str:
    return _GUARD.sub(r"\1", text)
