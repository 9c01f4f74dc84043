"""What ID3, CHAID and CLS share: the `bins` parameter, and growing on the table that it makes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from dtbench.learners.intervals.categories import as_categories, restore_columns
from dtbench.learners.intervals.cuts import find_cuts
from dtbench.learners.parameters import Parameter, instance, one_of, whole
from dtbench.learners.training import Training
from dtbench.model.tree import Tree

_MEANING = (
    "How each numeric column is cut into intervals before growing. 'mean' cuts once, at the mean. A number gives that "
    "many intervals of equal weight. 'auto' gives ten, and a value that fills one gets its own. A dict gives some "
    "columns' cuts, and the others are cut at their mean."
)
BINS_ANY_TARGET = Parameter(
    one_of("auto", "mean") | whole(2) | instance(Mapping, "a dict of each column's cuts"), _MEANING
)
BINS = Parameter(one_of("mdl") | BINS_ANY_TARGET.allowed, f"{_MEANING} 'mdl' is Fayyad and Irani's method, by entropy.")


def grow_on_intervals(grow: Callable[[Training], Tree], bins: Any, training: Training) -> Tree:
    """Grow on a table of categories only, where missing is one more, and rewrite the tree to test the real columns."""
    table = training.table
    cuts = find_cuts(table, training.cases, training.n_classes, bins)
    tree = grow(replace(training, grower=training.grower.over(table.recoded(as_categories, cuts))))
    return restore_columns(tree, table.schema, cuts)
