"""The text files of UDLF, the re-rankers' reference program: a row per item, without a header."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal
from urllib.parse import quote

import numpy as np
from msgspec import Struct

from app.formats.ranked_lists import (
    Form,
    Input,
    check_distinct,
    check_rectangular,
    from_array,
    refuse,
)

File = Literal["lists.txt", "named-lists.txt", "names.txt", "classes.txt"]

# UDLF splits names at white space, and a name from its class at a colon.
_UNWRITABLE = re.compile(r"[\s:%]")


class Owner(Struct):
    id: str


class Item(Owner):
    label: str | None
    list: list[str]


def read_names(field: str, data: bytes) -> list[str]:
    return _lines(field, data)


def read(field: str, form: Form, data: bytes, names: list[str] | None) -> Input:
    """Lists hold numbers or names. Numbers may also be separated as a spreadsheet saves them."""
    lines = _lines(field, data)
    if not lines:
        refuse(field, "it is empty")
    if form == "lists" and len(lines[0].split()) == 1 and lines[0] not in (names or ()):
        lines = [re.sub("[,;]", " ", line) for line in lines]
    owners = [line.split(maxsplit=1)[0] for line in lines]
    # Names can look like numbers, and then each list shows what it holds by starting with its own.
    if form == "lists" and (owners == names or not _is_number(_spaced(lines[0]).split()[0])):
        return _named(field, lines, names or owners)
    spaced = list(map(_spaced, lines))
    with suppress(ValueError):
        return from_array(field, form, np.loadtxt(spaced, comments=None, ndmin=2))
    check_rectangular(field, [len(line.split()) for line in spaced])
    cells = ((row, cell) for row, line in enumerate(spaced, start=1) for cell in line.split())
    row, cell = next((row, cell) for row, cell in cells if not _is_number(cell))
    return refuse(field, f"in row {row}, {cell[:80]!r} is not a number")


def write(file: File, pages: Iterable[Sequence[Item]], names: Sequence[str]) -> Iterator[str]:
    """From the pages of a result, given all its items' names."""
    words = map(str, range(len(names))) if file == "lists.txt" else map(_written, names)
    word_of = dict(zip(names, words, strict=True))
    for items in pages:
        yield "".join(f"{_line(file, item, word_of)}\n" for item in items)


def _line(file: File, item: Item, word_of: Mapping[str, str]) -> str:
    if file == "names.txt":
        return word_of[item.id]
    if file == "classes.txt":
        # An item without a label is relevant to no other.
        label = item.label and _written(item.label)
        return f"{word_of[item.id]}:{label or '%' + word_of[item.id]}"
    return " ".join(map(word_of.__getitem__, item.list))


def _written(name: str) -> str:
    return _UNWRITABLE.sub(lambda match: quote(match[0]), name)


def _lines(field: str, data: bytes) -> list[str]:
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        refuse(field, "it is not UTF-8 text")
    return [line.strip() for line in lines if re.search(r"[^\s,;]", line)]


def _spaced(line: str) -> str:
    """Beside semicolons or tabs, a comma is a decimal comma."""
    if ";" in line or "\t" in line:
        return line.replace(",", ".").replace(";", " ")
    return line.replace(",", " ")


def _is_number(text: str) -> bool:
    with suppress(ValueError):
        return np.loadtxt([text], comments=None).size == 1
    return False


def _named(field: str, lines: Sequence[str], names: list[str]) -> Input:
    check_distinct(field, names)
    numbers, rows = {name: number for number, name in enumerate(names)}, []
    for row, line in enumerate(lines, start=1):
        try:
            rows.append(np.fromiter(map(numbers.__getitem__, line.split()), np.int32))
        except KeyError as error:
            refuse(field, f"in row {row}, {error.args[0][:80]!r} is not among the items' names")
    check_rectangular(field, list(map(len, rows)))
    if len(rows) != len(names):
        refuse(field, f"it has {len(rows)} rows, but there are {len(names)} names")
    return from_array(field, "lists", np.array(rows))._replace(names=names)
