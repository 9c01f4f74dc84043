"""A tree that never divides a row, as one CASE expression."""

from collections.abc import Iterator

from dtbench.model.export.conditions import fallbacks_at, outcomes, tests_at
from dtbench.model.export.sql.cells import CellReader
from dtbench.model.tree import SHARE, STAY, UNANSWERED, Tree

# A node's deepest branch goes on in the same CASE, so nesting grows only with the logarithm of the size: 10 levels
# here. SQLite's parser gives up at 16, and every database plans much larger expressions slowly.
_MAX_NODES = 4000


def fits_one_case(tree: Tree) -> bool:
    """Whether the tree is small enough for one expression, and never divides a row."""
    is_soft = (tree.soft_bounds[:, 0] < tree.soft_bounds[:, 1]).any()
    return tree.n_nodes <= _MAX_NODES and not is_soft and not (tree.fallback[tree.n_children > 0] == SHARE).any()


def case_lines(tree: Tree, reader: CellReader, predictions: list[str]) -> Iterator[str]:
    """`predictions` holds each node's constant."""
    if tree.n_nodes == 1:
        yield predictions[0]
        return
    last_branches = _last_branches(tree)
    pending: list[str | tuple[int, str]] = ["END", (0, "  "), "CASE"]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
            continue
        node, margin = item
        if not tree.n_children[node]:
            yield f"{margin}ELSE {predictions[node]}"
            continue
        first = tree.first_child[node]
        last = last_branches[node]
        items: list[str | tuple[int, str]] = []
        for branch, predicate in _predicates(tree, node, reader, last):
            end = node if branch == STAY else first + branch
            if branch == STAY or not tree.n_children[end]:
                items.append(f"{margin}WHEN {predicate} THEN {predictions[end]}")
            else:
                items += [f"{margin}WHEN {predicate} THEN CASE", (end, margin + "  "), f"{margin}END"]
        pending += [(first + last, margin), *reversed(items)]


def _last_branches(tree: Tree) -> list[int]:
    """At each node, the branch that needs the most nesting."""
    nesting = [0] * tree.n_nodes
    branches = [0] * tree.n_nodes
    for node in reversed(range(tree.n_nodes)):
        if ranked := sorted((nesting[child], branch) for branch, child in enumerate(tree.children(node))):
            deepest, branches[node] = ranked.pop()
            second_deepest = max((depth for depth, _ in ranked), default=0)
            nesting[node] = max(deepest, 1 + second_deepest)
    return branches


def _predicates(tree: Tree, node: int, reader: CellReader, skipped: int) -> list[tuple[int, str]]:
    """What sends a row down each other branch, or makes it STAY."""
    tests = tests_at(tree, node)
    has_surrogates = len(tests) > 1
    unanswered = (UNANSWERED, UNANSWERED) if has_surrogates else fallbacks_at(tree, node)
    ways = [
        (branch, reader.predicate(condition, reader.name(condition.column)))
        for test in tests
        for branch, condition in sorted(outcomes(tree.tests, test, *unanswered).items())
        if not (has_surrogates and branch == UNANSWERED)
    ]
    if has_surrogates:
        fallback = int(tree.fallback[node])
        whens = "".join(f" WHEN {predicate} THEN {branch}" for branch, predicate in ways)
        choice = f"CASE{whens} ELSE {fallback} END" if whens else str(fallback)
        ways = [(branch, f"{choice} = {branch}") for branch in sorted({fallback, *(branch for branch, _ in ways)})]
    # A CASE needs a WHEN, even where every row goes the same way.
    return [(branch, predicate) for branch, predicate in ways if branch != skipped] or [(STAY, "FALSE")]
