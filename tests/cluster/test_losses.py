"""A worker or a client that dies changes only the time taken."""

import json
import pickle
import subprocess
import sys
import time
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pytest

import dtbench
from dtbench import CARTClassifier, cross_validate
from dtbench.cluster.levels import _Level
from dtbench.cluster.runner import WorkerLost
from dtbench.cluster.shard import Shard
from dtbench.data.generators import noisy
from dtbench.data.table import encode
from dtbench.experiments.execution import Progress


@pytest.mark.parametrize(
    ("in_partitions", "task"),
    [(False, "search_level"), (False, "grow_subtrees"), (True, "search_divided"), (True, "pick_cells")],
)
def test_a_fit_outlives_a_worker(client, killing, in_partitions, task):
    X, y = noisy(20_000, columns=12)
    with killing(task):
        model = CARTClassifier().fit(dd.from_pandas(X, npartitions=2) if in_partitions else X, y, client=client)
    assert model.fingerprint() == CARTClassifier().fit(X, y).fingerprint()


def test_a_shard_comes_back_from_being_spilled(client):
    def respill():
        shard = Shard(encode(noisy(100, columns=5)[0]), first=3)
        return pickle.loads(pickle.dumps(shard)).matrix[:, 3:].tolist()

    assert all(cells == noisy(100, columns=5)[0].to_numpy().tolist() for cells in client.run(respill).values())


def test_a_level_comes_back_from_being_spilled_but_is_lost_elsewhere():
    level = _Level(None, [], [], None, None, [])
    ticket = pickle.dumps(level)
    assert pickle.loads(ticket) is level
    with pytest.raises(WorkerLost):
        _ = pickle.loads(ticket).frontier


def test_cross_validation_outlives_a_worker(client, killing):
    X, y = noisy(5000)
    with killing("CARTClassifier", 2):
        folds = cross_validate(CARTClassifier(), X, y, client=client)
    same = ["fingerprint", "accuracy"]
    assert folds[same].equals(cross_validate(CARTClassifier(), X, y)[same])


def test_a_worker_that_joins_is_given_folds(client, only):
    class Widening(Progress):
        def count(self, done, total):
            only(3 if done else 1)

    data = {"noisy": noisy(20_000)}
    only(1)
    results = dtbench.compare("cart", data, repeats=2, client=client, progress=Widening())
    assert len(results.run["workers"]) == 3
    assert results.folds["fingerprint"].equals(dtbench.compare("cart", data, repeats=2).folds["fingerprint"])


def test_a_killed_client_s_job_is_resumed(client, tmp_path):
    job = ["noisy:rows=20000", "--learners", "cart", "--repeats", "3", "--out", tmp_path]
    command = [sys.executable, "-m", "dtbench", "run", *job, "--scheduler", client.scheduler.address]
    root, journal = Path(dtbench.__file__).parent.parent, tmp_path / "journal.jsonl"
    with subprocess.Popen(command, cwd=root, stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and not (journal.exists() and journal.read_text().count("\n") >= 3):
            time.sleep(0.01)
        first.kill()
    subprocess.run(command, cwd=root, check=True, capture_output=True)
    run = json.loads((tmp_path / "run.json").read_text())
    assert 2 <= run["resumed_fits"] < 30
    assert [worker["cores"] > 0 for worker in run["workers"]] == [True] * 3
    expected = dtbench.compare("cart", "noisy:rows=20000", repeats=3).folds["fingerprint"]
    assert pd.read_csv(tmp_path / "folds.csv")["fingerprint"].tolist() == expected.tolist()
