"""Turns the path to a node into a rule, dropping the conditions that it does as well without.

Sets of cases are bit sets. Only a case that fails exactly one condition is ever looked at on its own: it is a
near miss, which the rule would cover without that condition. Indices are cast to unsigned in the inner loops, which
spares Numba's test for a negative index.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dtbench.learners.c50.rules.length import THEORY_SHARE, lg_factorial, two_class_bits
from dtbench.model.ruleset import HOLDS
from dtbench.model.tree import Tests, offsets
from dtbench.runtime.jit import inline, kernel

WORD = 64  # cases in one word of a bit set

_LEAST_LIFT = 0.95  # of a rule that is kept: its accuracy over its class's prior
_NO_STEP = -1
_ROUNDING = 1e-12
_COVERED = 0  # the places in a pair of weights
_RIGHT = 1


class Paths(NamedTuple):
    """A tree's nodes, each with the condition that leads to it from its parent."""

    parent: np.ndarray  # int64
    depth: np.ndarray  # int32
    label: np.ndarray  # int64
    bits: np.ndarray  # float64: of the condition
    conditions: Tests  # one for each node; `column` is a row of Sample.values


class Sample(NamedTuple):
    """The cases, padded to whole words with ones that weigh nothing and meet no condition."""

    values: np.ndarray  # float64 (columns, cases)
    label: np.ndarray  # int32
    weight: np.ndarray  # float64
    class_weight: np.ndarray  # float64
    n_levels: int  # the most of any column


class Found(NamedTuple):
    """The rule of each node given."""

    n_conditions: np.ndarray  # int64; 0 where the rule is not worth keeping
    conditions: np.ndarray  # int64 (nodes, depth): the nodes whose conditions it keeps
    weights: np.ndarray  # float64 (nodes, 2): covered, and right
    covers: np.ndarray  # uint64 (nodes, words)


class _Space(NamedTuple):
    """Scratch space for one rule. A step is a condition's place on the path, counted from the root."""

    held: np.ndarray  # int64 per step of a path: the node whose condition `fails` holds
    fails: np.ndarray  # uint64 (steps, words)
    live: np.ndarray  # int64: the steps whose conditions are still in the rule
    near: np.ndarray  # float64 (steps, 2): the weight that fails this condition alone, and its part in the class
    once: np.ndarray  # uint64: the cases that fail a live condition
    twice: np.ndarray  # uint64: ... or more than one
    is_listed: np.ndarray  # bool per level, and one more for a missing value


def generalise(paths: Paths, sample: Sample, nodes: np.ndarray) -> tuple[Found, list[np.ndarray]]:
    """One task: these nodes' rules, and the cases that each covers. Neighbours share the work on their paths."""
    n_steps = paths.depth[nodes].max()
    n_words = len(sample.weight) // WORD
    found = Found(
        n_conditions=np.zeros(len(nodes), np.int64),
        conditions=np.empty((len(nodes), n_steps), np.int64),
        weights=np.empty((len(nodes), 2)),
        covers=np.zeros((len(nodes), n_words), np.uint64),
    )
    space = _Space(
        held=np.zeros(n_steps, np.int64),
        fails=np.empty((n_steps, n_words), np.uint64),
        live=np.empty(n_steps, np.int64),
        near=np.empty((n_steps, 2)),
        once=np.empty(n_words, np.uint64),
        twice=np.empty(n_words, np.uint64),
        is_listed=np.zeros(sample.n_levels + 1, np.bool_),
    )
    _generalise(paths, sample, nodes, sample.class_weight.sum(), space, found)
    start = offsets(np.bitwise_count(found.covers).sum(axis=1, dtype=np.int64))
    cases = np.empty(start[-1], np.uint32)
    _list_cases(found.covers, cases)
    found = found._replace(covers=found.covers[:0].copy())  # frees the bit sets, which the lists replace
    return found, np.split(cases, start[1:-1])


@kernel
def _generalise(paths: Paths, sample: Sample, nodes: np.ndarray, total: float, space: _Space, found: Found) -> None:
    """Fill in each node's rule. `found` must start with no conditions, and `total` is the sample's weight.

    A rule pays if the bits that it saves on the classes cover its own. Its least useful condition is dropped, again and
    again, until one is left or the rule pays and would err more without it.
    """
    for index in range(len(nodes)):
        node = nodes[index]
        weights = found.weights[index]
        label = paths.label[node]
        n_live = paths.depth[node] + 0  # widened to int64, so that the functions that take it compile once
        in_class = sample.class_weight[label]
        dropped = _NO_STEP
        bits = _follow_path(paths, sample, node, space)
        weights[_COVERED] = weights[_RIGHT] = 0.0
        while True:
            _count_failures(space, n_live)
            if dropped == _NO_STEP:  # later, the near misses say what is added
                for word in range(len(space.once)):
                    _weigh(~space.once[word], word, sample, label, weights)
            covered = weights[_COVERED]
            right = weights[_RIGHT]
            saved = two_class_bits(in_class, total) - two_class_bits(right, covered)
            saved -= two_class_bits(in_class - right, total - covered)
            pays = THEORY_SHARE * (bits - lg_factorial(n_live)) <= saved
            if n_live == 1:
                break
            _weigh_near_misses(sample, label, dropped, n_live, space)
            place, error = _best_to_drop(covered, right, n_live, space)
            if pays and error > _error(covered, right) + _ROUNDING:
                break
            dropped = space.live[place]
            n_live -= 1
            bits -= paths.bits[space.held[dropped]]
            weights[_COVERED] += space.near[dropped, _COVERED]
            weights[_RIGHT] += space.near[dropped, _RIGHT]
            for later in range(place, n_live):
                space.live[later] = space.live[later + 1]

        if pays and right > 0 and 1 - _error(covered, right) >= _LEAST_LIFT * in_class / total:
            found.n_conditions[index] = n_live
            for place in range(n_live):
                found.conditions[index, place] = space.held[space.live[place]]
            for word in range(len(space.once)):
                found.covers[index, word] = ~space.once[word]


@inline
def _error(covered: float, right: float) -> float:
    """Laplace's estimate of a rule's error rate."""
    return (covered - right + 1) / (covered + 2)


@inline
def _follow_path(paths: Paths, sample: Sample, node: int, space: _Space) -> float:
    """Start a rule with all the conditions above a node. Returns their bits.

    The steps that it shares with the last node's path keep their bit sets.
    """
    bits = 0.0
    for step in range(paths.depth[node] - 1, -1, -1):
        if space.held[step] != node:
            _mark_failures(paths.conditions, node, sample.values, space.is_listed, space.fails[step])
        space.held[step] = node
        space.live[step] = step
        space.near[step, _COVERED] = space.near[step, _RIGHT] = 0.0
        bits += paths.bits[node]
        node = paths.parent[node]
    return bits


@inline
def _mark_failures(tests: Tests, test: int, values: np.ndarray, is_listed: np.ndarray, fails: np.ndarray) -> None:
    """Fill the bit set `fails` with the cases that do not meet a test, as a missing value never does.

    `is_listed` must be all False, and is left so. The loops over a word have no branch, so that they can be vectorised.
    """
    keys = tests.key[tests.start[test] : tests.start[test + 1]]
    cells = values[tests.column[test]]
    if tests.on_levels[test]:
        for level in range(len(keys)):
            is_listed[np.int64(keys[level])] = True
        missing = float(len(is_listed) - 1)
        for word in range(len(fails)):
            met = np.uint64(0)
            for bit in range(WORD):
                cell = cells[np.uint64(word * WORD + bit)]
                met |= np.uint64(is_listed[np.uint32(cell if cell < missing else missing)]) << np.uint64(bit)
            fails[word] = ~met
        for level in range(len(keys)):
            is_listed[np.int64(keys[level])] = False
        return
    holds_below = tests.branch[tests.start[test]] == HOLDS
    low = -np.inf if holds_below else np.nextafter(keys[0], np.inf)
    high = keys[0] if holds_below else np.inf
    for word in range(len(fails)):
        met = np.uint64(0)
        for bit in range(WORD):
            cell = cells[np.uint64(word * WORD + bit)]
            met |= np.uint64((low <= cell) & (cell <= high)) << np.uint64(bit)
        fails[word] = ~met


@inline
def _count_failures(space: _Space, n_live: int) -> None:
    """Fill in the bit sets of the cases that fail at least one live condition, and at least two."""
    once = space.once
    twice = space.twice
    for word in range(len(once)):
        once[word] = twice[word] = 0
    for place in range(n_live):
        fails = space.fails[space.live[place]]
        for word in range(len(once)):
            twice[word] |= once[word] & fails[word]
            once[word] |= fails[word]


@inline
def _weigh(members: int, word: int, sample: Sample, label: int, weights: np.ndarray) -> None:
    """Add the cases whose bits are set in `members`, which is word number `word` of a set, to a pair of weights."""
    bits = np.int64(members)
    covered = 0.0
    right = 0.0
    while bits:
        case = np.uint64(word * WORD + trailing_zeros(bits))
        covered += sample.weight[case]
        right += sample.weight[case] * (sample.label[case] == label)
        bits &= bits - 1  # clears the lowest bit
    weights[_COVERED] += covered
    weights[_RIGHT] += right


@inline
def _weigh_near_misses(sample: Sample, label: int, dropped: int, n_live: int, space: _Space) -> None:
    """Add to each live step's near misses the cases that fail it alone.

    Once a step has been `dropped`, only the cases that also failed that one are new.
    """
    for word in range(len(space.once)):
        near = space.once[word] & ~space.twice[word]
        place = n_live
        if dropped != _NO_STEP:
            near &= space.fails[dropped, word]
        while near:
            place -= 1
            step = space.live[place]
            if near & space.fails[step, word]:
                _weigh(near & space.fails[step, word], word, sample, label, space.near[step])
                near &= ~space.fails[step, word]


@inline
def _best_to_drop(covered: float, right: float, n_live: int, space: _Space) -> tuple[int, float]:
    """The place of the condition without which the error is least, the last on ties; and that error."""
    best = 0
    least = np.inf
    for place in range(n_live):
        near = space.near[space.live[place]]
        error = _error(covered + near[_COVERED], right + near[_RIGHT])
        if error <= least + _ROUNDING:
            best = place
            least = error
    return best, least


@kernel
def _list_cases(covers: np.ndarray, cases: np.ndarray) -> None:
    """Fill `cases` with the members of each rule's bit set, ascending and end to end."""
    n_listed = 0
    for rule in range(len(covers)):
        for word in range(covers.shape[1]):
            bits = np.int64(covers[rule, word])
            while bits:
                cases[np.uint64(n_listed)] = word * WORD + trailing_zeros(bits)
                n_listed += 1
                bits &= bits - 1  # clears the lowest bit
