"""Finds the best threshold between the bins of count tables."""

from typing import Any

import numpy as np

from dtbench.engine.criteria.base import NO_CUT, NO_SPLIT, prepare, split_gain
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import Proposals, blank, set_cut
from dtbench.engine.search.bins import Block
from dtbench.engine.search.tables import CountTable, CountTables, of_usual_width, table_of, tally_of
from dtbench.engine.specs import SplitSpec, allows, least_side, tie_margin
from dtbench.engine.tally import SUMS, USUAL_WIDTH, WEIGHT, add, clear
from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import inline, kernel


def cut_between_bins(block: Block, tables: CountTables, frontier: Frontier, spec: SplitSpec) -> Proposals:
    """Beside a bin of many values the threshold is NaN, until that bin is refined."""
    best = blank(frontier.n_nodes, block.columns)
    scratch = np.empty(SUMS + frontier.stats.shape[1])
    _cut_between_bins(block.value, tables, frontier, spec, spec.logs_for(frontier.n_cases), scratch, best)
    return Proposals(best)


@kernel
def _cut_between_bins(
    value: np.ndarray,
    tables: CountTables,
    frontier: Frontier,
    spec: SplitSpec,
    logs: np.ndarray,
    scratch: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill in a proposal for each table. `value` is the block's, and `scratch` holds one tally."""
    for node in range(len(best)):
        margin = tie_margin(spec, frontier.weight[node], frontier.stats[node])
        for index in range(best.shape[1]):
            proposal = best[node, index]
            proposal.gain = NO_SPLIT
            table = table_of(tables, node, index)
            if len(table.codes) < 2:
                continue
            if len(table.known) == USUAL_WIDTH:
                _cut(of_usual_width(table), value[index], spec, logs, margin, scratch, proposal)
            else:
                _cut(table, value[index], spec, logs, margin, scratch, proposal)


@inline
def _cut(
    table: CountTable,
    value: np.ndarray,
    spec: SplitSpec,
    logs: np.ndarray,
    margin: float,
    scratch: np.ndarray,
    proposal: Any,
) -> None:
    """Fill in the proposal, if the table has an allowed cut."""
    least = least_side(spec.minima, table.known[WEIGHT])
    prepared = prepare(spec.criterion, table.known, logs)
    left = window(scratch, 0, len(table.known))
    clear(left)
    best_gain = to_beat = NO_SPLIT
    best_level = NO_CUT
    best_left = 0.0
    n_cuts = 0
    for level in range(len(table.codes) - 1):
        add(left, tally_of(table, level), 1.0)
        if allows(spec.minima, left, table.known, least):
            n_cuts += 1
            gain = split_gain(spec.criterion, left, table.known, prepared, logs)
            if gain > to_beat:
                best_gain = gain
                best_level = level
                best_left = left[WEIGHT]
                to_beat = gain + margin
    if best_level != NO_CUT:
        low = value[table.codes[best_level]]
        high = value[table.codes[best_level + 1]]
        set_cut(proposal, low, high, best_left, table.known[WEIGHT])
        proposal.gain = best_gain
        proposal.n_cuts = n_cuts
        proposal.spread = value[table.codes[-1]] - value[table.codes[0]]
