"""The limit on rule sets. Every node proposes a rule that is tried on every row, so a noisy table costs its square."""

import math
from dataclasses import replace

import numpy as np

from dtbench.data.table import Table
from dtbench.engine.cases import Cases
from dtbench.engine.grower import Grower
from dtbench.learners.c50.trees import TreeMaker
from dtbench.runtime.errors import InputError

MAX_NODES_TIMES_ROWS = 20_000_000_000
_SAMPLE_SIZES = (5_000, 20_000)
_ROWS_WORTH_A_FORECAST = 200_000  # with fewer, the tree itself is quickly had, and seldom too large
_FORECAST_MARGIN = 2  # a forecast must be this far past the limit; nearer ones wait for the tree itself


def refuse_past_limit(n_nodes: float, n_rows: int, margin: float = 1) -> None:
    """Raise InputError if a tree of this size is too large to be turned into rules."""
    if n_nodes * n_rows > margin * MAX_NODES_TIMES_ROWS:
        raise InputError(
            f"C5.0's rules would try about {n_nodes:,.0f} nodes on {n_rows:,} rows, past the limit of "
            f"{MAX_NODES_TIMES_ROWS:,} for their product; raise min_samples_leaf, lower confidence, or use fewer rows"
        )


def refuse_by_forecast(maker: TreeMaker, cases: Cases) -> None:
    """Refuse a large table before its tree is grown, if the trees of two samples grow fast enough to show it."""
    n_rows = len(cases.row)
    if n_rows < _ROWS_WORTH_A_FORECAST:
        return
    small, large = _SAMPLE_SIZES
    drawn = np.random.default_rng(0).choice(n_rows, large, replace=False)
    few = _count_nodes(maker, cases.take(np.sort(drawn[:small])))
    many = _count_nodes(maker, cases.take(np.sort(drawn)))
    # The nodes are taken to grow as a power of the rows, and at most in proportion to them.
    exponent = min(max(math.log(many / few) / math.log(large / small), 0.0), 1.0)
    refuse_past_limit(many * (n_rows / large) ** exponent, n_rows, _FORECAST_MARGIN)


def _count_nodes(maker: TreeMaker, cases: Cases) -> int:
    """The size of these cases' pruned tree. It gets a table of its own, so that nothing passes over other rows."""
    table = Table(maker.grower.schema, maker.matrix[cases.row])
    sampled = replace(maker, grower=Grower(table, maker.n_classes), matrix=table.matrix, regrows=False)
    cases = cases._replace(row=np.arange(len(cases.row), dtype=np.uint32))
    return sampled.prune(sampled.grow(cases), cases).n_nodes
