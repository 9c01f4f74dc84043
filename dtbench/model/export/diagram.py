"""What a picture of a model shows, whichever format draws it."""

import colorsys
import textwrap
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dtbench.model.export.outline import check_limits, outline
from dtbench.model.export.rules import correct_weights, default_class, rule_figures, rules_of
from dtbench.model.export.words import (
    amount,
    condition_words,
    counted,
    member_heading,
    node_predictions,
    printable,
)
from dtbench.model.model import Model
from dtbench.model.node_table import nonzeros
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tree

_PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#666666")  # Okabe and Ito's
_LINE_LENGTH = 36
_MAX_LINES = 4
_LEAVES_PER_MEMBER = 4  # the least worth drawing, when an ensemble shares max_leaves


class Box(NamedTuple):
    """One node or rule in a picture."""

    parent: int  # its position among the boxes; -1 for the first
    edge: list[str]  # the conditions that lead here
    title: str  # the tested column, or the prediction
    figures: str
    shares: dict[int, float]  # by class
    is_end: bool
    name: str


class Panel(NamedTuple):
    """The picture of one tree or rule set."""

    heading: str
    boxes: list[Box]  # each followed by all those below it


def panels(model: Model, max_depth: int | None, max_leaves: int | None) -> Iterator[Panel]:
    """A panel for each member that is drawn. The members share max_leaves, and a last heading counts any left out."""
    check_limits(max_depth, max_leaves)
    members = model.members
    if max_leaves is not None:
        members = members[: max(1, max_leaves // _LEAVES_PER_MEMBER)]
        max_leaves //= len(members)
    for index, member in enumerate(members):
        if isinstance(member, Tree):
            boxes = _tree_boxes(model, member, max_depth, max_leaves)
        else:
            boxes = _rule_boxes(model, member, max_leaves)
        yield Panel(member_heading(model, index), list(boxes))
    if n_left := len(model.members) - len(members):
        yield Panel(f"... and {n_left} more", [])


def _tree_boxes(model: Model, tree: Tree, max_depth: int | None, max_leaves: int | None) -> Iterator[Box]:
    predictions = node_predictions(model, tree)
    correct = correct_weights(model, tree)
    positions = {-1: -1}
    for position, (node, parent, _, condition, n_hidden) in enumerate(outline(tree, max_depth, max_leaves)):
        positions[node] = position
        weight = float(tree.weight[node])
        is_end = bool(n_hidden or not tree.n_children[node])
        title = predictions[node]
        figures = f"weight {amount(weight)}" if model.weighted else counted(weight, "row")
        shares = {}
        if correct and weight:
            shares = {label: part / weight for label, part in nonzeros(tree.stats, node).items()}
            figures += f", {correct[node] / weight:.1%}".replace(".0%", "%") if is_end else ""
        if n_hidden:
            figures += f", {counted(n_hidden, 'leaf', 'leaves')} below"
        if not is_end:
            title = printable(model.schema.columns[tree.tests.column[tree.first_test[node]]].name)
            figures += "" if correct else f", mean {predictions[node]}"
        edge = [] if condition is None else [condition_words(model.schema, condition, named=False)]
        yield Box(positions[parent], edge, title, figures, shares, is_end, f"node {node}")


def _rule_boxes(model: Model, rules: RuleSet, max_leaves: int | None) -> Iterator[Box]:
    n_rules = len(rules.label)
    shown = list(islice(rules_of(model, rules), max_leaves))
    figures = "all that apply vote" + (f"; the first {len(shown)} shown" if len(shown) < n_rules else "")
    yield Box(-1, [], counted(n_rules, "rule"), figures, {}, False, "rule set")
    for index, rule in enumerate(shown):
        shares = {int(rules.label[index]): rule.confidence} if rule.confidence else {}
        yield Box(0, rule.conditions, rule.prediction, rule_figures(rule), shares, True, f"rule {index + 1}")
    yield Box(0, ["otherwise"], default_class(model, rules), "no rule applies", {}, True, "default")


def wrapped(*texts: str) -> list[str]:
    """Short lines. A very long text loses its middle, since a condition's threshold comes last."""
    found = []
    for text in texts:
        lines = [text] if len(text) <= _LINE_LENGTH else textwrap.wrap(text, _LINE_LENGTH, break_on_hyphens=False)
        found += lines if len(lines) <= _MAX_LINES else [*lines[: _MAX_LINES - 1], f"... {lines[-1]}"]
    return found


def class_colour(label: int) -> str:
    """The colour of the class with this index, as #rrggbb."""
    if label < len(_PALETTE):
        return _PALETTE[label]
    channels = colorsys.hls_to_rgb(label * 0.381966 % 1, 0.4 + 0.12 * (label % 3), 0.55)  # golden-angle hues
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
