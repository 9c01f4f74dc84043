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
_MANY_ROWS = 4001  # with more, the rows never yet wrong are left out of growing once they are light
_EASY = 0.2  # the weight at which they count as light
_SHARE_MOVED = 0.25  # of the weight by which the right rows exceed the wrong ones
_ROUNDING = 1e-9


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
        votes_to_come = trials - trial if trial > trials // 2 else np.inf  # no case is dropped in the first half
        weights.count_votes(labels, confidence, votes_to_come)
        if weights.wrong_weight < _ACCURATE:
            break
        if weights.wrong_weight >= _USELESS * weights.n_rows.sum() or (trial > 1 and tree.n_nodes == 1):
            members = members[:-1] or members
            break
        weights.update()
        tree = maker.make(weights.cases, weights.hard_cases())
        members.append(member_from(tree, weights.cases))
    if len(members) < _FEWEST_MEMBERS:
        return members[:1]
    return [_smoothed(member) for member in members]


class _Weights:
    """The cases that boosting has not dropped, with their weights and the votes cast on them so far."""

    def __init__(self, cases: Cases, n_rows: np.ndarray, n_classes: int) -> None:
        self.cases = cases
        self.n_rows = n_rows
        self._votes = np.zeros((len(n_rows), n_classes))
        self._is_wrong = np.zeros(len(n_rows), np.bool_)
        self._has_many_rows = n_rows.sum() > _MANY_ROWS
        self._lightest = float((cases.weight / n_rows).min())  # the weight of a row that has always been right

    @property
    def wrong_weight(self) -> float:
        """The weight of the cases that the last member got wrong."""
        return float(self.cases.weight[self._is_wrong].sum())

    def count_votes(self, labels: np.ndarray, confidence: np.ndarray, votes_to_come: float) -> None:
        """Note a member's answers, and give up on the cases whose class can no longer win."""
        index = np.arange(len(labels))
        truth = self.cases.target.astype(np.int64)
        self._votes[index, labels] += confidence
        self._is_wrong = labels != truth
        if votes_to_come < np.inf:
            within_reach = self._votes[index, truth] + votes_to_come + _ROUNDING
            unbeatable = np.flatnonzero((self._votes > within_reach[:, None]).ravel())
            if len(unbeatable):
                kept = np.delete(index, unbeatable // self._votes.shape[1])
                self.cases = self.cases.take(kept)
                self.n_rows = self.n_rows[kept]
                self._votes = self._votes[kept]
                self._is_wrong = self._is_wrong[kept]

    def update(self) -> None:
        """Move weight from the right rows to the wrong ones, which gain equal parts. Then rows average 1 again."""
        weight = self.cases.weight
        wrong = self.wrong_weight
        right = weight.sum() - wrong
        moved = max(right - wrong, 0.0) * _SHARE_MOVED
        rescale = self.n_rows.sum() / (right + wrong)
        shrink = rescale * (1 - moved / right if moved else 1)
        added_per_row = moved / self.n_rows[self._is_wrong].sum()
        if_wrong = rescale * (weight + added_per_row * self.n_rows)
        if_right = np.maximum(shrink * weight, _LEAST_WEIGHT * self.n_rows)
        self.cases = self.cases._replace(weight=exact_weights(np.where(self._is_wrong, if_wrong, if_right)))
        self._lightest *= shrink

    def hard_cases(self) -> Cases:
        """The cases to grow the next tree from. It is still pruned on all of them."""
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
    """The class of each of these nodes, and its probability."""
    labels = node_labels(tree)
    return labels[nodes], tree.value[np.arange(tree.n_nodes), labels][nodes]


def _best_class(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's likeliest class, and its probability."""
    labels = likeliest(probabilities)
    return labels, probabilities[np.arange(len(labels)), labels]


def _smoothed(member: Member) -> Member:
    """On new rows a leaf is as confident as if it held one more row, divided as the root's are."""
    if isinstance(member, RuleSet):
        return member
    weight = np.where(member.weight > 0, member.weight, member.weight[member.parents()])[:, None]
    return member._replace(value=(weight * np.asarray(member.value) + member.value[0]) / (weight + 1))
