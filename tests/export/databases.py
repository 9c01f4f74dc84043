"""Runs a query on a DataFrame in each real database."""

import csv
import io
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Refused(Exception):
    """PostgreSQL gave an error."""


def run_sqlite(query, frame, setup=""):
    """The frame is the table `data`. `setup` holds statements that run before the query."""
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("data", connection, index=False)
        connection.executescript(setup)
        return pd.read_sql(query, connection)


def run_duckdb(query, frame, setup=""):
    with pytest.importorskip("duckdb").connect(config={"threads": 2}) as connection:
        connection.register("frame", frame)
        return connection.execute(f"CREATE TABLE data AS FROM frame; {setup}").execute(query).df()


@contextmanager
def postgresql():
    """Starts a server of its own on the loopback address, and gives a function like `run_sqlite`."""
    if not (server := shutil.which("postgres")):
        pytest.skip("postgres is not on PATH")
    programs, user = Path(server).resolve().parent, "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        if user:
            shutil.chown(folder, user)

        def administer(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        secret = Path(folder, "secret")
        secret.write_text(password := os.urandom(16).hex())
        administer("initdb", "-U", "test", "-A", "password", f"--pwfile={secret}", "-E", "UTF8", "--no-locale", "-N")
        administer("pg_ctl", "-w", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        address = f"host=127.0.0.1 port={port} user=test dbname=postgres client_encoding=UTF8"
        try:
            yield partial(_run_psql, [programs / "psql", address], password)
        finally:
            administer("pg_ctl", "-w", "-m", "immediate", "stop")


def _run_psql(command, password, query, frame, setup=""):
    """Nothing is committed, so whatever `setup` makes is gone afterwards."""
    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp"}
    columns = ", ".join(f"{quoted(name)} {types.get(dtype.kind, 'text')}" for name, dtype in frame.dtypes.items())
    rows = frame.to_csv(index=False, header=False, na_rep="NULL", quoting=csv.QUOTE_MINIMAL)
    loading = f"CREATE TEMP TABLE data ({columns});\nCOPY data FROM STDIN (FORMAT csv, NULL 'NULL');\n{rows}\\."
    script = f"BEGIN;\n{loading}\n{setup};\n{query};"
    done = subprocess.run(
        [*command, "-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1"],
        input=script,
        capture_output=True,
        encoding="utf-8",
        env={"PGPASSWORD": password},
    )
    if done.returncode:
        raise Refused(done.stderr)
    return pd.read_csv(io.StringIO(done.stdout))


def assert_same_predictions(found, expected):
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found.to_numpy(float), expected, rtol=1e-12, atol=1e-12)
    else:
        assert found.tolist() == expected.tolist()
