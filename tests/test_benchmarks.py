"""That the suites cover what there is, and mean what they say. .ci/run runs each of them once."""

from pathlib import Path

import pytest
from asv_runner.discovery import disc_benchmarks

import dtbench
from benchmarks import common, quality
from dtbench.learners.catalogue import LEARNERS
from dtbench.learners.registry import make_learner
from dtbench.review.verdicts import rule_for

OURS = [
    (name + suffix, name, bool(suffix))
    for name, learner in LEARNERS.items()
    for suffix, path in (("", learner.classifier), ("-regressor", learner.regressor))
    if path and path.rpartition(".")[2] in dtbench.__all__
]


@pytest.mark.parametrize(("label", "name", "regression"), OURS)
def test_every_learner_is_benchmarked_as_the_command_line_makes_it(label, name, regression):
    expected = make_learner(name, regression=regression, seed=0).set_params(n_jobs=1)
    assert repr(common.learner(label)) == repr(expected)


def test_every_benchmark_has_a_version_of_its_own_and_a_unit_that_review_knows():
    benchmarks = list(disc_benchmarks(str(Path(common.__file__).parent)))
    assert len(benchmarks) > 20
    assert [each.name for each in benchmarks if not each.version.isdecimal()] == []
    assert [each.name for each in benchmarks if rule_for(each.unit) is rule_for("unknown")] == []


def test_what_a_commit_lacks_is_skipped():
    for lacking in (("NoSuchClassifier",), ("CARTClassifier", "no_such_parameter")):
        with pytest.raises(NotImplementedError):
            common.public(*lacking)


def test_the_tracked_error_is_that_of_cross_validate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite = quality.Classification()
    suite.setup("c45", "iris")
    folds = dtbench.cross_validate(dtbench.C45Classifier(), *dtbench.load("iris"))
    assert suite.track_error() == pytest.approx(100 * (1 - folds.accuracy.mean()))
    assert suite.track_leaves() == pytest.approx(folds.leaves.mean())
