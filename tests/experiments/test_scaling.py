import pickle

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench import InputError, Notice
from dtbench.experiments import scaling
from dtbench.experiments.exponents import exponent_table, fit_exponent, is_in_doubt, last_exponent
from dtbench.experiments.memory import sampled_peak, traced_peak
from dtbench.experiments.scaling import Sample
from dtbench.experiments.trial import Outcome
from tests.experiments.estimators import Logged

STRATA = np.repeat([0, 1], [80, 20])


def test_samples_are_seeded_stratified_and_apart_from_their_test_rows():
    train, test = Sample(30, 0, 7).rows(STRATA)
    assert np.bincount(STRATA[train]).tolist() == [24, 6]
    assert sorted([*train, *test]) == list(range(100))
    assert (Sample(30, 0, 7).rows(STRATA)[0] == train).all()
    assert (Sample(30, 1, 7).rows(STRATA)[0] != train).any()
    drawn, _ = Sample(1000, 0, 7).rows(STRATA)
    assert np.bincount(STRATA[drawn]).tolist() == [800, 200]
    assert len(set(np.bincount(drawn))) > 1


def test_the_exponents_interval_covers_the_truth_95_times_in_100():
    random, rows = np.random.default_rng(0), np.array([1e2, 1e3, 1e4, 1e5])
    fits = np.array([fit_exponent(rows, rows**1.2 * random.lognormal(0, 0.2, 4)) for _ in range(400)])
    assert np.mean((fits[:, 1] <= 1.2) & (fits[:, 2] >= 1.2)) == pytest.approx(0.95, abs=0.03)


def test_the_last_step_sees_past_fixed_costs():
    table = exponent_table({("d", "l"): {rows: [1 + rows / 100] * 3 for rows in (1, 100, 10**4, 10**6)}})
    assert table["exponent"].item() < 0.75
    assert table["last_exponent"].item() == pytest.approx(1, abs=0.01)


def test_a_stray_fit_moves_neither_the_exponent_nor_its_verdict():
    times = {1000: [1.0, 1.01, 0.99, 1.02, 0.98], 2500: [2.5, 2.52, 2.48, 2.51, 40.0]}
    assert last_exponent(times) == pytest.approx((1, 0.94, 1.07), abs=0.02)
    assert not is_in_doubt(times)


def with_made_up_times(monkeypatch, exponent, noise, seed, **options):
    random = np.random.default_rng(seed)

    def timed_fit(problem, estimator, sample, rules):
        seconds = 1e-6 * sample.n_rows**exponent * random.lognormal(0, noise) * (5 if random.random() < 0.05 else 1)
        others = dict.fromkeys(["accuracy", "leaves", "depth", "nodes", "prepare_seconds", "n_test"], 1)
        return Outcome({"fit_seconds": seconds, "timed_on": "here", **others})

    monkeypatch.setattr(scaling, "_time_fit", timed_fit)
    return dtbench.scale("majority", "iris", sizes=[10, 20, 100], **options)


@pytest.mark.parametrize(("exponent", "words"), [(1, "about in proportion"), (1.35, "faster than")])
def test_the_verdict_repeats_because_doubt_is_measured_away(monkeypatch, exponent, words):
    curves = [with_made_up_times(monkeypatch, exponent, 0.15, seed) for seed in range(6)]
    assert all(words in curve.conclusion for curve in curves)
    assert {curve["repeats"].iloc[0] for curve in curves} == {5}
    assert max(curve["repeats"].iloc[-1] for curve in curves) > 5


def test_repeats_that_are_given_are_exact_and_doubt_is_admitted(monkeypatch):
    curve = with_made_up_times(monkeypatch, 1, 1.0, 0, repeats=4)
    assert curve["repeats"].tolist() == [4, 4, 4]
    assert "not measured closely enough" in curve.conclusion


def test_no_copy_of_a_sampled_row_is_tested():
    random = np.random.default_rng(0)
    data = random.normal(size=(100, 5)).repeat(3, axis=0), np.arange(100).repeat(3) % 2
    with pytest.warns(Notice, match="copies"):
        curve = dtbench.scale("cart", data, sizes=[200], repeats=5)
    assert curve["accuracy"].item() == pytest.approx(0.5, abs=0.13)


@pytest.mark.parametrize("peak_of", [traced_peak, sampled_peak])
def test_memory_is_the_peak_and_not_what_remains(peak_of):
    assert peak_of(lambda: np.ones(5_000_000).sum()) == pytest.approx(40e6, rel=0.2)


def test_a_curve_is_a_data_frame_that_saves_itself(tmp_path):
    with pytest.warns(Notice, match="from 150 rows up, scores are on training rows"):
        curve = dtbench.scale(["cart", "majority"], "iris", sizes=[150, 10, 600], repeats=2)
    cart = curve[curve["learner"] == "cart"]
    assert cart[["rows", "scored_on"]].to_numpy().tolist() == [[10, "held-out"], [150, "training"], [600, "training"]]
    assert cart["accuracy"].tolist()[1:] == [1, 1]
    assert curve[["fit_seconds", "peak_bytes"]].gt(0).all(axis=None)
    assert "the time of cart" in pickle.loads(pickle.dumps(curve)).save(tmp_path).read_text("utf-8")
    assert pd.read_csv(tmp_path / "scale.csv")["rows"].tolist() == curve["rows"].tolist()


def test_each_repeat_is_a_fit_of_its_own(tmp_path):
    dtbench.scale(Logged(tmp_path / "log"), "iris", sizes=[30], repeats=5)
    assert len((tmp_path / "log").read_text().split()) == 5 + 1  # and one for memory


def test_a_size_that_fails_costs_only_that_size():
    with pytest.warns(Notice, match="knn failed on iris: at 3 rows"):
        assert dtbench.scale("knn", "iris", sizes=[3, 30], repeats=1)["rows"].tolist() == [30]


@pytest.mark.parametrize("sizes", [[], [0], [2.5], ["many"], [1e30]])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(InputError, match="sizes are whole numbers"):
        dtbench.scale("id3", "iris", sizes)


def test_the_iris_experiment():
    with pytest.warns(Notice):
        result = dtbench.iris_experiment(1000, repeats=1)
    assert result.root_gains["gain"].round(4).tolist() == [0.3273, 0.3657, 0.6937, 0.4934]
    assert result.model.to_text().startswith(f"{result.root_gains.index[2]} <= 3.76")
    assert result.n_correct == 94
    classic = result[result["dataset"] == "Iris"]
    assert classic["rows"].tolist() == [10, 40, 70, 100]
    assert classic[["accuracy", "scored_on"]].iloc[-1].tolist() == [0.94, "training"]
    assert all(words in result.report() for words in ("646 ms", "course report", "&lt;= 3.76"))
