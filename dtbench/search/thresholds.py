"""Finds the best threshold between the bins of count tables."""

from typing import Any

import numpy as np

from dtbench.intrinsics import window
from dtbench.jit import inline, kernel
from dtbench.search.bins import Block
from dtbench.search.criteria import (
    NO_SPLIT,
    SUMS,
    USUAL_WIDTH,
    WEIGHT,
    Rules,
    add,
    allows,
    clear,
    known_information,
    least_side,
    split_gain,
)
from dtbench.search.frontier import Frontier, gain_scale
from dtbench.search.proposals import Proposals, blank, set_cut
from dtbench.search.tables import CountTable, Tables, of_usual_width, table_of, tally_of


def cut_between_bins(block: Block, tables: Tables, frontier: Frontier, rules: Rules, logs: np.ndarray) -> Proposals:
    """Beside a bin of many values the threshold is NaN, until that bin is refined."""
    best = blank(frontier.n_nodes, len(block.columns))
    _cut_between_bins(block.value, tables, frontier, rules, logs, np.empty(SUMS + frontier.stats.shape[1]), best)
    return Proposals(best)


@kernel
def _cut_between_bins(
    value: np.ndarray,
    tables: Tables,
    frontier: Frontier,
    rules: Rules,
    logs: np.ndarray,
    space: np.ndarray,
    best: np.ndarray,
) -> None:
    for node in range(len(best)):
        margin = rules.tolerance * gain_scale(frontier.weight[node], frontier.stats[node], rules.n_classes)
        for index in range(best.shape[1]):
            proposal, table = best[node, index], table_of(tables, node, index)
            proposal.gain = NO_SPLIT
            if len(table.codes) < 2:
                continue
            if len(table.known) == USUAL_WIDTH:
                _cut(of_usual_width(table), value[index], rules, logs, margin, space, proposal)
            else:
                _cut(table, value[index], rules, logs, margin, space, proposal)


@inline
def _cut(
    table: CountTable,
    value: np.ndarray,
    rules: Rules,
    logs: np.ndarray,
    margin: float,
    space: np.ndarray,
    proposal: Any,
) -> None:
    least, known_bits = least_side(rules, table.known[WEIGHT]), known_information(rules, table.known, logs)
    left, best_gain, to_beat, best_level, best_left, n_cuts = (
        window(space, 0, len(table.known)),
        0.0,
        NO_SPLIT,
        -1,
        0.0,
        0,
    )
    clear(left)
    for level in range(len(table.codes) - 1):
        add(left, tally_of(table, level), 1.0)
        if allows(rules, left, table.known, least):
            n_cuts += 1
            gain = split_gain(rules, left, table.known, known_bits, logs)
            if gain > to_beat:
                best_gain, to_beat, best_level, best_left = gain, gain + margin, level, left[WEIGHT]
    if best_level >= 0:
        low, high = value[table.codes[best_level]], value[table.codes[best_level + 1]]
        set_cut(proposal, low, high, best_left, table.known[WEIGHT])
        proposal.gain, proposal.n_cuts = best_gain, n_cuts
        proposal.spread = value[table.codes[-1]] - value[table.codes[0]]
