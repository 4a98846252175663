"""What the names of columns and the looks of cells say about them."""

import re
from calendar import day_abbr, day_name, month_abbr, month_name
from collections.abc import Iterable
from typing import Literal

Kind = Literal["empty", "number", "time", "word"]

MISSING = ["", "nan", "na", "n/a", "#n/a", "null", "none", "?", "-", "nat"]
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What a row is called that sums up others. Spreadsheets also write "North Total".
TOTAL = (
    r"(?i)^\s*((.+ )?(sub-?)?totals?|total .+|sum|average|avg|mean|median|min(imum)?|max(imum)?|"
    r"count|std(ev)?|(gesamt|zwischen)?(summe|ergebnis)|gesamt|mittelwert|durchschnitt|"
    r"totale|totaal|somme|suma|moyenne|promedio)[\s:.]*$"
)
# In order of preference.
ROLES = {
    role: names.split()
    for role, names in {
        "id": "id seriesid series uniqueid itemid name key sensor device machine meter station "
        "symbol ticker item subject patient",
        "time": "timestamp datetime date time ds t ts seconds sec timestep step frame epoch "
        "elapsed elapsedtime datum zeit millis year",
        "channel": "channel variable signal parameter metric measure feature dimension",
        "value": "value values val reading y",
        "label": "label class target category",
        "entity": "entity player vehicle animal agent track object",
        "group": "group team herd fleet",
        "segment": "segment possession phase",
        "x": "x",
        "y": "y",
    }.items()
}
_KNOWN = {name for names in ROLES.values() for name in names}
_UNIT = re.compile(r"\s*[(\[]\s*(\w*)[^)\]]*[)\]]$|(?<=[a-z]) ?[ _/] ?(s|ms|us|µs|ns|utc)$")
_UNIT_NAMES = {
    name: names.split()[0]
    for names in (
        "s sec secs second seconds",
        "ms msec millis milliseconds",
        "us µs μs usec microseconds",
        "ns nsec nanoseconds",
        "min mins minute minutes",
        "h hr hrs hour hours",
        "d day days",
    )
    for name in names.split()
}
_CALENDAR = {*month_name[1:], *day_name, *month_abbr[1:], *day_abbr, "Sept"}
_NUMBER = re.compile(r"[-+−]?((\d+([.,' \xa0\u202f]\d{3})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf)")
_TIME = re.compile(
    rf"(\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}|\d{{4}}-\d\d|\d{{8}}t\d{{6}}z?|"
    rf"\d\d?/\d{{4}}|(\d+ days? )?\d+:\d\d.*|"
    rf"(\w{{3,9}},? )?(\d\d?[- .]+)?({MONTHS})[a-z]*[- .,]+(\d\d?,? )?\d{{2,4}})([t ,].*)?"
)


def plain(name: str) -> str:
    """Without case, spaces, punctuation or a unit."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", name.strip().lower()))


def unit_of(name: str) -> str | None:
    found = _UNIT.search(name.strip().lower())
    return _UNIT_NAMES.get((found[1] or found[2]) if found else name.strip().lower())


def has_role(name: str) -> bool:
    return plain(name) in _KNOWN


def kind_of(cell: str) -> Kind:
    cell = cell.strip().lower()[:100]
    if cell in MISSING:
        return "empty"
    return "number" if _NUMBER.fullmatch(cell) else "time" if _TIME.fullmatch(cell) else "word"


def usual_kind(cells: Iterable[str]) -> Kind:
    """By majority, so that a bad cell is refused instead of changing what its column is."""
    kinds: list[Kind] = [kind for kind in map(kind_of, cells) if kind != "empty"]
    choices: tuple[Kind, ...] = ("number", "time", "word")
    return max(choices, key=kinds.count) if kinds else "empty"


def step_family(name: str) -> str | None:
    """The same for the names of successive steps, such as t0 and t1, or two dates."""
    if kind_of(name) == "time":
        return "dates"
    if kind_of(name) == "number":
        return "numbers"
    if name.title() in _CALENDAR:
        return "calendar"
    found = re.fullmatch(r"(\D*?)[\s_.-]*\d+(?:[.,]\d+)?\W?", name.lower())
    return found[1] if found else None
