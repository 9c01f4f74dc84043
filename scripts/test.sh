#!/bin/sh
# Installs dtbench with its development tools into .venv, and runs the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
exec .venv/bin/python -m pytest --quiet --numprocesses 2 --dist loadfile --no-loadscope-reorder "$@"
