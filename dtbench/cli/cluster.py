"""The options that put a command's work on a Dask cluster."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from dtbench.cli.main import tell
from dtbench.runtime.errors import InputError

_OPTIONS: dict[str, dict[str, Any]] = {
    "workers": {"type": click.IntRange(1), "metavar": "N", "help": "Start a cluster of N processes on this machine."},
    "scheduler": {"metavar": "ADDRESS", "help": "Join a running Dask cluster."},
    "performance-report": {
        "type": click.Path(dir_okay=False, writable=True, path_type=Path),
        "help": "Write Dask's performance report on the cluster's work to this HTML file.",
    },
}


def cluster_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command one argument, `client`: a distributed.Client that is open while it runs, or None."""

    @functools.wraps(command)
    def connected(workers: int | None, scheduler: str | None, performance_report: Path | None, **others: Any) -> Any:
        if sum(value is not None for value in (workers, scheduler, others.get("jobs"))) > 1:
            raise InputError("give only one of --jobs, --workers and --scheduler")
        if workers is None and scheduler is None:
            if performance_report:
                raise InputError("--performance-report needs --workers or --scheduler")
            return command(client=None, **others)
        if performance_report and not find_spec("bokeh"):
            raise InputError("--performance-report needs bokeh: pip install bokeh")
        with ExitStack() as stack:
            return command(client=_connect(stack, workers, scheduler, performance_report), **others)

    for name, settings in reversed(_OPTIONS.items()):
        click.option(f"--{name}", **settings)(connected)
    return connected


def _connect(stack: ExitStack, workers: int | None, scheduler: str | None, report: Path | None) -> Any:
    from distributed import performance_report

    from dtbench.cluster.connect import join_cluster, local_cluster
    from dtbench.cluster.workers import Workers
    from dtbench.model.export.words import counted

    client = stack.enter_context(local_cluster(workers) if workers else join_cluster(str(scheduler)))
    threads = Workers(client).threads
    dashboard = f"dashboard at {client.dashboard_link}" if find_spec("bokeh") else "its dashboard needs bokeh"
    tell(f"Cluster of {counted(len(threads), 'worker')}, {counted(sum(threads.values()), 'thread')}; {dashboard}")
    if report:
        report.parent.mkdir(parents=True, exist_ok=True)
        stack.enter_context(client.as_current())
        stack.enter_context(performance_report(report))
    return client
