"""Experiments and commands on a cluster give what they give in one process."""

import dask.dataframe as dd
import numpy as np
import pytest
from click.testing import CliRunner
from distributed import get_task_stream
from sklearn.linear_model import LogisticRegression

import dtbench
from dtbench import CARTClassifier, InputError, Notice, cross_validate
from dtbench.cli.main import main
from dtbench.data.generators import noisy
from dtbench.experiments import compare as comparing
from tests.samples import awkward

SAME = ["fingerprint", "accuracy", "auc", "n_train"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Parquet files with an identifier, a level that only one row has, and rows that lack the target."""
    X, y, _ = awkward(4, 3000, 2, missing=0.05)
    X["text"] = np.where(X.index == 7, "rare", np.where(X.index % 2, "odd", "even"))
    X = X.assign(id=X.index, shop=X.index // 100, answer=np.where(X.index % 50, np.array(["no", "yes"])[y], None))
    path = tmp_path_factory.mktemp("table")
    for number, start in enumerate(range(0, len(X), 250)):
        X[start : start + 250].to_parquet(path / f"part.{number}.parquet")
    return path


def test_a_grid_runs_on_one_single_threaded_worker(client, only):
    only(1)
    grid = (
        ["cart-pruned", "c45", "naive-bayes"],
        ["iris", "vote"],
    )
    results = dtbench.compare(*grid, cv=3, client=client)
    assert results.folds[SAME].equals(dtbench.compare(*grid, cv=3).folds[SAME])


def test_a_lone_large_fit_is_shared_out(client, monkeypatch):
    monkeypatch.setattr(comparing, "_CELLS_WORTH_SPREADING", 1000)
    X, y = noisy(10_000)
    with get_task_stream(client) as stream:
        folds = cross_validate(CARTClassifier(), X, y, cv=0.2, client=client)
    assert any(task["key"].startswith("search_root") for task in stream.data)
    assert folds[SAME].equals(cross_validate(CARTClassifier(), X, y, cv=0.2)[SAME])


def test_scale_and_tune_take_a_client(client):
    here, there = (dtbench.scale("cart", "wdbc", [50, 200], repeats=1, client=each) for each in (None, client))
    assert here["leaves"].equals(there["leaves"])
    here, there = (dtbench.tune("c45", "iris", cv=3, client=each) for each in (None, client))
    assert here.estimator.fingerprint() == there.estimator.fingerprint()


def test_a_frame_is_cross_validated_on_the_workers(client):
    X, y = noisy(3000, columns=6)
    X["shop"], learner = X.index // 100, CARTClassifier(max_depth=2)
    frame = dd.from_pandas(X, npartitions=2)
    folds = cross_validate(learner, frame, y, cv=2, groups="shop", client=client)
    assert folds[SAME].equals(cross_validate(learner, X, y, cv=2, groups="shop")[SAME])
    with pytest.raises(InputError, match="only dtbench's trees"):
        cross_validate(LogisticRegression(), frame, y, client=client)


def test_a_folder_is_read_by_the_workers_as_load_reads_it(client, folder):
    options = {"cv": 2, "groups": "shop", "drop": "constant", "categorical": "tied"}
    with pytest.warns(Notice, match="left out"):
        here, there = (dtbench.compare("c45:max_depth=2", folder, client=each, **options) for each in (None, client))
    assert here.folds[SAME].equals(there.folds[SAME])
    [one], [other] = (each.run["datasets"].values() for each in (here, there))
    assert other["description"] == one["description"].replace("Parquet", "Parquet, on the workers")


def test_weights_and_costs_reach_a_folder_on_the_workers(client, folder):
    options = {"cv": 2, "sample_weight": "shop", "costs": "yes:no=3"}  # the first shop's rows weigh 0
    with pytest.warns(Notice, match="left out"):
        here, there = (dtbench.compare("c45:max_depth=2", folder, client=each, **options) for each in (None, client))
    same = [*SAME, "cost", "train_cost"]
    assert here.folds[same].equals(there.folds[same])


def test_commands_fit_and_predict_a_folder(client, folder, tmp_path):
    outputs = []
    for means in ([], ["--scheduler", client.scheduler.address]):
        model = str(tmp_path / "model.json")
        fitted = CliRunner().invoke(main, ["fit", str(folder), "--learner", "cart", "--out", model, *means])
        predicted = CliRunner().invoke(main, ["predict", model, str(folder), "--proba", "--keep", "id", *means])
        assert (fitted.exit_code, predicted.exit_code) == (0, 0), fitted.output + predicted.output
        outputs.append((dtbench.load_model(model).fingerprint(), predicted.stdout))
    assert outputs[0] == outputs[1]
    assert "Cluster of 3 workers" in fitted.stderr


def test_a_command_starts_its_own_workers(tmp_path):
    pytest.importorskip("bokeh")
    report = tmp_path / "dask.html"
    options = ["--learners", "id3", "--folds", "2", "--workers", "1", "--performance-report", str(report)]
    result = CliRunner().invoke(main, ["run", "iris", *options])
    assert result.exit_code == 0, result.output
    assert "dashboard at http://127.0.0.1:" in result.stderr
    assert "ID3Classifier on iris" in report.read_text()


def test_the_means_exclude_each_other():
    result = CliRunner().invoke(main, ["run", "iris", "--jobs", "2", "--workers", "2"])
    assert (result.exit_code, result.stderr) == (2, "error: give only one of --jobs, --workers and --scheduler\n")
