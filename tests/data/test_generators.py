import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from dtbench import InputError, load
from dtbench.data.generators import GENERATORS, agrawal, noisy


def test_noisy_follows_its_formula():
    X, score = noisy(20_000, task="regression")
    x = X.to_numpy().T
    signal = x[0] * x[1] + np.sin(2 * x[2]) + 0.7 * x[3] - 0.5 * abs(x[4]) + np.linspace(0.5, 0.1, 9) @ x[5:14]
    assert (x.dtype, len(x)) == (np.float32, 28)
    assert [(score - signal).mean(), (score - signal).std()] == pytest.approx([0, 1], abs=0.03)
    assert_array_equal(noisy(20_000, classes=5)[1], score.rank().sub(1) // 4000)


def test_a_generated_matrix_is_not_split_into_columns():
    X = load("noisy:rows=50")[0]
    assert np.shares_memory(X.to_numpy(), X.x0.to_numpy())


def test_other_values_change_the_columns_alone():
    (X, y), (skewed, skewed_y), (tied, tied_y) = (noisy(2000, values=v) for v in ("normal", "skewed", "tied"))
    assert y.equals(skewed_y) and y.equals(tied_y)
    assert_array_equal(X.x0.argsort(), skewed.x0.argsort())
    assert skewed.x0.skew() > 10
    assert tied.x0.nunique() < 40 and (tied.x0 == 0).mean() == pytest.approx(0.69, abs=0.03)


@pytest.mark.parametrize("name", GENERATORS)
def test_the_seed_decides_the_rows(name):
    first, again, other = (load(f"{name}:rows=1e2:seed={seed}")[0] for seed in (1, 1, 2))
    assert len(first) == 100 and first.equals(again) and not first.equals(other)


def test_waveform_allows_the_published_accuracy():
    X, y = load("waveform:rows=20000:useless=2")
    left, right, middle = (np.maximum(6 - abs(np.arange(1, 22) - peak), 0) for peak in (7, 15, 11))
    blends = np.linspace(0.01, 0.99, 50)[:, None]
    likelihoods = [
        np.exp(-cdist(X.iloc[:, :21], blends * first + (1 - blends) * second, "sqeuclidean") / 2).sum(axis=1)
        for first, second in [(left, right), (left, middle), (right, middle)]
    ]
    assert (np.argmax(likelihoods, axis=0) == y).mean() == pytest.approx(0.86, abs=0.01)
    assert abs(X.x23.groupby(y).mean()).max() < 0.05


def test_led_allows_the_published_accuracy():
    X, y = load("led:rows=100000")
    commonest_digit = pd.crosstab([X[name] for name in X], y).max(axis=1)
    assert commonest_digit.sum() / len(y) == pytest.approx(0.74, abs=0.005)
    X, y = load("led:noise=0")
    assert (X == "on").sum(axis=1).groupby(y).mean().tolist() == [6, 2, 5, 5, 4, 5, 6, 3, 7, 6]


@pytest.mark.parametrize(("problem", "n_members"), [(1, 216), (2, 142), (3, 228)])
def test_monks_has_the_class_counts_of_the_public_test_sets(problem, n_members):
    X, y = load(f"monks:problem={problem}")
    assert (len(X.drop_duplicates()), y.sum()) == (432, n_members)


def in_group_a(function, p):
    band = (p.age >= 40) + (p.age >= 60)
    income = p.salary + p.commission
    educated = p.elevel in [(0, 1), (1, 2, 3), (2, 3, 4)][band]

    def between(value, *intervals):
        return intervals[band][0] <= value / 1000 <= intervals[band][1]

    usual = (50, 100), (75, 125), (25, 75)
    loans = [(100, 300), (200, 400), (300, 500)] if between(p.salary, *usual) else [(200, 400), (300, 500), (100, 300)]
    equity = 0.1 * p.hvalue * (p.hyears - 20) if p.hyears >= 20 else 0
    return [
        band != 1,
        between(p.salary, *usual),
        educated,
        between(p.salary, (25, 75), (50, 100), (50, 100)) if educated else between(p.salary, *usual),
        between(p.loan, *loans),
        between(income, *usual),
        0.67 * income - 0.2 * p.loan - 20_000 > 0,
        0.67 * income - 5000 * p.elevel - 20_000 > 0,
        0.67 * income - 5000 * p.elevel - 0.2 * p.loan - 10_000 > 0,
        0.67 * income - 5000 * p.elevel + 0.2 * equity - 10_000 > 0,
    ][function - 1]


@pytest.mark.parametrize("function", range(1, 11))
def test_agrawal_agrees_with_the_functions_written_row_by_row(function):
    X, y = agrawal(3000, function, perturbation=0)
    assert (y == "A").tolist() == [in_group_a(function, person) for person in X.itertuples()]
    assert y.nunique() == 2


def test_perturbation_moves_cells_and_not_groups():
    (exact, y), (moved, moved_y) = agrawal(2000, perturbation=0), agrawal(2000, perturbation=0.1)
    assert y.equals(moved_y)
    assert 6000 < (moved.salary - exact.salary).abs().max() <= 6501
    assert_array_equal(moved.commission == 0, exact.salary >= 75_000)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("noisy:size=5", "no setting 'size'"),
        ("noisy:rows=1.5", "whole number"),
        ("noisy:rows=inf", "whole number"),
        ("noisy:seed=-1", "0 or more"),
        ("noisy:rows=1e15", "this machine has"),
        ("agrawal:function=11", "from 1 to 10"),
        ("led:noise=10", "between 0 and 1"),
        ("monks:problem=4", "1, 2 or 3"),
    ],
)
def test_bad_settings_are_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        load(spec)
