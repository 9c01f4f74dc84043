"""A quick run of tables.py. Checked mode is chosen at import, so it needs a process of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

N_SEEDS = 120


@pytest.mark.timeout(900)  # from a cold cache, most of that is compiling
def test_lopsided_tables_in_checked_mode():
    script = Path(__file__).parents[2] / "scripts" / "fuzz.py"
    run = subprocess.run(
        [sys.executable, script, "--count", str(N_SEEDS), "--minutes", "60"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.endswith(f"{N_SEEDS} seeds from 0: 0 failed\n")
