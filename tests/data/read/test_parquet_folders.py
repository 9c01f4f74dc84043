"""Parquet as Hive, Spark and their relatives leave it."""

import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from dtbench import InputError, load

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)


def test_a_partition_is_a_column_and_not_the_target(tmp_path):
    pd.DataFrame({"x": [1, 2, 3], "shop": list("aab"), "sold": list("pqp")}).to_parquet(tmp_path, partition_cols="shop")
    X, y = load(tmp_path)
    assert (X.to_dict("list"), y.name) == ({"shop": list("aab"), "x": [1, 2, 3]}, "sold")
    assert load(tmp_path, target="shop")[1].tolist() == list("aab")


def test_partitions_have_kinds(tmp_path):
    write(tmp_path / "day=2024-01-02/rate=0.5/new=true/_town=New%20York/000000_0", sold=["p"])
    write(tmp_path / "day=2024-01-03/rate=__HIVE_DEFAULT_PARTITION__/new=false/_town=Rome/000000_0", sold=["q"])
    X = load(tmp_path)[0]
    assert X.iloc[0].tolist() == [pd.Timestamp("2024-01-02"), 0.5, True, "New York"]
    assert X.rate.isna().tolist() == [False, True]


def test_a_partition_that_the_files_hold_too(tmp_path):
    write(tmp_path / "code=01/0.parquet", code=["01"], sold=["p"])
    assert load(tmp_path)[0].to_dict("list") == {"code": ["01"]}


def test_a_partition_with_no_value(tmp_path):
    write(tmp_path / "code=__HIVE_DEFAULT_PARTITION__/0.parquet", x=[1], sold=["p"])
    assert load(tmp_path)[0].code.isna().all()


@pytest.mark.parametrize("source", ["", "0.parquet"])
def test_int96_times_do_not_wrap_around(tmp_path, source):
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1), datetime.datetime(2024, 1, 2, 3, 4, 5, 6)]
    write(tmp_path / "0.parquet", until=days, sold=list("pqp"))
    assert load(tmp_path / source)[0].until.tolist() == days


@pytest.mark.parametrize("source", ["", "table", "table/year=2024"])
@pytest.mark.parametrize(
    ("log", "product"),
    [("_delta_log/0.json", "Delta Lake"), (".hoodie/0.commit", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, source, log, product):
    write(tmp_path / "table/year=2024/0.parquet", x=[1], sold=["p"])
    (tmp_path / "table" / log).parent.mkdir()
    (tmp_path / "table" / log).touch()
    with pytest.raises(InputError, match=product):
        load(tmp_path / source)
