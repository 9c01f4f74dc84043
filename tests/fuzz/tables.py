"""Draws lopsided tables, and checks what must hold of any learner, pruner and export on them.

Run it in checked mode: `DTBENCH_CHECKED=1 python scripts/fuzz.py`. A seed decides the table and the learners.
"""

import sqlite3
import tempfile
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import dtbench
from dtbench.engine.plan import DEFAULT_TUNING
from dtbench.learners.catalogue import LEARNERS
from dtbench.learners.registry import make_learner
from tests.plans import TUNINGS, fit_tuned

# Both sides of the sizes at which the sort, the coding of columns and the usual plan change their ways.
ROWS = [1, 2, 3, 7, 16, 17, 40, 64, 65, 130, 255, 257, 300, 500, 500, 700, 1999, 2000, 2400, 2401, 3001, 4500]
LEVELS = [1, 2, 3, 12, 13, 63, 64, 200, 255, 256, 257, 1100, 70_000]
VALUES = [1, 2, 5, 127, 128, 129, 255, 256, 257]
CLASSES = [2, 2, 2, 3, 3, 4, 9, 64, 65, 101, 130]
GAPS = [0, 0, 0, 0.01, 0.1, 0.5, 0.95]
PRUNING = [None, "pessimistic", "mdl", "minimum-error", "reduced-error", "pre-pruning", "cv"]
OWN_SETTINGS = {
    "max_depth": [None, None, 0, 1, 4, 9],
    "min_samples_leaf": [1, 2, 7, 0.05],
    "min_samples_split": [2, 9],
    "min_weight_fraction_leaf": [0.0, 0.02],
    "class_weight": [None, "balanced"],
    "criterion": ["gini", "entropy"],
    "max_surrogates": ["auto", 0, 2],
    "max_leaf_nodes": [None, 2, 11],
    "ccp_alpha": [0.0, 0.003],
    "cp": [None, 0.0, 0.01],
    "bins": ["mean", "mdl", "auto", 3, 300],
    "exhaustive": [False, True],
    "subset": [True, False],
    "winnow": [False, True],
    "soft_thresholds": [False, True],
    "global_pruning": [True, False],
    "subtree_raising": [True, False],
    "lookahead": [1, 2],
}
MOST_LEAVES_EXPORTED = 3000


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def categories(rng, n_rows, n_levels):
    """Some levels may be unused, and the used ones may be very uneven."""
    n_used = pick(rng, [n_levels, n_levels, max(1, n_levels // 2), min(n_levels, 3)])
    codes = (rng.random(n_rows) ** pick(rng, [1, 4]) * n_used).astype(int) + rng.integers(n_levels - n_used + 1)
    return pd.Categorical.from_codes(codes, np.arange(n_levels))


def numbers(rng, n_rows, share_nonzero):
    kind = pick(rng, ["smooth", "smooth", "values", "values", "heavy", "sorted", "extreme"])
    cells = rng.normal(size=n_rows)
    if kind == "values":
        cells = rng.permutation(n_rows) % pick(rng, VALUES) - 1.0
    elif kind == "heavy":
        cells = np.sign(cells) * np.exp(20 * rng.normal(size=n_rows))
    elif kind == "sorted":
        cells.sort()
    elif kind == "extreme":
        odd = [np.inf, -np.inf, 1.7e308, -1.7e308, 5e-324, -0.0, np.nextafter(1, 2), 1.0]
        cells = np.where(rng.random(n_rows) < 0.3, rng.choice(odd, n_rows), cells)
    return np.where(rng.random(n_rows) < share_nonzero, cells, 0.0)


def draw_columns(rng, n_rows):
    style = pick(rng, ["survey", "survey", "numeric", "sparse", "mixed", "mixed"])
    if style == "survey":
        answers = [rng.random(n_rows) < rng.uniform(0.1, 0.5) for _ in range(pick(rng, [8, 20, 33]))]
        last = categories(rng, n_rows, pick(rng, [200, 200, 255, 256, 70_000]))
        return [*(pd.Categorical(each, [False, True]) for each in answers), last]
    share_nonzero = pick(rng, [0.01, 0.05, 0.2]) if style == "sparse" else pick(rng, [1, 1, 0.5])
    columns = [numbers(rng, n_rows, share_nonzero) for _ in range(pick(rng, [1, 2, 5, 12, 33]))]
    if style == "mixed":
        columns += [categories(rng, n_rows, pick(rng, LEVELS)) for _ in range(rng.integers(1, 4))]
    return [columns[index] for index in rng.permutation(len(columns))]


def draw_target(rng, columns, n_classes):
    """A rule or a sum over a few of the columns, with little or much noise. No classes means regression."""
    n_rows = len(columns[0])
    ranks = [pd.Series(getattr(each, "codes", each)).rank(pct=True).to_numpy() for each in columns]
    used = [ranks[index] for index in rng.integers(len(ranks), size=5)]
    if rng.random() < 0.5:
        high = [each > np.median(each) for each in used]
        score = (high[0] | high[1] & high[2] | high[3] & high[4]).astype(float)
    else:
        score = sum(np.sin(pick(rng, [3, 40]) * each) for each in used)
    score = score + pick(rng, [0, 0, 0.3, 10]) * rng.normal(size=n_rows)
    if not n_classes:
        return score * pick(rng, [1, 1e-12, 1e90]) + pick(rng, [0, 1e9])
    return ((pd.Series(score).rank(method="min").to_numpy() - 1) * n_classes // n_rows).astype(int)


def draw_weights(rng, n_rows):
    """Also says whether they are too unequal for every search to settle near ties alike."""
    kind = pick(rng, [None, None, None, "uneven", "zeros", "tiny", "huge", "heavy", "lopsided"])
    if kind is None:
        return None, False
    weights = rng.uniform(0.5, 3, n_rows) * {"tiny": 1e-300, "huge": 1e80, "heavy": 40}.get(kind, 1)
    if kind == "zeros":
        weights[1:] *= rng.random(n_rows - 1) < 0.6
    if kind == "lopsided":
        weights *= rng.choice([1e-30, 1e-9, 1, 1e12], n_rows) / 1e12
    return weights, kind == "lopsided"


def draw_learner(rng, name, classes):
    learner = make_learner(name, regression=classes is None)
    offered = learner.get_params()
    settings = {key: pick(rng, values) for key, values in OWN_SETTINGS.items() if key in offered and rng.random() < 0.3}
    if "prune" in offered and rng.random() < 0.5:
        settings["prune"] = pick(rng, PRUNING if classes is not None else [None, *PRUNING[-3:]])
    if "cv" in offered:
        settings["cv"] = 3
    if classes is None:
        settings = {key: value for key, value in settings.items() if key != "criterion" and value != "mdl"}
    elif "costs" in offered and len(classes) > 1 and rng.random() < 0.2:
        settings["costs"] = {(classes[0], classes[-1]): pick(rng, [0.1, 5]), **{(each, each): 0 for each in classes}}
    if name == "c50-boost":
        settings["trials"] = 4
    if name == "adaboost":
        inner = pick(rng, ["cart:max_depth=2", "c45", "c50", "id3:max_depth=2", "sliq", "chaid"])
        settings |= {"n_estimators": 3, "estimator": make_learner(inner)}
    return learner.set_params(**settings, n_jobs=pick(rng, [1, 2, 3]))


def draw_tuning(rng):
    tuning = TUNINGS[pick(rng, list(TUNINGS))]
    sparse = {"cells_worth_a_sparse_search": 0, "least_sparse_depth": 1, "most_nonzero_share": 0.6}
    changes = [{}, {}, sparse, sparse | {"batch_nonzeros": 3000}, {"cases_worth_subtracting": 0}]
    return replace(tuning, **pick(rng, changes))


def check(seed):
    """Draw one table, and try three learners on it."""
    rng = np.random.default_rng(seed)
    n_rows = pick(rng, ROWS)
    columns = draw_columns(rng, n_rows)
    n_classes = pick(rng, CLASSES) if rng.random() < 0.85 else 0
    y = draw_target(rng, columns, n_classes)
    X = pd.DataFrame({f"c{index}": column for index, column in enumerate(columns)})
    gaps = pick(rng, GAPS) * (rng.random(X.shape[1]) < pick(rng, [0.3, 1]))
    X = X.mask(rng.random(X.shape) < gaps)
    weights, has_near_ties = draw_weights(rng, n_rows)
    classes = np.unique(y).tolist() if n_classes else None
    names = [name for name, learner in LEARNERS.items() if n_classes or learner.regressor]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", dtbench.Notice)
        for name in rng.choice(names, 3, replace=False):
            learner = draw_learner(rng, str(name), classes)
            try:
                check_learner(rng, learner, X, y, weights, has_near_ties)
            except dtbench.InputError as error:
                if "limit" not in str(error):
                    raise
            except BaseException as error:
                error.add_note(f"{learner!r} on {X.shape}, {n_classes} classes")
                raise


def check_learner(rng, learner, X, y, weights, has_near_ties):
    model, _ = fit_tuned(learner, DEFAULT_TUNING, X, y, weights)
    by_other_plan, _ = fit_tuned(learner, draw_tuning(rng), X, y, weights)
    assert has_near_ties or by_other_plan.fingerprint() == model.fingerprint(), "two plans grew different trees"
    assert np.isfinite(model.feature_importances_).all()

    rows = X.sample(min(len(X), 60), random_state=0)
    rows = pd.concat([rows, rows.mask(rng.random(rows.shape) < 0.3)], ignore_index=True)
    predicted = model.predict(rows)
    if hasattr(model, "classes_"):
        assert np.array_equal(model.classes_, np.unique(y))
        np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
    else:
        assert np.isfinite(predicted).all()
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.json"))
        loaded = dtbench.load_model(Path(folder, "model.json"))
    assert loaded.fingerprint() == model.fingerprint()
    assert loaded.get_n_leaves() == model.get_n_leaves()
    assert np.array_equal(loaded.predict(rows), predicted)
    if model.get_n_leaves() <= MOST_LEAVES_EXPORTED:
        check_exports(rng, model, rows, predicted)


def check_exports(rng, model, rows, predicted):
    pictures = model.to_dot(max_leaves=50), model.to_svg(max_leaves=50)
    assert all([model.to_text(details=True), model.to_rules(), *pictures, model.explain(rows, rng.integers(len(rows)))])
    if not getattr(model, "rules", False):
        assert len(model.apply(rows)) == len(rows)
    with closing(sqlite3.connect(":memory:")) as database:
        rows.astype(float).assign(place=rows.index).to_sql("data", database, index=False)
        answers = pd.read_sql(model.to_sql(keep="place"), database).sort_values("place")
    np.testing.assert_allclose(answers["prediction"].astype(float), predicted, rtol=1e-9)
