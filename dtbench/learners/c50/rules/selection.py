"""Chooses the rules that, with their errors, describe the classes in the fewest bits.

Each rule carries the change in errors that adding or dropping it would make. A move revises that only through the
cases that the moved rule covers, and only where their vote is close.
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

FULL_VOTE = 1000

_NO_CLASS = _NO_RULE = -1
_BIT_GRAIN = 2.0**-20  # multiples of it add up exactly, so the climb cannot go round in circles
_LEAST_SURPLUS = 1e-4
_EFFORT_PER_CALL = 20_000_000


class Candidates(NamedTuple):
    """Rule r covers the cases case[start[r]:start[r + 1]]."""

    label: np.ndarray  # int64
    vote: np.ndarray  # int64, from 1 to FULL_VOTE
    bits: np.ndarray  # float64
    right: np.ndarray  # float64: the weight that it covers in its class
    start: np.ndarray  # int64
    case: np.ndarray  # uint32


class _Poll(NamedTuple):
    """Case c is covered by the rules rule[start[c]:start[c + 1]]."""

    label: np.ndarray  # int32
    weight: np.ndarray  # float64
    losses: np.ndarray  # float64 (true, predicted), with a last column for a case that no rule covers
    start: np.ndarray  # int64
    rule: np.ndarray  # uint32
    votes: np.ndarray  # int32 (cases, classes), from the chosen rules
    is_chosen: np.ndarray  # bool per rule
    change: np.ndarray  # float64 per rule: in the errors, were it added or dropped
    errors: np.ndarray  # float64 (1,)


def select_rules(
    rules: Candidates, label: np.ndarray, weight: np.ndarray, losses: np.ndarray, min_cases: float, error_rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which rules are chosen, and which cases they cover. The error rate sets the bits that an error takes."""
    rules, n_rules = rules._replace(bits=np.rint(rules.bits / _BIT_GRAIN) * _BIT_GRAIN), len(rules.label)
    n_classes, n_covering = len(losses), np.zeros(len(label), np.int64)
    for batch in _batches(np.diff(rules.start)):
        n_covering += np.bincount(rules.case[rules.start[batch.start] : rules.start[batch.stop]], minlength=len(label))
    poll = _Poll(
        label,
        weight,
        losses,
        offsets(n_covering),
        np.empty(len(rules.case), np.uint32),
        np.zeros((len(label), n_classes), np.int32),
        np.zeros(n_rules, np.bool_),
        np.zeros(n_rules),
        np.zeros(1),
    )
    cursor = poll.start.copy()
    for batch in _batches(np.diff(rules.start)):
        _index_by_case(rules, batch.start, batch.stop, cursor, poll.rule)
    by_vote = np.argsort(-rules.vote, kind="stable")
    for target, to_cover in enumerate(np.bincount(label, weight)):
        eligible = by_vote[((rules.label == target) & (rules.right >= min_cases - _LEAST_SURPLUS))[by_vote]]
        for batch in _batches(np.diff(rules.start)[eligible]):
            to_cover = _cover_class(rules, eligible[batch], to_cover, min_cases, poll)
    for batch in _batches(n_covering + n_classes):
        _review_all(rules, poll, batch.start, batch.stop)

    error_bits = math.log2((1 - error_rate) / error_rate * (n_classes - 1))
    coding, moved = (-weight.sum() * math.log2(1 - error_rate), error_bits), n_rules
    while moved != _NO_RULE:
        checkpoint()
        moved = _climb(rules, poll, coding, moved)
    return poll.is_chosen, poll.votes.max(axis=1) > 0


def _batches(efforts: np.ndarray) -> Iterator[slice]:
    """Runs of these jobs that are short enough for one call each, with a checkpoint before it."""
    bounds = np.flatnonzero(np.diff(efforts.cumsum() // _EFFORT_PER_CALL, prepend=-1, append=-1))
    for first, stop in pairwise(bounds.tolist()):
        checkpoint()
        yield slice(first, stop)


@kernel
def _index_by_case(rules: Candidates, first: int, stop: int, cursor: np.ndarray, by_case: np.ndarray) -> None:
    for rule in range(first, stop):
        cases = rules.case[rules.start[rule] : rules.start[rule + 1]]
        for index in range(len(cases)):
            by_case[np.uint64(cursor[cases[index]])] = rule
            cursor[cases[index]] += 1


@kernel
def _cover_class(rules: Candidates, eligible: np.ndarray, to_cover: float, min_cases: float, poll: _Poll) -> float:
    """Start from rules of one class that each add more right cases than wrong.

    `to_cover` is the class's uncovered weight less the false positives so far. Returns what is left of it.
    """
    for place in range(len(eligible)):
        if to_cover <= 0:
            break
        rule, right, wrong = eligible[place], 0.0, 0.0
        cases, label = rules.case[rules.start[rule] : rules.start[rule + 1]], rules.label[rule]
        for index in range(len(cases)):
            case = cases[index]
            weight = poll.weight[case] * (poll.votes[case, label] == 0)
            right += weight * (poll.label[case] == label)
            wrong += weight * (poll.label[case] != label)
        if right - wrong > min_cases + _LEAST_SURPLUS:
            poll.is_chosen[rule], to_cover = True, to_cover - right - wrong
            for index in range(len(cases)):
                poll.votes[cases[index], label] += rules.vote[rule]
    return to_cover


@kernel
def _review_all(rules: Candidates, poll: _Poll, first: int, stop: int) -> None:
    for case in range(first, stop):
        _review(rules, poll, case, 1.0)


@subroutine
def _review(rules: Candidates, poll: _Poll, case: int, sign: float) -> int:
    """Add or take back a case's part in the errors, and in each rule's change. Returns the effort taken."""
    votes, losses, weight = poll.votes[case], poll.losses[poll.label[case]], sign * poll.weight[case]
    first, most, second, next_most = _NO_CLASS, 0, _NO_CLASS, 0
    for label in range(len(votes)):
        if votes[label] > most:
            first, most, second, next_most = label, votes[label], first, most
        elif votes[label] > next_most:
            second, next_most = label, votes[label]
    poll.errors[0] += weight * losses[first]
    if most - next_most > FULL_VOTE:
        return len(votes)
    covering = poll.rule[poll.start[case] : poll.start[case + 1]]
    for index in range(len(covering)):
        rule = covering[index]
        label, vote = rules.label[rule], rules.vote[rule]
        if poll.is_chosen[rule]:
            winner = second if label == first and _leads(second, next_most, first, most - vote) else first
        else:
            winner = label if _leads(label, votes[np.uint64(label)] + vote, first, most) else first
        poll.change[rule] += weight * (losses[winner] - losses[first])
    return len(votes) + len(covering)


@inline
def _leads(label: int, votes: int, rival: int, rival_votes: int) -> bool:
    return votes > rival_votes or (votes == rival_votes and label < rival)


@kernel
def _climb(rules: Candidates, poll: _Poll, coding: tuple[float, float], moved: int) -> int:
    """Make the best move, again and again. Returns the last rule moved if it stops early, or else _NO_RULE."""
    effort = 0
    while effort < _EFFORT_PER_CALL:
        moved = _best_move(rules, poll, coding, moved)
        if moved == _NO_RULE:
            break
        cases = rules.case[rules.start[moved] : rules.start[moved + 1]]
        for index in range(len(cases)):
            effort += _review(rules, poll, int(cases[index]), -1.0)
        poll.is_chosen[moved] = not poll.is_chosen[moved]
        for index in range(len(cases)):
            poll.votes[cases[index], rules.label[moved]] += rules.vote[moved] * (1 if poll.is_chosen[moved] else -1)
            effort += _review(rules, poll, int(cases[index]), 1.0)
        effort += len(rules.label)
    return moved


@inline
def _best_move(rules: Candidates, poll: _Poll, coding: tuple[float, float], last_moved: int) -> int:
    """Ties go to dropping, and among those to the last rule."""
    n_chosen, bits, errors = 0, 0.0, poll.errors[0]
    for rule in range(len(rules.label)):
        n_chosen += poll.is_chosen[rule]
        bits += rules.bits[rule] * poll.is_chosen[rule]
    if_fewer, if_more = bits - lg_factorial(max(n_chosen - 1, 0)), bits - lg_factorial(n_chosen + 1)
    best, least = _NO_RULE, _length(bits - lg_factorial(n_chosen), errors, coding)
    for rule in range(len(rules.label)):
        is_chosen = poll.is_chosen[rule]
        theory = if_fewer - rules.bits[rule] if is_chosen else if_more + rules.bits[rule]
        length = _length(theory, errors + poll.change[rule], coding)
        if (length <= least if is_chosen else length < least and errors > 0) and rule != last_moved:
            best, least = rule, length
    return best


@inline
def _length(theory: float, errors: float, coding: tuple[float, float]) -> float:
    """In hundredths of a bit."""
    if_all_right, per_error = coding
    return np.rint(100 * (THEORY_SHARE * max(theory, 0.0) + if_all_right + errors * per_error))
