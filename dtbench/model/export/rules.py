"""A tree's leaves, or a rule set, as IF-THEN rules with one condition for each column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtbench.model.export.conditions import Condition, branch_conditions, narrowed, rule_conditions
from dtbench.model.export.words import (
    amount,
    class_words,
    conjunct_words,
    labels_of,
    node_predictions,
    printable,
    rounded,
)
from dtbench.model.model import Model
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tree


class WordedRule(NamedTuple):
    """A leaf of a tree, or one rule of a RuleSet, ready to print."""

    conditions: list[str]
    prediction: str
    support: float  # the training weight that it covers
    confidence: float | None  # the share of that weight in the predicted class; None in regression, or with no support
    vote: float | None = None  # in a rule set


def rules_of(model: Model, member: Tree | RuleSet) -> Iterator[WordedRule]:
    """A tree's leaves from left to right, or a rule set's rules in order."""
    return _leaf_rules(model, member) if isinstance(member, Tree) else _voting_rules(model, member)


def _leaf_rules(model: Model, tree: Tree) -> Iterator[WordedRule]:
    predictions = node_predictions(model, tree)
    correct = correct_weights(model, tree)
    pending: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while pending:
        node, conditions = pending.pop()
        if tree.n_children[node]:
            below = (narrowed(conditions, condition) for condition in branch_conditions(tree, node))
            pending += reversed(list(zip(tree.children(node), below, strict=True)))
        else:
            support = float(tree.weight[node])
            confidence = correct[node] / support if correct and support else None
            words = [conjunct_words(model.schema, condition) for condition in conditions.values()]
            yield WordedRule(words, predictions[node], support, confidence)


def _voting_rules(model: Model, rules: RuleSet) -> Iterator[WordedRule]:
    classes = class_words(model)
    for rule, support in enumerate(rules.covered.tolist()):
        words = [conjunct_words(model.schema, condition) for condition in rule_conditions(rules, rule)]
        confidence = float(rules.correct[rule]) / support if support else None
        yield WordedRule(words, classes[rules.label[rule]], support, confidence, float(rules.vote[rule]))


def correct_weights(model: Model, tree: Tree) -> list[float]:
    """The training weight of the predicted class at each node; empty in regression."""
    if model.classes is None:
        return []
    return tree.stats[np.arange(tree.n_nodes), labels_of(model, tree.value)].tolist()


def default_class(model: Model, rules: RuleSet) -> str:
    """The class of a row that meets no rule, in words."""
    return class_words(model)[labels_of(model, rules.default[None])[0]]


def rule_figures(rule: WordedRule) -> str:
    """For instance `support 12, confidence 0.917`."""
    confidence = "" if rule.confidence is None else f", confidence {rule.confidence:.3f}"
    return f"support {amount(rule.support)}{confidence}" + ("" if rule.vote is None else f", vote {rounded(rule.vote)}")


def rule_line(model: Model, rule: WordedRule) -> str:
    """The rule as `IF ... THEN ...`, with its figures."""
    premise = " AND ".join(rule.conditions) or "TRUE"
    return f"IF {premise} THEN {printable(model.target)} = {rule.prediction}  [{rule_figures(rule)}]"


def rule_lines(model: Model, member: Tree | RuleSet) -> Iterator[str]:
    """One line for each rule, and one for a rule set's default."""
    yield from (rule_line(model, rule) for rule in rules_of(model, member))
    if isinstance(member, RuleSet):
        yield f"OTHERWISE {printable(model.target)} = {default_class(model, member)}"
