"""A results folder holds one run's files, whole, and nothing in it is lost."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from dtbench import InputError, compare
from dtbench.cli.main import main
from dtbench.report import folder
from dtbench.report.results import Results

RELEASED = Path(__file__).with_name("released_results")  # of version 0.1.0's `run iris vote --learners c45,cart`
QUICK = ("run", "iris", "--learners", "c45", "--folds", 2)


def dtbench(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def contents(path):
    return {each.name: each.read_bytes() for each in path.iterdir() if each.name != "journal.jsonl"}


@pytest.fixture
def earlier(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "results")


def test_a_released_folder_is_run_into_again_without_loss(earlier):
    (earlier / "notes.txt").write_text("mine")
    assert dtbench("run", "iris", "vote", "--learners", "c45,cart", "--out", earlier).exit_code == 0
    assert contents(earlier).keys() == contents(RELEASED).keys() | {"notes.txt"}
    assert (earlier / "journal.jsonl").read_bytes().startswith((RELEASED / "journal.jsonl").read_bytes())
    old, new = (pd.read_csv(path / "folds.csv") for path in (RELEASED, earlier))
    same = old.columns.drop(["fit_seconds", "predict_seconds"])
    pd.testing.assert_frame_equal(new[same], old[same])


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run iris", "summary.csv"),
        ("run iris", "run.json"),
        ("run iris --fresh", "journal.jsonl"),
        ("run iris --predictions", "predictions.csv"),
        ("scale iris", "report.html"),
        ("tune iris", "tune.csv"),
    ],
)
def test_a_users_own_file_is_refused_before_any_work(tmp_path, command, name):
    (tmp_path / name).write_text('{"mine": 1}')
    result = dtbench(*command.split(), "--out", tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.exit_code, name in line) == (2, True)
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_saving_from_python_spares_a_file_that_was_edited(tmp_path):
    results = compare("c45", "iris", cv=2)
    results.save(tmp_path)
    (tmp_path / "summary.csv").write_text("my,notes\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"summary\.csv was changed"):
        results.save(tmp_path)
    assert contents(tmp_path) == before


def test_a_folder_never_mixes_two_runs(tmp_path):
    (tmp_path / "tune.csv").write_text("mine")
    dtbench(*QUICK, "--predictions", "--out", tmp_path)
    dtbench("scale", "iris", "--sizes", "20,40", "--learners", "c45", "--repeats", 1, "--out", tmp_path)
    assert contents(tmp_path).keys() == {"tune.csv", *folder.TABLES["scale"], *folder.DOCUMENTS}
    dtbench(*QUICK, "--out", tmp_path)
    assert contents(tmp_path).keys() == {"tune.csv", *folder.TABLES["run"], *folder.DOCUMENTS}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("iris vote --learners c45,cart --time-limit 1e-9", 1),
        ("iris absent.csv --learners c45,cart --folds 2", 2),
        ("absent.csv --fresh", 2),
    ],
)
def test_a_run_that_fails_takes_nothing_away(earlier, arguments, status):
    assert dtbench("run", *arguments.split(), "--out", earlier).exit_code == status
    assert contents(earlier) == contents(RELEASED)
    assert (earlier / "journal.jsonl").read_bytes().startswith((RELEASED / "journal.jsonl").read_bytes())


def test_a_run_that_loses_nothing_is_saved_with_its_failure(earlier):
    learners = "c45,cart,tests.experiments.estimators.Fatal:how=exit"
    result = dtbench("run", "iris", "vote", "--learners", learners, "--folds", 2, "--out", earlier)
    assert (result.exit_code, "Fatal:how=exit failed on iris: its process ended" in result.stderr) == (1, True)
    assert len(json.loads((earlier / "run.json").read_text("utf-8"))["failures"]) == 2


def test_a_report_that_cannot_be_made_changes_no_file(earlier, monkeypatch):
    monkeypatch.setattr(Results, "report", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        compare("c45", "iris", cv=2).save(earlier)
    assert contents(earlier) == contents(RELEASED)


def test_a_save_that_was_cut_short_is_completed(earlier, monkeypatch):
    replace = Path.replace

    def crash_at_the_report(path, target):
        if Path(target) == earlier / "report.html":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", crash_at_the_report)
        folder.save_run(earlier, {"scale.csv": "a", "report.html": "b"}, {"versions": {"dtbench": 1}, "failures": []})
    with folder.claimed(earlier, ["report.html"]):
        assert (earlier / "report.html").read_text() == "b"
    assert contents(earlier).keys() == {"scale.csv", "report.html", "run.json"}


def test_a_second_run_at_once_is_refused(earlier):
    with folder.claimed(earlier, []):
        command = [sys.executable, "-m", "dtbench", *map(str, QUICK), "--out", earlier]
        second = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert (second.returncode, "another run is using" in second.stderr) == (2, True)
    assert contents(earlier) == contents(RELEASED)
