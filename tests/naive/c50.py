"""C5.0's steps, written the slow and obvious way."""

import math
from functools import cache
from itertools import combinations

import numpy as np

from dtbench.engine.cases import Cases

EPSILON = 1e-9


def information(weights):
    return sum(weight * math.log2(sum(weights) / weight) for weight in weights if weight > 0)


@cache
def stirling(n, k):
    terms = ((-1) ** j * math.comb(k, j) * (k - j) ** n for j in range(k + 1))
    return sum(terms) // math.factorial(k)


def value_subsets(counts, missing, least):
    """The groups of levels, and their gain less the cost of naming them. `counts` is (levels, classes)."""
    known, total = counts.sum(), counts.sum() + missing

    def weights(group):
        return counts[list(group)].sum(axis=0)

    def gain(groups):
        return information(counts.sum(axis=0)) - sum(information(weights(group)) for group in groups)

    def heavy(groups):
        return [group for group in groups if weights(group).sum() >= least]

    def joined(groups, one, other):
        return [one + other if group == one else group for group in groups if group != other]

    groups = unmerged = [(level,) for level in range(len(counts))]
    for level in unmerged[1:]:
        shares = {group: weights(group) / weights(group).sum() for group in groups}
        like = [group for group in groups if group < level and abs(shares[group] - shares[level]).max() <= 1e-3]
        groups = joined(groups, like[0], level) if like else groups
    stages, surplus = [(unmerged, gain(unmerged))], gain(unmerged) - gain(groups)
    stages += [(groups, gain(unmerged))] * (len(heavy(groups)) >= 2)
    while len(groups) > 2:
        best = None
        for pair in combinations(groups, 2):
            merged = joined(groups, *pair)
            if list(pair) != heavy(groups) and (best is None or gain(merged) > gain(best) + 1e-4 * total):
                best = merged
        stages.append((groups := best, gain(best) + surplus))

    def cost(groups):
        return math.log2(stirling(len(counts), len(groups)))

    def ratio(stage):
        return (stage[1] - cost(stage[0])) / information([weights(group).sum() for group in stage[0]] + [missing])

    groups, bits = max(reversed(stages), key=lambda stage: round(ratio(stage), 11))
    return [sorted(group) for group in groups], max(bits - cost(groups) * total / known, 0.0)


def nested(tree, node=0):
    """A leaf is None; any other node is (column, on levels, keys, branches, children)."""
    if not tree.n_children[node]:
        return None
    tests, test = tree.tests, tree.first_test[node]
    span = slice(tests.start[test], tests.start[test + 1])
    children = [nested(tree, child) for child in tree.children(node)]
    return tests.column[test], tests.on_levels[test], tests.key[span].tolist(), tests.branch[span].tolist(), children


def upper_errors(counts):
    n, z = counts.sum(), 0.6925

    def added(errors):
        if errors < 1e-6:
            return n * (1 - 0.25 ** (1 / n))
        if errors < 1 < n:
            return added(0) + errors * (added(1) - added(0))
        if errors + 0.5 >= n:
            return 0.67 * (n - errors)
        f = errors + 0.5
        return n * (f + z * z / 2 + z * math.sqrt(f * (1 - f / n) + z * z / 4)) / (n + z * z) - errors

    return n - counts.max() + added(n - counts.max()) if n > 1e-6 else 0.0


class LocalPruning:
    """Recursive, regrowing each raised subtree on the spot."""

    def __init__(self, maker):
        self.maker, self.matrix, self.n_regrown = maker, maker.grower.table.matrix, 0

    def counts(self, cases):
        return np.bincount(cases.target.astype(int), cases.weight, self.maker.n_classes)

    def divide(self, node, cases):
        cells = self.matrix[cases.row, node[0]].astype(float)
        gaps = np.isnan(cells)
        branch = np.where(gaps, -1, np.take(node[3], np.searchsorted(node[2], cells), mode="clip"))
        for index in range(len(node[4])):
            share = cases.weight[branch == index].sum() / cases.weight[~gaps].sum() if not gaps.all() else 0.0
            weight = np.round(cases.weight * np.where(gaps, share, branch == index) * 2**40) / 2**40
            yield Cases(cases.row, cases.target, weight).take(weight > 0)

    def estimate(self, node, cases):
        if node is None or not len(cases.row):
            return upper_errors(self.counts(cases))
        total, pool = 0.0, np.zeros(self.maker.n_classes)
        for child, part in zip(node[4], self.divide(node, cases), strict=True):
            if part.weight.sum() < self.maker.min_cases - 1e-6:
                pool += self.counts(part)
            else:
                total += self.estimate(child, part)
        return total + upper_errors(pool)

    def prune(self, node, cases, regrows=True):
        if node is None or not len(cases.row):
            return None
        parts, total = list(self.divide(node, cases)), cases.weight.sum()
        node = (*node[:4], [self.prune(child, part, regrows) for child, part in zip(node[4], parts, strict=True)])
        options = [
            (part.weight.sum(), child)
            for child, part in zip(node[4], parts, strict=True)
            if child and part.weight.sum() >= 0.1 * total - 1e-6 and (node[1] or child[0] != node[0])
        ]
        weight, child = max(options, key=lambda option: round(option[0], 6), default=(0, None))
        as_tree, as_child = self.estimate(node, cases), self.estimate(child, cases) if child else math.inf
        if self.estimate(None, cases) <= min(as_tree, as_child) + 0.1:
            return None
        if as_child > as_tree + 0.1:
            return node
        if regrows and weight < 0.95 * total:
            self.n_regrown += 1
            child = (*child[:4], [nested(self.maker.grow(part)) for part in self.divide(child, cases)])
        return self.prune(child, cases, regrows=False)


def prune_within_budget(tree, budget):
    while budget > 0:
        errors, inner = tree.weight - tree.stats.max(axis=1), tree.n_children > 0
        added, removed = errors - tree.leaf_sums(errors), tree.leaf_sums(tree.weight > 0) - 1
        prices = {node: added[node] / removed[node] for node in inner.nonzero()[0] if added[node] <= budget}
        batch = [node for node in prices if prices[node] <= min(prices.values()) + EPSILON]
        smaller = tree.cut(np.isin(np.arange(tree.n_nodes), batch))
        spent = smaller.leaf_sums(smaller.weight - smaller.stats.max(axis=1))[0] - tree.leaf_sums(errors)[0]
        if not batch or spent > budget:
            break
        tree, budget = smaller, budget - spent
    return tree


def meets(condition, matrix):
    cells = matrix[:, condition.column].astype(float)
    if condition.on_levels:
        return np.isin(cells, condition.keys)
    return cells <= condition.keys[0] if condition.branches[0] else cells > condition.keys[0]


def generalise(path, bits, matrix, in_class, weight):
    """The cases that the rule covers in the end, or None if it is not kept."""

    def cover(conditions):
        return np.all([meets(condition, matrix) for condition in conditions], axis=0)

    def error(conditions):
        return (weight[cover(conditions) & ~in_class].sum() + 1) / (weight[cover(conditions)].sum() + 2)

    def mixture(rows):
        return information([weight[rows & in_class].sum(), weight[rows & ~in_class].sum()])

    while True:
        covered = cover(path)
        saved = mixture(covered | True) - mixture(covered) - mixture(~covered)
        pays = 0.23 * (sum(map(bits, path)) - math.log2(math.factorial(len(path)))) <= saved
        if len(path) == 1:
            break
        shorter = min(combinations(path, len(path) - 1), key=lambda fewer: round(error(fewer), 11))
        if pays and error(shorter) > error(path) + 1e-12:
            break
        path = shorter
    return covered if pays and 1 - error(path) >= 0.95 * weight[in_class].sum() / weight.sum() else None


def select_rules(rules, labels, weight, n_classes, least, rate):
    """The indices of the rules chosen. Every move is judged by counting all the votes again."""

    def length_and_errors(chosen):
        votes = np.zeros((len(labels), n_classes))
        for index in chosen:
            votes[rules[index].cases, rules[index].label] += rules[index].vote
        errors = weight[(votes.argmax(axis=1) != labels) | ~votes.any(axis=1)].sum()
        theory = max(sum(rules[index].bits for index in chosen) - math.log2(math.factorial(len(chosen))), 0)
        data = errors * math.log2((n_classes - 1) / rate) - (weight.sum() - errors) * math.log2(1 - rate)
        return round(0.23 * theory + data, 2), errors

    chosen = set()
    for label in range(n_classes):
        new, remaining = weight.copy(), weight[labels == label].sum()
        for index, rule in sorted(enumerate(rules), key=lambda pair: -pair[1].vote):
            right = new[rule.cases] @ (labels[rule.cases] == label)
            if rule.label == label and remaining > 0 and 2 * right - new[rule.cases].sum() > least:
                chosen.add(index)
                remaining -= new[rule.cases].sum()
                new[rule.cases] = 0
    last = None
    while True:
        (shortest, errors), move = length_and_errors(chosen), None
        for index in range(len(rules)):
            length = length_and_errors(chosen ^ {index})[0]
            if index != last and (length <= shortest if index in chosen else length < shortest and errors > 0):
                shortest, move = length, index
        if move is None:
            return sorted(chosen)
        chosen, last = chosen ^ {move}, move
