import csv
import io
import os

import pandas as pd
import pytest

from dtbench.runtime.files import csv_text, write_file


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "new folder" / "a.txt"
    write_file(path, "年龄")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"a\.txt"):
        write_file(path, "other")
    assert path.read_text("utf-8") == "年龄"
    assert list(path.parent.iterdir()) == [path]


def test_links_and_permissions_survive(tmp_path):
    path, link = tmp_path / "private", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    write_file(link, b"new")
    assert link.is_symlink()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_formulas_stay_text(dtype):
    formulas, plain = ["=1+1", "@SUM(A1)", "-2+3", "\t=A1", "+cmd|x"], ["-1.5", "+", "-", "<=50K", "a=b"]
    frame = pd.DataFrame({"=name": pd.Series(formulas + plain, dtype=dtype), "number": -1})
    header, *rows = csv.reader(io.StringIO(csv_text(frame)))
    assert header == ["'=name", "number"]
    assert rows == [[cell, "-1"] for cell in [f"'{formula}" for formula in formulas] + plain]
    assert frame.iloc[0, 0] == "=1+1"
