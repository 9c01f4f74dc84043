"""Workers read Hive's and Spark's folders as `load` does."""

import datetime

import pytest

from dtbench import CARTClassifier, InputError, load
from dtbench.cluster.folder import load_on_workers
from tests.data.read.test_parquet_folders import write

DAYS = [datetime.datetime(2024, 1, 1), datetime.datetime(9999, 12, 31)]


def test_partitions_and_int96_times(client, tmp_path):
    write(tmp_path / "shop=a/0.parquet", until=DAYS * 5, state=["closed", "open"] * 5)
    write(tmp_path / "shop=b/0.parquet", until=DAYS * 5, state=["closed"] * 10)
    table, y = load_on_workers(tmp_path, client)
    assert (table.schema.names, y.name) == (["shop", "until"], "state")
    there = CARTClassifier().fit(table, y, client=client)
    assert there.fingerprint() == CARTClassifier().fit(*load(tmp_path)).fingerprint()


def test_a_delta_table_is_refused(client, tmp_path):
    write(tmp_path / "0.parquet", until=DAYS, state=["closed", "open"])
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        load_on_workers(tmp_path, client)
