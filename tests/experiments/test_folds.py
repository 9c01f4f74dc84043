import numpy as np
import pytest
from sklearn import model_selection

from dtbench import InputError, Notice
from dtbench.experiments.folds import Plan, make_folds, stratified_order

LABELS = np.random.default_rng(0).integers(0, 3, 90)


def splits(labels=LABELS, stratified=True, **settings):
    plan = Plan(**settings)
    plan.check()
    folds = make_folds(plan, labels[:, None], labels, labels if stratified else None, "data")
    return [(fold.train(len(labels)).tolist(), fold.test.tolist()) for fold in folds]


def theirs(splitter):
    return [(train.tolist(), test.tolist()) for train, test in splitter.split(LABELS, LABELS)]


def test_the_usual_folds_are_scikit_learns():
    assert splits() == theirs(model_selection.StratifiedKFold(10, shuffle=True, random_state=0))
    assert splits(stratified=False) == theirs(model_selection.KFold(10, shuffle=True, random_state=0))
    assert splits(repeats=3) == theirs(
        model_selection.RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0)
    )
    assert splits(cv=4, order=np.arange(90)) == theirs(model_selection.TimeSeriesSplit(4))


def test_a_splitters_rows_are_kept_as_it_gives_them():
    splitter = model_selection.ShuffleSplit(3, test_size=10, train_size=20, random_state=1)
    assert splits(cv=splitter) == theirs(splitter)


@pytest.mark.parametrize("counts", [(20, 20, 1), (9, 5)])
def test_rare_classes_give_one_notice_and_each_row_is_tested_once(counts):
    with pytest.warns(Notice) as heard:
        folds = splits(np.repeat(range(len(counts)), counts))
    assert len(heard) == 1
    assert sorted(row for _, test in folds for row in test) == list(range(sum(counts)))


@pytest.mark.parametrize("cv", [5, 0.3])
@pytest.mark.parametrize("stratified", [True, False])
def test_a_group_is_never_on_both_sides(cv, stratified):
    groups = np.array(list("abcdefghi") * 10)
    folds = splits(cv=cv, groups=groups, repeats=2, stratified=stratified)
    assert all(test and not set(groups[train]) & set(groups[test]) for train, test in folds)


@pytest.mark.parametrize("cv", [3, 0.25])
def test_time_ordered_folds_train_strictly_on_the_past(cv):
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(0, 12, 90)
    assert all(days[train].max() < days[test].min() for train, test in splits(cv=cv, order=days))


def test_samples_and_hold_outs_are_stratified():
    labels = np.repeat([0, 1, 2], [60, 30, 10])
    order = stratified_order(labels, np.random.default_rng(0))
    assert sorted(order) == list(range(100))
    assert np.bincount(labels[order[:20]]).tolist() == [12, 6, 2]
    [(_, test)] = splits(labels, cv=0.3)
    assert np.bincount(labels[test]).tolist() == [18, 9, 3]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cv": 1}, "2 or more folds"),
        ({"cv": 91}, "too few rows"),
        ({"repeats": 0}, "repeats"),
        ({"groups": LABELS}, "too few groups"),
        ({"groups": [1, 2]}, "one group for each"),
        ({"order": ["May", "June"] * 45}, "text"),
        ({"order": [np.nan, *range(89)]}, "missing in 1"),
        ({"order": range(90), "repeats": 2}, "shuffled"),
    ],
)
def test_impossible_plans_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        splits(**settings)
