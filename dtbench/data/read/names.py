"""C4.5's and C5.0's .names file, which declares the columns of a .data file."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from dtbench.data.read.contents import find_name, quoted, tidy
from dtbench.data.read.stream import text_lines
from dtbench.runtime.errors import InputError, notify

# A full stop before blanks ends an entry where the name of another follows, so "St. Louis, Paris" stays whole.
_BETWEEN_ENTRIES = r"(?<=\.)\s++(?=(?:(?!\.\s)[^,:])++:)"


@dataclass
class Declarations:
    """What a .names file says."""

    attributes: list[tuple[str, list[str]]]  # each name, with its values or its one keyword
    target: str
    thresholds: list[float] = field(default_factory=list)  # where a continuous target is cut into classes
    excluded: list[str] = field(default_factory=list)


def parse_names(data: bytes) -> Declarations | None:
    """None unless the text follows C4.5's grammar: UCI gives the same suffix to its descriptions in prose."""
    entries = [_split(entry, ":") for entry in _entries(data)]
    if len(entries) < 2 or not all(name.strip() for name, *_ in entries):
        return None
    attributes = []
    selections = {}
    formulas = []
    for written, *rest in entries[1:]:
        name = _unescaped(written)
        definition = ":".join(rest)
        if definition.startswith("="):
            formulas.append(name)
        elif name.lower() in ("attributes included", "attributes excluded"):
            selections[name.lower()] = _items(definition)
        else:
            attributes.append((name, _items(definition)))

    declarations = _with_target(entries[0], attributes)
    if declarations is None:
        return None
    for name in formulas:
        notify(f"left out {quoted(name)}, which the .names file defines by a formula")
    names = [name for name, _ in attributes]
    for selection, items in selections.items():
        chosen = {find_name(item, names, "attribute") for item in items if item and item not in formulas}
        is_kept = selection == "attributes included"
        declarations.excluded += [name for name in names if (name in chosen) != is_kept]
    return declarations


def _with_target(first_entry: list[str], attributes: list[tuple[str, list[str]]]) -> Declarations | None:
    """C4.5 lists the classes, which end each row. C5.0 may name the target instead, and give thresholds for it."""
    head, *tail = map(_items, first_entry)
    declared = dict(attributes)
    if len(head) > 1 and not tail:
        name = "class"
        while name in declared:
            name = f"target {name}"
        return Declarations([*attributes, (name, head)], name)
    if len(head) > 1 or len(tail) > 1 or head[0] not in declared:
        return None
    try:
        thresholds = [float(item) for items in tail for item in items]
    except ValueError:
        return None
    if not all(low < high for low, high in pairwise([float("-inf"), *thresholds, float("inf")])):
        raise InputError("the thresholds of the classes in the .names file should be finite, and rise")
    return Declarations(attributes, head[0], thresholds)


def _entries(data: bytes) -> list[str]:
    """An entry may take several lines, or share one, and may lack its full stop. Prose has no entries."""
    runs: list[list[str]] = []  # of lines
    last_mark = "."
    for line in filter(None, map(uncommented, text_lines(data))):
        before_colon, colon, _ = _masked(line).partition(":")
        ends_a_list = last_mark in ",:" and re.search(r"\.\s", before_colon)
        if not runs or (colon and not ends_a_list):
            runs.append([line])
        elif last_mark != ".":
            runs[-1].append(line)
        else:
            return []
        last_mark = _masked(line)[-1]
    entries: list[str] = []
    for text in map(" ".join, runs):
        start = _masked(text).find(":") if entries else 0  # a name may hold a full stop, as "No. of rooms" does
        entries += _cut(text, _BETWEEN_ENTRIES, start)
    return entries


def _items(text: str) -> list[str]:
    return split_items(without_period(text))


def split_items(text: str, delimiter: str = ",") -> list[str]:
    """The values in a list or a row."""
    return [_unescaped(item) for item in _split(text, delimiter)]


def _split(text: str, mark: str) -> list[str]:
    """Split at each mark that no backslash escapes."""
    return _cut(text, re.escape(mark)) if "\\" in text else text.split(mark)


def _cut(text: str, pattern: str, start: int = 0) -> list[str]:
    """The pieces between the matches of a pattern, from `start` on."""
    edges = [edge for found in re.compile(pattern).finditer(_masked(text), start) for edge in found.span()]
    return [text[begin:end] for begin, end in zip([0, *edges[1::2]], [*edges[::2], len(text)], strict=True)]


def _masked(text: str) -> str:
    """The text with its escaped characters hidden, and all others in their places."""
    return re.sub(r"\\.", "__", text) if "\\" in text else text


def uncommented(line: str) -> str:
    """A line without its comment, which starts at a bar."""
    return _split(line, "|")[0].strip()


def without_period(text: str) -> str:
    """An entry or a row without the full stop that may end it."""
    return text[:-1] if _masked(text).endswith(".") else text


def _unescaped(text: str) -> str:
    """A name or value without its backslashes, and with single spaces."""
    return tidy(" ".join((re.sub(r"\\(.)", r"\1", text) if "\\" in text else text).split()))
