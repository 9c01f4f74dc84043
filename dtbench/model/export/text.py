"""A model as indented text, or as rules."""

from collections.abc import Callable, Iterable, Iterator

from dtbench.model.export.conditions import outcomes, soft_span, tests_at
from dtbench.model.export.outline import outline
from dtbench.model.export.rules import correct_weights, rule_lines
from dtbench.model.export.words import amount, condition_words, counted, member_heading, node_predictions, value_words
from dtbench.model.model import Model, Voting
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import SHARE, STAY, UNANSWERED, Tree

_MAX_INDENT = 30  # deeper lines state their depth, or a long chain's text would be nearly all indentation
_VOTING_NOTES = {
    Voting.WEIGHT: "Each member gives its weight to the class that it predicts.",
    Voting.CONFIDENCE: "Each member gives its weight, times its confidence, to the class that it predicts.",
}


def to_text(model: Model, max_depth: int | None = None, details: bool = False) -> str:
    """One line for each branch. `details` adds node numbers, surrogates, soft bounds and where missing cells go."""

    def lines(member: Tree | RuleSet) -> Iterable[str]:
        return _tree_lines(model, member, max_depth, details) if isinstance(member, Tree) else rule_lines(model, member)

    return _document(model, lines, _voting_notes(model))


def to_rules(model: Model) -> str:
    """One line for each leaf or rule, then notes on whatever else decides a prediction."""
    return _document(model, lambda member: rule_lines(model, member), [*_routing_notes(model), *_voting_notes(model)])


def indent(depth: int) -> str:
    """The margin of a line at this depth."""
    return "|   " * min(depth, _MAX_INDENT) + (f"[depth {depth + 1}] " if depth >= _MAX_INDENT else "")


def _document(model: Model, lines_of: Callable[[Tree | RuleSet], Iterable[str]], notes: Iterable[str]) -> str:
    sections = [[member_heading(model, index), *lines_of(member)] for index, member in enumerate(model.members)]
    sections.append([f"# {note}" for note in notes])
    return "\n\n".join("\n".join(filter(None, lines)) for lines in sections if lines) + "\n"


def _tree_lines(model: Model, tree: Tree, max_depth: int | None, details: bool) -> Iterator[str]:
    predictions = node_predictions(model, tree)
    correct = correct_weights(model, tree)
    for node, _, depth, condition, n_hidden in outline(tree, max_depth):
        line = "" if condition is None else indent(depth - 1) + condition_words(model.schema, condition)
        is_end = n_hidden or not tree.n_children[node]
        if is_end:
            wrong = amount(max(0.0, tree.weight[node] - correct[node])) if correct else "0"
            weights = amount(tree.weight[node]) + ("" if wrong == "0" else f"/{wrong}")
            line += f"{': ' if line else ''}{predictions[node]} ({weights})"
        if n_hidden:
            line += f" ... {counted(n_hidden, 'leaf', 'leaves')}"
        yield f"{line}  [node {node}]".lstrip() if details else line
        if details and not is_end:
            yield from (f"{indent(depth)}# {note}" for note in _node_notes(model, tree, node, predictions[node]))


def _node_notes(model: Model, tree: Tree, node: int, prediction: str) -> Iterator[str]:
    split, *surrogates = tests_at(tree, node)
    if soft := soft_span(tree, node):
        low, _, high = (value_words(model.schema.columns[tree.tests.column[split]], bound) for bound in soft)
        yield f"soft between {low} and {high}"
    for test in surrogates:
        found = outcomes(tree.tests, test)
        first = tree.first_child[node]
        branches = sorted(found.keys() - {UNANSWERED})
        ways = (f"{condition_words(model.schema, found[branch])} to node {first + branch}" for branch in branches)
        yield "surrogate: " + "; ".join(ways)
    fallback = tree.fallback[node]
    if fallback == STAY:
        yield f"if unanswered: {prediction}"
    elif fallback == SHARE:
        yield "if unanswered: shared among the branches"
    elif surrogates:
        yield f"if unanswered: to node {tree.first_child[node] + fallback}"
    elif tree.missing_is_value and tree.tests.on_levels[split]:
        yield f"if unanswered: {prediction}"


def _routing_notes(model: Model) -> Iterator[str]:
    trees = [member for member in model.members if isinstance(member, Tree)]
    if any((tree.n_tests > 1).any() for tree in trees):
        yield "Where a tested cell is missing or unseen, surrogate tests are tried first."
    fallbacks = {fallback for tree in trees for fallback in tree.fallback[tree.n_children > 0].tolist()}
    if SHARE in fallbacks:
        yield "A row that a test cannot place is shared among its branches, in proportion to their support."
    if STAY in fallbacks or any(tree.missing_is_value and tree.tests.on_levels.any() for tree in trees):
        yield "A row that a test cannot place takes the prediction for all training rows that reached that test."
    if any((tree.soft_bounds[:, 0] < tree.soft_bounds[:, 1]).any() for tree in trees):
        yield "Thresholds are soft: a row close to one is shared between both sides."


def _voting_notes(model: Model) -> Iterator[str]:
    if any(isinstance(member, RuleSet) for member in model.members):
        yield "Every rule that a row meets adds its vote. A missing or unseen cell meets no condition."
    if model.voting in _VOTING_NOTES:
        yield _VOTING_NOTES[model.voting]
    if model.costs is not None:
        yield "The prediction is the class of least expected cost."
