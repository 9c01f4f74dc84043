"""Why a model gives one row its prediction."""

import math
from collections.abc import Iterator

import numpy as np

from dtbench.data.levels import UNSEEN
from dtbench.data.schema import Column
from dtbench.model.export.conditions import (
    branch_conditions,
    fallbacks_at,
    outcomes,
    rule_conditions,
    soft_span,
    tests_at,
)
from dtbench.model.export.outline import check_index
from dtbench.model.export.rules import default_class, rule_line, rules_of
from dtbench.model.export.text import indent
from dtbench.model.export.words import (
    amount,
    class_words,
    condition_words,
    counted,
    mean_words,
    member_heading,
    node_predictions,
    printable,
    value_words,
)
from dtbench.model.model import Model
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import SHARE, STAY, UNANSWERED, Tree
from dtbench.runtime.errors import InputError

Way = tuple[int, float, str]  # a branch, its share of the row, and the reason


def explain(model: Model, matrix: np.ndarray, row: int | None = None) -> str:
    """The tests that one encoded row meets, in order, and then its prediction."""
    if row is None and len(matrix) != 1:
        raise InputError(f"one row is explained at a time: say which of the {len(matrix):,} with `row`")
    check_index("row", row := row or 0, len(matrix))
    lines, cells = [], matrix[row].tolist()
    for index, member in enumerate(model.members):
        lines.append(member_heading(model, index))
        lines += _path(model, member, cells) if isinstance(member, Tree) else _rules_met(model, member, cells)
    return "\n".join([*filter(None, lines), _verdict(model, matrix[[row]])]) + "\n"


def _verdict(model: Model, matrix: np.ndarray) -> str:
    values, opening = model.values(matrix), f"Prediction: {printable(model.target)} = "
    if model.classes is None:
        assert isinstance(model.members[0], Tree)
        return opening + mean_words(model.members[0], values[0])[0]
    classes = class_words(model)
    ranked = (label for label in np.argsort(-values[0], kind="stable") if values[0, label] > 0)
    probabilities = ", ".join(f"{classes[label]} {values[0, label]:.3f}" for label in ranked)
    reason = "" if model.costs is None else ", the least expected cost"
    return f"{opening}{classes[model.decide(values)[0]]}{reason}  [{probabilities}]"


def _rules_met(model: Model, rules: RuleSet, cells: list[float]) -> list[str]:
    lines = [
        f"Rule {index + 1}: {rule_line(model, rule)}"
        for index, rule in enumerate(rules_of(model, rules))
        if all(condition.holds(cells[condition.column]) for condition in rule_conditions(rules, index))
    ]
    return lines or [f"No rule applies, so the default: {default_class(model, rules)}"]


def _path(model: Model, tree: Tree, cells: list[float]) -> Iterator[str]:
    """Lines are indented only where the row is divided among branches."""
    predictions = node_predictions(model, tree)
    pending = [(0, 1.0, 0, "")]
    while pending:
        node, share, depth, arrival = pending.pop()
        yield arrival
        ways, remark = _ways(model, tree, node, cells) if tree.n_children[node] else ([], "")
        if remark:
            yield indent(depth) + remark
        if not ways:
            weight = tree.weight[node]
            size = f"training weight {amount(weight)}" if model.weighted else counted(weight, "training row")
            yield f"{indent(depth)}-> {predictions[node]}  [node {node}, {size}]"
        is_divided = len(ways) > 1
        for branch, part, reason in reversed(ways):
            arrival = indent(depth) + (f"{share * part:.1%} of the row: " if is_divided else "") + reason
            pending.append((tree.first_child[node] + branch, share * part, depth + is_divided, arrival))


def _ways(model: Model, tree: Tree, node: int, cells: list[float]) -> tuple[list[Way], str]:
    """The branches that a row takes at an inner node, and a remark if they are not simply the split's answer."""
    conditions = branch_conditions(tree, node)
    reasons = [condition_words(model.schema, condition) for condition in conditions]
    column, cell = model.schema.columns[conditions[0].column], cells[conditions[0].column]
    if (soft := soft_span(tree, node)) and soft[0] < cell < soft[2]:
        low, threshold, high = soft
        part = 0.5 + 0.5 * (threshold - cell) / (threshold - low if cell <= threshold else high - threshold)
        remark = f"{printable(column.name)} is close to a soft threshold"
        return [(0, part, reasons[0]), (1, 1 - part, reasons[1])], remark
    for rank, test in enumerate(tests_at(tree, node)):
        for branch, condition in outcomes(tree.tests, test).items():
            if branch != UNANSWERED and condition.holds(cells[condition.column]):
                reason = condition_words(model.schema, condition)
                if rank:
                    return [(branch, 1.0, f"{reason}, a surrogate for {reasons[branch]}")], _why_unanswered(
                        column, cell
                    )
                return [(branch, 1.0, reason)], ""
    remark = _why_unanswered(column, cell)
    if_known, if_missing = fallbacks_at(tree, node)
    fallback = if_missing if math.isnan(cell) else if_known
    if fallback == STAY:
        return [], remark
    if fallback != SHARE:
        return [(fallback, 1.0, f"so it follows {reasons[fallback]}")], remark
    weights = tree.weight[tree.children(node)]
    return [
        (branch, weights[branch] / weights.sum(), reasons[branch]) for branch in weights.nonzero()[0].tolist()
    ], remark


def _why_unanswered(column: Column, cell: float) -> str:
    name = printable(column.name)
    if math.isnan(cell):
        return f"{name} is missing"
    if column.is_categorical and cell == UNSEEN:
        return f"{name} has a level not seen in training"
    return f"{name} is {value_words(column, cell)}, which has no branch here"
