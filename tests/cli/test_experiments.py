import contextlib
import json
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from dtbench.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[2]


def dtbench(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def modules_after(*arguments):
    code = "import sys; from dtbench.cli.main import main; main(standalone_mode=False); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *arguments], cwd=ROOT, text=True).split())


def test_commands_import_only_what_they_need():
    assert not modules_after("--help") & {"numpy", "pandas", "numba", "sklearn"}
    assert not modules_after("run", "iris") & {"matplotlib", "jinja2", "dask", "distributed", "sklearn.tree"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert "Usage:" in dtbench(command, "--help").stdout


def test_run_prints_writes_and_resumes(tmp_path):
    result = dtbench("run", "iris", "--out", tmp_path)
    assert result.exit_code == 0
    assert all(word in result.stdout for word in ("Accuracy", "F1", "Fit", "Leaves", "Encoding", "id3", "c45", "cart"))
    assert "fits done" in result.stderr
    folds = pd.read_csv(tmp_path / "folds.csv")
    promised = "dataset learner repeat fold n_train n_test accuracy fit_seconds predict_seconds leaves depth"
    assert folds[promised.split()].notna().sum().eq(30).all()
    means = folds.groupby("learner", sort=False)["accuracy"].mean().tolist()
    assert pd.read_csv(tmp_path / "summary.csv")["accuracy"].tolist() == pytest.approx(means)
    run = json.loads((tmp_path / "run.json").read_text("utf-8"))
    assert run["command"].startswith("dtbench run iris --out")
    assert {"options", "seed", "versions", "machine"} <= run.keys()
    assert "note: 39 of 39 fits were kept" in dtbench("run", "iris", "--out", tmp_path).stderr
    assert "were kept" not in dtbench("run", "iris", "--out", tmp_path, "--fresh", "--learners", "c45").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run absent.csv", "absent.csv"),
        ("run iris --learners c46", "c46"),
        ("run iris --learners c45:confidence=9", "confidence"),
        ("run iris --target petal", "petal"),
        ("run iris --groups farm", "farm"),
        ("run same.csv", "one class"),
        ("run cpu --learners id3", "regression"),
        ("run iris --folds 1", "--folds"),
        ("run iris --folds 5 --holdout 0.2", "only one"),
        ("run iris --jobs 0", "n_jobs"),
        ("run iris --out same.csv/x", "same.csv"),
        ("scale scale.csv --out .", "could overwrite scale.csv"),
        ("scale iris --sizes 10,x", "sizes"),
        ("tune iris --grid max_depth", "--grid"),
        ("walk", "walk"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("same.csv").write_text("x,y\n" + "1,a\n2,a\n" * 10)
    result = dtbench(*arguments.split())
    [line] = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in line


def test_the_status_says_that_a_part_failed():
    result = dtbench("run", "iris", "--learners", "c45,tests.experiments.estimators.Broken")
    assert (result.exit_code, "On iris, the accuracy of c45" in result.stdout) == (1, True)
    result = dtbench("run", "iris", "absent.csv")
    assert (result.exit_code, "On iris" in result.stdout) == (2, True)


def test_scale_and_tune(tmp_path):
    assert "Exponents" in dtbench("scale", "noisy", "--sizes", "100,1e3", "--learners", "cart", "--repeats", 2).stdout
    result = dtbench("tune", "iris", "--learner", "cart", "--grid", "max_depth=1,none", "--out", tmp_path)
    assert "the best of 2 settings is cart:max_depth=None" in result.stdout
    assert (tmp_path / "tune.csv").read_text().splitlines()[1].startswith("None,")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_does_not_wait_for_fits_that_cannot_stop(tmp_path):
    (log := tmp_path / "log").touch()
    learner = f"tests.experiments.estimators.Endless:log={log}"
    code = "import signal; signal.signal(2, signal.default_int_handler); from dtbench.cli.main import main; main()"
    command = [sys.executable, "-c", code, "run", "noisy:rows=2000", "--jobs", "2", "--learners", learner]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not log.read_text() and process.poll() is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
            process.send_signal(signal.SIGINT)
            _, said = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, said.splitlines()[-1]) == (130, "interrupted")
