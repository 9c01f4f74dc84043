"""C5.0's boosting: wrong rows gain weight by addition, not by a factor, so noise cannot take over."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dtbench.engine.cases import Cases, exact_weights
from dtbench.learners.c50.trees import TreeMaker, size_of
from dtbench.model.model import likeliest
from dtbench.model.predict import Walker
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tree
from dtbench.prune.subtrees import node_labels

Member = Tree | RuleSet

_LEAF_ALLOWANCE = 1.1  # times the first tree's size
_ACCURATE = 0.1  # a member with less weight wrong leaves nothing to learn
_USELESS = 0.49  # of the weight wrong
_FEWEST_MEMBERS = 3
_LEAST_WEIGHT = 1e-3
_MANY_ROWS, _EASY = 4001, 0.2  # with more rows, those never yet wrong sit out growing once they weigh this little


def boost(
    maker: TreeMaker, cases: Cases, n_rows: np.ndarray, trials: int, member_from: Callable[[Tree, Cases], Member]
) -> list[Member]:
    """Members that vote with their confidence, or else the first alone. Each case stands for n_rows rows."""
    tree = maker.make(cases)
    members = [member_from(tree, cases)]
    if trials == 1:
        return members
    allowance = _LEAF_ALLOWANCE * size_of(tree) / tree.weight[0]
    maker = replace(maker, regrows=False, standards=maker.standards._replace(leaves_per_weight=float(allowance)))
    weights = _Weights(cases, n_rows, maker.n_classes)
    for trial in range(1, trials):
        labels, confidence = _classify(members[-1], maker, weights.cases.row)
        weights.count_votes(labels, confidence, trials - trial if trial > trials // 2 else np.inf)
        if weights.wrong_weight < _ACCURATE:
            break
        if weights.wrong_weight >= _USELESS * weights.n_rows.sum() or (trial > 1 and tree.n_nodes == 1):
            members = members[:-1] or members
            break
        weights.update()
        tree = maker.make(weights.cases, weights.hard_cases())
        members.append(member_from(tree, weights.cases))
    return list(map(_smoothed, members)) if len(members) >= _FEWEST_MEMBERS else members[:1]


class _Weights:
    """The cases still in play."""

    def __init__(self, cases: Cases, n_rows: np.ndarray, n_classes: int) -> None:
        self.cases, self.n_rows = cases, n_rows
        self._votes, self._is_wrong = np.zeros((len(n_rows), n_classes)), np.zeros(len(n_rows), np.bool_)
        self._has_many_rows = n_rows.sum() > _MANY_ROWS
        self._lightest = float((cases.weight / n_rows).min())  # the weight of a row that has always been right

    @property
    def wrong_weight(self) -> float:
        return float(self.cases.weight[self._is_wrong].sum())

    def count_votes(self, labels: np.ndarray, confidence: np.ndarray, votes_to_come: float) -> None:
        """Note a member's answers, and give up on the cases whose class can no longer win."""
        index, truth = np.arange(len(labels)), self.cases.target.astype(np.int64)
        self._votes[index, labels] += confidence
        self._is_wrong = labels != truth
        if votes_to_come < np.inf:
            behind = np.flatnonzero((self._votes > (self._votes[index, truth] + votes_to_come + 1e-9)[:, None]).ravel())
            if len(behind):
                kept = np.delete(index, behind // self._votes.shape[1])
                self.cases, self.n_rows = self.cases.take(kept), self.n_rows[kept]
                self._votes, self._is_wrong = self._votes[kept], self._is_wrong[kept]

    def update(self) -> None:
        """Move a quarter of the right rows' lead to the wrong ones, in equal parts."""
        weight, wrong = self.cases.weight, self.wrong_weight
        right = weight.sum() - wrong
        moved, rescale = max(right - wrong, 0.0) / 4, self.n_rows.sum() / (right + wrong)
        shrink, gain = rescale * (1 - moved / right if moved else 1), moved / self.n_rows[self._is_wrong].sum()
        if_wrong, if_right = rescale * (weight + gain * self.n_rows), shrink * weight
        weight = np.where(self._is_wrong, if_wrong, np.maximum(if_right, _LEAST_WEIGHT * self.n_rows))
        self.cases = self.cases._replace(weight=exact_weights(weight))
        self._lightest *= shrink

    def hard_cases(self) -> Cases:
        if self._has_many_rows and self._lightest <= _EASY:
            return self.cases.take(self.cases.weight > (self._lightest + _LEAST_WEIGHT) * self.n_rows)
        return self.cases


def _classify(member: Member, maker: TreeMaker, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The member's class for each of these rows, and that class's probability."""
    matrix = maker.matrix
    if isinstance(member, RuleSet):
        return _best_class(member.values(matrix)[rows])
    walker = Walker(member)
    stops = walker.stops(matrix, maker.grower.runner)
    labels, confidence = _best_class_of(member, stops)
    if len(divided := walker.divided(stops)):
        labels[divided], confidence[divided] = _best_class(walker.mix(matrix, divided, stops)[0])
    return labels[rows], confidence[rows]


def _best_class_of(tree: Tree, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels = node_labels(tree)
    return labels[nodes], tree.value[np.arange(tree.n_nodes), labels][nodes]


def _best_class(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels = likeliest(probabilities)
    return labels, probabilities[np.arange(len(labels)), labels]


def _smoothed(member: Member) -> Member:
    """On new rows a leaf is as confident as if it held one more row, divided as the root's are."""
    if isinstance(member, RuleSet):
        return member
    weight = np.where(member.weight > 0, member.weight, member.weight[member.parents()])[:, None]
    return member._replace(value=(weight * np.asarray(member.value) + member.value[0]) / (weight + 1))
