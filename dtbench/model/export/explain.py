"""Why a model gives one row its prediction."""

import math
from collections.abc import Iterator

import numpy as np

from dtbench.data.levels import UNSEEN
from dtbench.data.schema import Column
from dtbench.model.export.conditions import branch_conditions, outcomes, rule_conditions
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
from dtbench.model.predict import Visit, Walker
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import SHARE, UNANSWERED, Tree
from dtbench.runtime.errors import InputError


def explain(model: Model, matrix: np.ndarray, row: int | None = None) -> str:
    """The tests that one encoded row meets, in order, and then its prediction."""
    if row is None and len(matrix) != 1:
        raise InputError(f"one row is explained at a time: say which of the {len(matrix):,} with `row`")
    row = row or 0
    check_index("row", row, len(matrix))
    one_row = matrix[[row]]
    lines = []
    for index, member in enumerate(model.members):
        lines.append(member_heading(model, index))
        lines += _path(model, member, one_row) if isinstance(member, Tree) else _rules_met(model, member, one_row)
    return "\n".join([*filter(None, lines), _verdict(model, one_row)]) + "\n"


def _verdict(model: Model, one_row: np.ndarray) -> str:
    values = model.values(one_row)
    opening = f"Prediction: {printable(model.target)} = "
    if model.classes is None:
        assert isinstance(model.members[0], Tree)
        return opening + mean_words(model.members[0], values[0])[0]
    classes = class_words(model)
    ranked = (label for label in np.argsort(-values[0], kind="stable") if values[0, label] > 0)
    probabilities = ", ".join(f"{classes[label]} {values[0, label]:.3f}" for label in ranked)
    reason = "" if model.costs is None else ", the least expected cost"
    return f"{opening}{classes[model.decide(values)[0]]}{reason}  [{probabilities}]"


def _rules_met(model: Model, rules: RuleSet, one_row: np.ndarray) -> list[str]:
    [cells] = one_row.tolist()
    lines = [
        f"Rule {index + 1}: {rule_line(model, rule)}"
        for index, rule in enumerate(rules_of(model, rules))
        if all(condition.holds(cells[condition.column]) for condition in rule_conditions(rules, index))
    ]
    return lines or [f"No rule applies, so the default: {default_class(model, rules)}"]


def _path(model: Model, tree: Tree, one_row: np.ndarray) -> Iterator[str]:
    """The row's way down the tree, in words. Lines are indented only where the row is divided among branches."""
    visits = Walker(tree).trace(one_row, 0)
    predictions = node_predictions(model, tree)
    pending = [(0, 0, "")]
    while pending:
        node, depth, arrival = pending.pop()
        yield arrival
        if tree.n_children[node] and (remark := _remark(model, tree, node, visits[node], one_row)):
            yield indent(depth) + remark
        children = [child for child in tree.children(node) if child in visits]
        if not children:
            weight = tree.weight[node]
            size = f"training weight {amount(weight)}" if model.weighted else counted(weight, "training row")
            yield f"{indent(depth)}-> {predictions[node]}  [node {node}, {size}]"
            continue
        reasons = _reasons(model, tree, node, visits[node])
        is_divided = len(children) > 1
        for child in reversed(children):
            share = f"{visits[child].share:.1%} of the row: " if is_divided else ""
            reason = reasons[child - tree.first_child[node]]
            pending.append((child, depth + is_divided, indent(depth) + share + reason))


def _remark(model: Model, tree: Tree, node: int, visit: Visit, one_row: np.ndarray) -> str:
    """Why the row does not simply follow the answer of an inner node's split; empty if it does."""
    split = tree.first_test[node]
    position = tree.tests.column[split]
    column = model.schema.columns[position]
    if visit.is_soft:
        return f"{printable(column.name)} is close to a soft threshold"
    return "" if visit.test == split else _why_unanswered(column, float(one_row[0, position]))


def _reasons(model: Model, tree: Tree, node: int, visit: Visit) -> list[str]:
    """For each branch of an inner node, what to say if the row takes it."""
    branches = [condition_words(model.schema, condition) for condition in branch_conditions(tree, node)]
    if visit.test == UNANSWERED:
        return branches if tree.fallback[node] == SHARE else [f"so it follows {words}" for words in branches]
    if visit.is_soft:
        return branches
    conditions = outcomes(tree.tests, visit.test)
    answers = [condition_words(model.schema, conditions[branch]) for branch in range(len(branches))]
    if visit.test == tree.first_test[node]:
        return answers
    return [f"{answer}, a surrogate for {words}" for answer, words in zip(answers, branches, strict=True)]


def _why_unanswered(column: Column, cell: float) -> str:
    name = printable(column.name)
    if math.isnan(cell):
        return f"{name} is missing"
    if column.is_categorical and cell == UNSEEN:
        return f"{name} has a level not seen in training"
    return f"{name} is {value_words(column, cell)}, which has no branch here"
