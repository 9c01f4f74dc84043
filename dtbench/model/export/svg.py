"""A model as an SVG picture. It grows from left to right, so that labels stay level however many leaves there are.

The element has no ids, scripts or style sheet, so any number can be placed in one page.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from html import escape

from dtbench.model.export.diagram import Box, class_colour, panels, wrapped
from dtbench.model.export.words import class_words, printable
from dtbench.model.model import Model

_FONT_SIZE = 12
_LINE = 15
_PADDING = 6
_BAR = 6
_MARGIN = 12
_GAP = 8
_STEM = 14
_LEGEND_WIDTH = 640
_MOST_CENTRED = 60  # with more boxes, a parent sits level with its first child, so that the root is on the first screen
_INK = "#1f2328"
_FAINT_INK = "#57606a"
_STROKE = "#8c959f"
_INNER_FILL = "#f1f3f5"


@dataclass
class _Place:
    """Where a box goes: x is its left side and y its middle."""

    box: Box
    title: list[str]
    edge: list[str]
    width: int
    height: int
    x: int = _MARGIN
    y: int = 0


def to_svg(model: Model, max_depth: int | None = None, max_leaves: int | None = None) -> str:
    """One <svg> element, with a legend of the classes and then each member that is shown."""
    classes = class_words(model)
    parts, right, bottom = _legend(printable(model.target), classes)
    for heading, boxes in panels(model, max_depth, max_leaves):
        if heading:
            bottom += _LINE + _GAP
            parts.append(_text(_MARGIN, bottom, heading, ' font-weight="bold"'))
            right = max(right, _MARGIN + _width(heading))
        places = [_measure(box) for box in boxes]
        _set_columns(places)
        bottom = _set_rows(places, bottom)
        for place in places:
            parts += [*_draw_edge(place, places), *_draw_box(place, classes)]
            right = max(right, place.x + place.width)
    width = right + _MARGIN
    height = bottom + _MARGIN
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="{_FONT_SIZE}" fill="{_INK}">'
    )
    return "\n".join([opening, _rectangle(0, 0, width, height, "white"), *parts, "</svg>\n"])


@cache
def _ems(char: str) -> float:
    """A generous guess at a character's width: the viewer's fonts are unknown."""
    if not char.isascii():
        return 0.8 if char.islower() and unicodedata.east_asian_width(char) not in "WF" else 1.1
    if char in "MWmw@%&":
        return 1.05
    if char in " .,:;'!|ijlI":
        return 0.42
    return 0.8 if char.isupper() or char in "<=>+#" else 0.65


def _width(*lines: str) -> int:
    return round(_FONT_SIZE * max((sum(map(_ems, line)) for line in lines), default=0))


def _measure(box: Box) -> _Place:
    title = wrapped(box.title)
    height = _LINE * (len(title) + 1) + _PADDING + (_BAR + _PADDING // 2) * bool(box.shares)
    return _Place(box, title, wrapped(*box.edge), _width(*title, box.figures) + 2 * _PADDING, height)


def _set_columns(places: list[_Place]) -> None:
    """Siblings line up, beyond the longest of their edge labels."""
    label_width: dict[int, int] = defaultdict(int)
    for place in places:
        label_width[place.box.parent] = max(label_width[place.box.parent], _width(*place.edge))
    for place in places[1:]:
        parent = places[place.box.parent]
        place.x = parent.x + parent.width + _STEM + label_width[place.box.parent] + 2 * _PADDING


def _set_rows(places: list[_Place], bottom: int) -> int:
    """Give each subtree a band of its own, so that nothing can overlap. Returns the new bottom."""
    above = below = 0  # the room needed by the boxes that may come level with the next end
    for place in places:
        above = max(above, place.height // 2, _LINE * len(place.edge) + _PADDING // 2)
        below = max(below, place.height // 2)
        if place.box.is_end:
            place.y = bottom + _GAP + above
            bottom = place.y + below
            above = below = 0
    last_child_y: dict[int, int] = {}
    for place in reversed(places[1:]):  # a parent's first child is the last to set its height
        last = last_child_y.setdefault(place.box.parent, place.y)
        places[place.box.parent].y = (place.y + last) // 2 if len(places) <= _MOST_CENTRED else place.y
    return bottom


def _draw_edge(place: _Place, places: list[_Place]) -> Iterator[str]:
    if place.box.parent < 0:
        return
    parent = places[place.box.parent]
    start = parent.x + parent.width
    yield f'<path d="M{start} {parent.y}h{_STEM}V{place.y}H{place.x}" fill="none" stroke="{_STROKE}"/>'
    yield f"<g><title>{escape(' AND '.join(place.box.edge), False)}</title>"
    for index, line in enumerate(place.edge, 1 - len(place.edge)):
        yield _text(start + _STEM + _PADDING, place.y - 5 + _LINE * index, line)
    yield "</g>"


def _draw_box(place: _Place, classes: list[str]) -> Iterator[str]:
    box = place.box
    left = place.x + _PADDING
    top = place.y - place.height // 2
    tip = [f"{box.name}: {box.title}", *(f"{classes[label]}: {share:.1%}" for label, share in box.shares.items())]
    yield "<g><title>" + escape("\n".join(tip), False) + "</title>"
    fill = "white" if box.is_end else _INNER_FILL
    yield _rectangle(place.x, top, place.width, place.height, fill, f' rx="4" stroke="{_STROKE}"')
    for index, line in enumerate(place.title, 1):
        yield _text(left, top + _LINE * index, line, ' font-weight="bold"')
    yield _text(left, top + _LINE * (len(place.title) + 1), box.figures, f' fill="{_FAINT_INK}"')
    x = float(left)
    for label, share in box.shares.items():
        width = share * (place.width - 2 * _PADDING)
        yield _rectangle(
            round(x, 1), top + place.height - _PADDING + 1 - _BAR, round(width, 1), _BAR, class_colour(label)
        )
        x += width
    yield "</g>"


def _legend(target: str, classes: list[str]) -> tuple[list[str], int, int]:
    """The target and the colours of its classes, with the right and bottom edges that they reach."""
    y = _MARGIN + _FONT_SIZE
    parts = [_text(_MARGIN, y, target, ' font-weight="bold"')]
    x = right = _MARGIN + _width(target) + _STEM
    for label, name in enumerate(classes):
        width = 2 * _STEM + _width(name)
        if x + width > _LEGEND_WIDTH:
            x = _MARGIN
            y = y + _LINE + 3
        parts += [_rectangle(x, y - 10, 10, 10, class_colour(label)), _text(x + _STEM, y, name)]
        x += width
        right = max(right, x)
    return parts, right, y + _PADDING


def _text(x: int, y: int, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}"{attributes}>{escape(text, False)}</text>'


def _rectangle(x: float, y: float, width: float, height: float, fill: str, attributes: str = "") -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"{attributes}/>'
