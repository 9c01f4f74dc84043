"""Sends cases down a tree that is already grown, a frontier at a time, as the grower did."""

import numpy as np

from dtbench.engine.frontier import Frontier
from dtbench.engine.partition import Division, partition
from dtbench.engine.specs import Limits, NodeSpec

EVERY_NODE = Limits(min_rows=1.0, min_risk=-1.0, min_risk_share=-1.0)  # any that has a case is open
_MOST_CASES = 1 << 21  # made at once, unless the parents have more


def hand_down(frontier: Frontier, n_children: np.ndarray, branches: np.ndarray, spec: NodeSpec) -> Division:
    """Divide the nodes' cases by their branches. The children are numbered in turn from 1."""
    return partition(frontier, n_children, branches, spec, 1, 0, max(_MOST_CASES, 2 * frontier.n_cases))
