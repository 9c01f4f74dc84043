"""Times worker processes against each other and against threads, and projects the speed-up on larger clusters.

    python scripts/cluster_speed.py [--rows 1000000]

Run it on an idle machine with two cores or more. It prints two Markdown tables for docs/performance.md.
"""

import argparse
import heapq
import math
import pickle
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from distributed import Client, get_task_stream

from dtbench import CARTClassifier, cross_validate
from dtbench.cluster import runner as cluster_runner
from dtbench.cluster.connect import local_cluster
from dtbench.data.generators import noisy
from dtbench.engine import searcher
from dtbench.engine.plan import DEFAULT_TUNING, workers_worth_using
from dtbench.runtime.environment import machine

SIZES = (2, 16, 64)
BYTES_PER_SECOND = 1.25e9  # 10 Gbit/s


class Trace(NamedTuple):
    tasks: dict[str, list[float]]  # seconds, by name
    client: float  # processor seconds in the caller's thread, sending aside
    partition: float  # of those, the ones that each searching worker repeats
    sent: int  # bytes of arguments


class Costs(NamedTuple):
    task: float  # seconds of client and scheduler for each task
    trip: float  # seconds from submitting a task to having its result


def seconds(job: Callable[[], Any], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    job()
    return clock() - start


def side_by_side(jobs: list[Callable[[], Any]], rounds: int) -> list[float]:
    times = [[seconds(job) for job in jobs] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def overheads(client: Client) -> Costs:
    runner = cluster_runner.ClusterRunner(client)
    worker = min(runner.workers.threads)
    trip = statistics.median(seconds(lambda: runner.fetch([runner.submit(worker, int)])) for _ in range(20))
    return Costs(
        seconds(lambda: runner.fetch([runner.submit(worker, int) for _ in range(200)]), time.process_time) / 200, trip
    )


def traced(job: Callable[[], Any], client: Client) -> Trace:
    sums: dict[str, float] = defaultdict(float)

    def watch(module: Any, name: str, size: Callable[[Any], int] = lambda _: 0) -> Any:
        function = getattr(module, name)

        def watched(*arguments: Any, **options: Any) -> Any:
            start, result = time.thread_time(), function(*arguments, **options)
            sums[name] += time.thread_time() - start
            sums["bytes"] += size(result)
            return result

        return patch.object(module, name, watched)

    with (
        get_task_stream(client) as stream,
        watch(searcher, "partition"),
        watch(cluster_runner, "pack", lambda packed: len(packed[0])),
        watch(cluster_runner.ClusterRunner, "submit"),
    ):
        own = seconds(job, time.thread_time)
    tasks = defaultdict(list)
    for task in stream.data:
        spans = [each["stop"] - each["start"] for each in task["startstops"] if each["action"] == "compute"]
        tasks[task["key"].rpartition("-")[0]].append(sum(spans))
    return Trace(tasks, own - sums["submit"], sums["partition"], int(sums["bytes"]))


def fit_as_if_on(n_workers: int, X: Any, y: Any, two: Client) -> None:
    """Fit on two workers, with the tasks that this many would get."""
    tuning = replace(DEFAULT_TUNING, subtrees_per_thread=DEFAULT_TUNING.subtrees_per_thread * n_workers / 2)
    learner = CARTClassifier()
    learner.fit_prepared(learner.prepare(X, y, client=two, tuning=tuning))


def makespan(tasks: list[float], n_workers: int) -> float:
    loads = [0.0] * n_workers
    for task in sorted(tasks, reverse=True):
        heapq.heapreplace(loads, loads[0] + task)
    return max(loads)


def sending(n_bytes: int, n_workers: int) -> float:
    """The client sends each worker a part, and then they all fetch the other parts at once."""
    return n_bytes / BYTES_PER_SECOND * min(n_workers, 2)


def project_folds(trace: Trace, costs: Costs, n_bytes: int, n_workers: int, repeats: int) -> dict[str, float]:
    folds = [each + costs.trip for tasks in trace.tasks.values() for each in tasks] * repeats
    copies = sending(n_bytes, min(n_workers, len(folds)))
    return {"client": trace.client * repeats, "sending the table": copies, "folds": makespan(folds, n_workers)}


def project_tree(trace: Trace, costs: Costs, X: Any, tree_bytes: int, n_workers: int) -> dict[str, float]:
    """The trace is of two workers, which divided the tree as finely as n_workers would."""
    tasks, n_columns, n_searching = trace.tasks, X.shape[1], min(n_workers, X.shape[1])
    share, n_levels = math.ceil(n_columns / n_searching) / n_columns, len(tasks["propose_exactly"]) // 2
    by_column = ("code_columns", "search_root", "search_level", "propose_exactly")
    searching = sum(sum(tasks[name]) for name in by_column) - 2 * trace.partition
    n_tasks = 3 * n_searching * (n_levels + 1)
    messages = (trace.sent * n_searching / 2 + X.size + tree_bytes) / BYTES_PER_SECOND
    return {
        "client": trace.client,
        "sending the table": sending(X.to_numpy().nbytes, n_workers),
        "messages": messages + n_tasks * costs.task + 2 * n_levels * costs.trip,
        "top levels": trace.partition + searching * share,
        "subtrees": makespan([each + costs.trip for each in tasks["grow_subtrees"]], n_workers),
    }


def print_projection(job: str, n_workers: int, parts: dict[str, float], alone: float) -> None:
    total, path = sum(parts.values()), ", ".join(f"{name} {part:.2f}" for name, part in parts.items())
    print(f"| {job} | {n_workers} | {total:.2f} | {alone / total:.1f}x | {path} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    X, y = noisy(parser.parse_args().rows)
    fit, folds = partial(CARTClassifier(n_jobs=2).fit, X, y), partial(cross_validate, CARTClassifier(), X, y, n_jobs=2)
    with local_cluster(1) as one, local_cluster(2) as two:
        for client in (None, one, two):  # loads the kernels in every process
            fit(client=client)
            cross_validate(CARTClassifier(), X[:20_000], y[:20_000], client=client)
        print(f"CART on noisy, {len(X):,} rows; {machine()}\n")
        print(
            "| Job | 1 worker | 2 workers | 2 threads | 1 worker / 2 workers | 2 workers / 2 threads |\n"
            + "|---" * 6
            + "|"
        )
        alone = {}
        for name, job, rounds in (("One full tree", fit, 11), ("10 folds", folds, 3)):
            single, double, threads = side_by_side([partial(job, client=each) for each in (one, two, None)], rounds)
            alone[job], ratios = single, f"{single / double:.2f} | {double / threads:.2f}"
            print(f"| {name} | {single:.2f} s | {double:.2f} s | {threads:.2f} s | {ratios} |", flush=True)

        costs, n_bytes = overheads(two), X.to_numpy().nbytes
        tree_bytes = len(pickle.dumps(fit().model_.members[0]))
        print(f"\nA task costs {costs.task * 1e3:.1f} ms, a round trip {costs.trip * 1e3:.0f} ms.\n")
        print(
            "| Job | Workers | Projected seconds | Against 1 worker | Critical path, in seconds |\n" + "|---" * 5 + "|"
        )
        for n_workers in SIZES:
            used = min(n_workers, workers_worth_using(X.size, DEFAULT_TUNING))
            trace = traced(partial(fit_as_if_on, used, X, y, two), two)
            print_projection("One full tree", n_workers, project_tree(trace, costs, X, tree_bytes, used), alone[fit])
        trace = traced(partial(folds, client=two), two)
        for name, repeats in (("10 folds", 1), ("10 folds, 10 repeats", 10)):
            for n_workers in SIZES:
                parts = project_folds(trace, costs, n_bytes, n_workers, repeats)
                print_projection(name, n_workers, parts, alone[folds] * repeats)


if __name__ == "__main__":
    main()
