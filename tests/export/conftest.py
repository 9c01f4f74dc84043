from contextlib import nullcontext
from typing import Any, NamedTuple

import pytest

from tests.export import databases

DIALECTS = ("sqlite", "duckdb", "postgresql")


class Database(NamedTuple):
    dialect: str
    run: Any


def pytest_generate_tests(metafunc):
    """A test runs in every database, or in those that its `dialects` mark names."""
    if "database" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("dialects")
        metafunc.parametrize("database", mark.args if mark else DIALECTS, indirect=True)


@pytest.fixture(scope="session")
def database(request):
    embedded = {"sqlite": databases.run_sqlite, "duckdb": databases.run_duckdb}
    with nullcontext(embedded[request.param]) if request.param in embedded else databases.postgresql() as run:
        yield Database(request.param, run)
