"""Chooses the rules that, with their errors, describe the classes in the fewest bits.

Each rule carries the change in errors that adding or dropping it would make. A move revises that only through the
cases that the moved rule covers, and only where their vote is close. Indices are cast to unsigned in the inner loops,
which spares Numba's test for a negative index.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtbench.learners.c50.rules.length import THEORY_SHARE, lg_factorial
from dtbench.model.tree import offsets
from dtbench.runtime.jit import inline, kernel, subroutine
from dtbench.runtime.runner import checkpoint

FULL_VOTE = 1000  # of a rule that is never wrong

_NO_CLASS = -1  # as an index, it reads the last column of the losses
_NO_RULE = -1
_STEPS_PER_BIT = 100  # C5.0 compares description lengths to a hundredth of a bit
_BIT_GRAIN = 2.0**-20  # multiples of it add up exactly, so the climb cannot go round in circles
_LEAST_SURPLUS = 1e-4  # a weight within this of min_cases counts as equal to it
_EFFORT_PER_CALL = 20_000_000  # steps of an inner loop between checkpoints


class Candidates(NamedTuple):
    """Rule r covers the cases case[start[r]:start[r + 1]]."""

    label: np.ndarray  # int64
    vote: np.ndarray  # int64, from 1 to FULL_VOTE
    bits: np.ndarray  # float64
    right: np.ndarray  # float64: the weight that it covers in its class
    start: np.ndarray  # int64
    case: np.ndarray  # uint32


class _Votes(NamedTuple):
    """The votes of the chosen rules on each case. Case c is covered by the rules rule[start[c]:start[c + 1]]."""

    label: np.ndarray  # int32
    weight: np.ndarray  # float64
    losses: np.ndarray  # float64 (true, predicted), with a last column for a case that no rule covers
    start: np.ndarray  # int64
    rule: np.ndarray  # uint32
    votes: np.ndarray  # int32 (cases, classes), from the chosen rules
    is_chosen: np.ndarray  # bool per rule
    change: np.ndarray  # float64 per rule: in the errors, were it added or dropped
    errors: np.ndarray  # float64 (1,)


class _ErrorCoding(NamedTuple):
    """The bits that say which cases a rule set gets wrong, and what their classes are."""

    if_all_right: float
    per_error: float


def select_rules(
    rules: Candidates, label: np.ndarray, weight: np.ndarray, losses: np.ndarray, min_cases: float, error_rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which rules are chosen, and which cases they cover. The error rate sets the bits that an error takes."""
    rules = rules._replace(bits=np.rint(rules.bits / _BIT_GRAIN) * _BIT_GRAIN)
    n_rules = len(rules.label)
    n_classes = len(losses)
    n_covering = np.zeros(len(label), np.int64)
    for batch in _batches(np.diff(rules.start)):
        n_covering += np.bincount(rules.case[rules.start[batch.start] : rules.start[batch.stop]], minlength=len(label))
    voting = _Votes(
        label=label,
        weight=weight,
        losses=losses,
        start=offsets(n_covering),
        rule=np.empty(len(rules.case), np.uint32),
        votes=np.zeros((len(label), n_classes), np.int32),
        is_chosen=np.zeros(n_rules, np.bool_),
        change=np.zeros(n_rules),
        errors=np.zeros(1),
    )
    cursor = voting.start.copy()
    for batch in _batches(np.diff(rules.start)):
        _index_by_case(rules, batch.start, batch.stop, cursor, voting.rule)

    by_vote = np.argsort(-rules.vote, kind="stable")
    for target, to_cover in enumerate(np.bincount(label, weight)):
        is_eligible = (rules.label == target) & (rules.right >= min_cases - _LEAST_SURPLUS)
        eligible = by_vote[is_eligible[by_vote]]
        for batch in _batches(np.diff(rules.start)[eligible]):
            to_cover = _cover_class(rules, eligible[batch], to_cover, min_cases, voting)
    for batch in _batches(n_covering + n_classes):
        _review_all(rules, voting, batch.start, batch.stop)

    coding = _ErrorCoding(
        if_all_right=float(-weight.sum() * math.log2(1 - error_rate)),
        per_error=math.log2((1 - error_rate) / error_rate * (n_classes - 1)),
    )
    moved = n_rules  # no rule has this number, so any may move first
    while moved != _NO_RULE:
        checkpoint()
        moved = _climb(rules, voting, coding, moved)
    return voting.is_chosen, voting.votes.max(axis=1) > 0


def _batches(efforts: np.ndarray) -> Iterator[slice]:
    """Runs of these jobs that are short enough for one call each, with a checkpoint before it."""
    bounds = np.flatnonzero(np.diff(efforts.cumsum() // _EFFORT_PER_CALL, prepend=-1, append=-1))
    for first, stop in pairwise(bounds.tolist()):
        checkpoint()
        yield slice(first, stop)


@kernel
def _index_by_case(rules: Candidates, first: int, stop: int, cursor: np.ndarray, by_case: np.ndarray) -> None:
    """Enter the rules first:stop in the lists of the cases that they cover. `cursor` has each list's next place."""
    for rule in range(first, stop):
        cases = rules.case[rules.start[rule] : rules.start[rule + 1]]
        for index in range(len(cases)):
            by_case[np.uint64(cursor[cases[index]])] = rule
            cursor[cases[index]] += 1


@kernel
def _cover_class(rules: Candidates, eligible: np.ndarray, to_cover: float, min_cases: float, voting: _Votes) -> float:
    """Start from rules of one class that each add more right cases than wrong.

    `to_cover` is the class's uncovered weight less the false positives so far. Returns what is left of it.
    """
    for place in range(len(eligible)):
        if to_cover <= 0:
            break
        rule = eligible[place]
        right = 0.0
        wrong = 0.0
        cases = rules.case[rules.start[rule] : rules.start[rule + 1]]
        label = rules.label[rule]
        for index in range(len(cases)):
            case = cases[index]
            weight = voting.weight[case] * (voting.votes[case, label] == 0)  # products, to avoid branches
            right += weight * (voting.label[case] == label)
            wrong += weight * (voting.label[case] != label)
        if right - wrong > min_cases + _LEAST_SURPLUS:
            voting.is_chosen[rule] = True
            to_cover = to_cover - right - wrong
            for index in range(len(cases)):
                voting.votes[cases[index], label] += rules.vote[rule]
    return to_cover


@kernel
def _review_all(rules: Candidates, voting: _Votes, first: int, stop: int) -> None:
    """Add the part of the cases first:stop to the errors, and to each rule's change."""
    for case in range(first, stop):
        _review(rules, voting, case, 1.0)


@subroutine
def _review(rules: Candidates, voting: _Votes, case: int, sign: float) -> int:
    """Add a case's part to the errors and to each rule's change, or with a sign of -1 take it back.

    Returns the effort taken.
    """
    votes = voting.votes[case]
    losses = voting.losses[voting.label[case]]
    weight = sign * voting.weight[case]
    first = _NO_CLASS
    most = 0
    second = _NO_CLASS
    next_most = 0
    for label in range(len(votes)):
        if votes[label] > most:
            second = first
            next_most = most
            first = label
            most = votes[label]
        elif votes[label] > next_most:
            second = label
            next_most = votes[label]
    voting.errors[0] += weight * losses[first]
    if most - next_most > FULL_VOTE:  # no one rule can change the winner
        return len(votes)
    covering = voting.rule[voting.start[case] : voting.start[case + 1]]
    for index in range(len(covering)):
        rule = covering[index]
        label = rules.label[rule]
        vote = rules.vote[rule]
        if voting.is_chosen[rule]:
            winner = second if label == first and _outvotes(second, next_most, first, most - vote) else first
        else:
            winner = label if _outvotes(label, votes[np.uint64(label)] + vote, first, most) else first
        voting.change[rule] += weight * (losses[winner] - losses[first])
    return len(votes) + len(covering)


@inline
def _outvotes(label: int, votes: int, rival: int, rival_votes: int) -> bool:
    """Whether a class wins against a rival. A tie goes to the earlier class."""
    return votes > rival_votes or (votes == rival_votes and label < rival)


@kernel
def _climb(rules: Candidates, voting: _Votes, coding: _ErrorCoding, moved: int) -> int:
    """Add or drop the best rule, again and again. Returns the last one moved if it stops early, or else _NO_RULE.

    `moved` is the rule that moved last, which may not move straight back.
    """
    effort = 0
    while effort < _EFFORT_PER_CALL:
        moved = _best_move(rules, voting, coding, moved)
        if moved == _NO_RULE:
            break
        cases = rules.case[rules.start[moved] : rules.start[moved + 1]]
        for index in range(len(cases)):
            effort += _review(rules, voting, int(cases[index]), -1.0)
        voting.is_chosen[moved] = not voting.is_chosen[moved]
        vote = rules.vote[moved] if voting.is_chosen[moved] else -rules.vote[moved]
        for index in range(len(cases)):
            voting.votes[cases[index], rules.label[moved]] += vote
            effort += _review(rules, voting, int(cases[index]), 1.0)
        effort += len(rules.label)
    return moved


@inline
def _best_move(rules: Candidates, voting: _Votes, coding: _ErrorCoding, last_moved: int) -> int:
    """The rule whose adding or dropping shortens the description most, or _NO_RULE.

    Ties go to dropping, and among those to the last rule. Nothing is added once there are no errors.
    """
    n_chosen = 0
    bits = 0.0
    errors = voting.errors[0]
    for rule in range(len(rules.label)):
        n_chosen += voting.is_chosen[rule]
        bits += rules.bits[rule] * voting.is_chosen[rule]
    if_fewer = bits - lg_factorial(max(n_chosen - 1, 0))
    if_more = bits - lg_factorial(n_chosen + 1)
    best = _NO_RULE
    least = _length(bits - lg_factorial(n_chosen), errors, coding)
    for rule in range(len(rules.label)):
        is_chosen = voting.is_chosen[rule]
        theory = if_fewer - rules.bits[rule] if is_chosen else if_more + rules.bits[rule]
        length = _length(theory, errors + voting.change[rule], coding)
        is_better = length <= least if is_chosen else (length < least and errors > 0)
        if is_better and rule != last_moved:
            best = rule
            least = length
    return best


@inline
def _length(theory: float, errors: float, coding: _ErrorCoding) -> float:
    """The rounded description length, in steps, of rules that take `theory` bits and make these errors."""
    bits = THEORY_SHARE * max(theory, 0.0) + coding.if_all_right + errors * coding.per_error
    return np.rint(_STEPS_PER_BIT * bits)
