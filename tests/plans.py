"""Tunings that send small tables down the paths meant for large ones, and a fit that says which it took."""

from dataclasses import replace

from sklearn.base import clone

from dtbench.engine.plan import DEFAULT_TUNING

_CODED = replace(DEFAULT_TUNING, rows_worth_coding=0, tiny_node_per_value=0, first_refining_room=8)
_NOT_SPARSE = {"most_nonzero_share": -1.0}

TUNINGS = {
    "lists": replace(DEFAULT_TUNING, rows_worth_coding=10**9, small_node_per_sum=10**6, **_NOT_SPARSE),
    "tables": replace(_CODED, small_node_per_sum=10**6, **_NOT_SPARSE),
    "bounds": replace(_CODED, small_node_per_sum=0, few_values=8, **_NOT_SPARSE),
    "tasks": replace(
        _CODED,
        small_node_per_sum=10,
        tiny_node_per_value=2,
        values_worth_a_stage=0,
        batch_cells=500,
        cells_worth_column_tasks=1,
        cells_worth_long_tasks=1,
        level_cells_worth_threads=1,
        cases_worth_a_round_trip=50,
    ),
    "batches": replace(DEFAULT_TUNING, level_growth=0.3, level_cells=0),
}


def fit_tuned(learner, tuning, X, y, weights=None, client=None):
    """A fitted copy, and how many nodes each search took."""
    fitted = clone(learner)
    training = fitted.prepare(X, y, weights, client, tuning=TUNINGS.get(tuning, tuning))
    return fitted.fit_prepared(training), training.grower.n_searched
