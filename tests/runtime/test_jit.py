"""The kernel cache and the checked mode, on a scratch copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dtbench

CALLEE = "from dtbench.runtime.jit import inline\n\n@inline\ndef inner():\n    return {}\n"
CALLER = "{}\nfrom dtbench.runtime.jit import kernel\n\n@kernel\ndef outer():\n    return {}()\n"
PROGRAM = "from dtbench.caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"
COMPILED, LOADED = ["1", "0"], ["1", "1"]


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "dtbench"
    shutil.copytree(Path(dtbench.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "caller.py").write_text(CALLER.format("from dtbench.callee import inner", "inner"))
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def run(package, cache, program=PROGRAM, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_DISABLE_JIT": "0", "DTBENCH_CHECKED": "0"}
    command = [sys.executable, "-Bc", program]
    return subprocess.check_output(command, cwd=package.parent, env=environment | variables, text=True).split()


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("from dtbench.callee import inner", "inner"),
        ("from dtbench import callee", "callee.inner"),
        ("import dtbench.callee as other", "other.inner"),
    ],
)
def test_a_changed_callee_is_never_served_from_the_cache(package, tmp_path, statement, call):
    (package / "caller.py").write_text(CALLER.format(statement, call))
    assert run(package, tmp_path / "cache") == COMPILED
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run(package, tmp_path / "cache") == ["2", "0"]


def test_a_damaged_entry_is_compiled_again_and_mended(package, tmp_path):
    run(package, tmp_path / "cache")
    [entry] = (tmp_path / "cache").iterdir()
    sound = entry.read_bytes()
    middle = len(sound) // 2
    for damaged in (b"", sound[:middle], sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :]):
        entry.write_bytes(damaged)
        assert run(package, tmp_path / "cache") == COMPILED
    assert run(package, tmp_path / "cache") == LOADED


def test_kernels_run_where_no_cache_can_be_made(package):
    assert run(package, package / "caller.py" / "not a folder") == COMPILED


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_full_disk_leaves_nothing_behind(package, tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert run(package, tmp_path / "cache", no_room + PROGRAM) == COMPILED
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_warm_cache_is_used_without_writing_or_locking(package, tmp_path):
    run(package, tmp_path / "cache")
    read_only = (  # file modes would not stop root
        "import os, sys\n"
        "def refuse(event, arguments):\n"
        "    writes = event == 'open' and arguments[2] & (os.O_WRONLY | os.O_RDWR)\n"
        "    if writes or event in ('os.mkdir', 'fcntl.flock', 'fcntl.lockf'):\n"
        "        raise PermissionError(event)\n"
        "sys.addaudithook(refuse)\n"
    )
    assert run(package, tmp_path / "cache", read_only + PROGRAM) == LOADED
    assert run(package, tmp_path / "cold", read_only + PROGRAM) == COMPILED


ACCESSES = """
import numpy as np
from dtbench.runtime.intrinsics import outside_ranges, prefetch, small_table, window
from dtbench.runtime.jit import inline, kernel, subroutine

@inline
def read(array, index):
    return array[np.uint64(index)]

@subroutine
def write(array, index):
    array[index] = 0

@kernel
def access(kind, array, index):
    if kind == 0:
        return read(array, index) + 0
    if kind == 1:
        write(array, index)
    if kind == 2:
        return len(window(array, index, 4))
    if kind == 3:
        return window(array, 0, 4)[index] + 0
    if kind == 4:
        return outside_ranges(array, index, array, array)
    if kind == 5:
        prefetch(array, index)
    if kind == 6:
        write(small_table(), index)
    return 0

for kind, last in enumerate([39, 39, 36, 3, 8, 39, 255]):
    access(kind, np.zeros(40, np.uint8), last)
    try:
        access(kind, np.zeros(40, np.uint8), last + 1)
    except IndexError:
        print(kind)
"""


def test_checked_mode_refuses_the_first_index_past_the_end_of_every_access(package, tmp_path):
    assert run(package, tmp_path / "cache", ACCESSES, DTBENCH_CHECKED="1") == list("0123456")


def test_checked_mode_has_cache_entries_of_its_own(package, tmp_path):
    assert run(package, tmp_path / "cache") == COMPILED
    assert run(package, tmp_path / "cache", DTBENCH_CHECKED="1") == COMPILED
    assert run(package, tmp_path / "cache") == LOADED
