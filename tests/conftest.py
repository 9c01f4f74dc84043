"""Which tests exist, the order in which they start, and which of them may skip."""

import os
import re

import pytest

# Started last, one of these would keep a single process busy long after the others had finished.
LONGEST_FIRST = ("tests/fuzz/test_tables.py", "tests/cluster/")

# What .ci/run does not install, as the reason of a skip names it.
EXPECTED_SKIPS = (
    "Rscript",
    "SCIPY_ARRAY_API is not set",  # scikit-learn's check of a mode that dtbench does not offer
    "could not import 'bokeh'",
)

collect_ignore = [] if os.environ.get("DTBENCH_TRUTH") else ["data/test_reference_files.py"]


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail on any skip that EXPECTED_SKIPS does not list")


def pytest_configure(config):
    config.addinivalue_line("markers", "dialects(*names): the only databases that a test of SQL applies to")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    yield  # pytest first groups the tests that share a fixture
    items.sort(key=lambda item: [not item.nodeid.startswith(path) for path in LONGEST_FIRST])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_unexpected((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_unexpected((yield), collector.config)


def _failed_if_unexpected(report, config):
    if config.getoption("--strict-skips") and report.skipped and not hasattr(report, "wasxfail"):
        path, line, reason = report.longrepr
        if not any(re.search(pattern, reason) for pattern in EXPECTED_SKIPS):
            report.outcome = "failed"
            report.longrepr = f"{path}:{line}: unexpected skip. {reason}"
    return report
