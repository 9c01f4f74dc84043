"""What the commands that run experiments share: options, progress, and how they end."""

import os
import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from dtbench.cli.cluster import cluster_options
from dtbench.cli.main import BAD_INPUT, tell
from dtbench.learners.registry import parse_spec, split_specs
from dtbench.report import folder
from dtbench.report.measures import METRICS, duration
from dtbench.runtime.errors import InputError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FAILED = 1
_JOURNAL = "journal.jsonl"


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator, in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


learners_option = click.option(
    "--learners",
    default="id3,c45,cart",
    show_default=True,
    metavar="LIST",
    help="Names from `dtbench learners`, with any parameters, as in c45:confidence=0.1.",
)
costs_option = click.option(
    "--costs",
    multiple=True,
    callback=lambda _context, _option, texts: texts or None,
    metavar="TRUE:PREDICTED=COST",
    help="What an error costs; any other costs 1. The class of least expected cost is then predicted.",
)
judging_options = together(
    click.option("--metric", metavar="NAME", help=f"What to judge by: {', '.join(METRICS)}, or a scikit-learn scorer."),
    costs_option,
)
time_limit_option = click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Give up on a longer fit or prediction.",
)
fold_options = together(
    click.option("--groups", metavar="COLUMN", help="Keep rows with one value of this column in one fold."),
    click.option("--order-by", "order", metavar="COLUMN", help="Train on earlier rows and test on later ones."),
)
job_options = together(
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="[default: 0]"),
    click.option("--jobs", type=int, metavar="N", help="Threads in this process.  [default: every core]"),
    click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for results and report."),
    click.option("--fresh", is_flag=True, help="Do not resume from the fits kept in --out."),
    cluster_options,
)


def expect_learners(specs: str, client: Any) -> None:
    """Call before importing an experiment: the process that an outside learner needs then starts meanwhile."""
    names = (parse_spec(spec)[0] for spec in split_specs(specs))
    if client is None and any("." in name and not name.startswith(("sklearn.", "dtbench.")) for name in names):
        from dtbench.experiments.isolated import start_child, stop_children

        start_child(threads=1)
        click.get_current_context().call_on_close(stop_children)


def conduct(
    experiment: Callable[..., Any], seed: int, jobs: int | None, out: Path | None, fresh: bool, **options: Any
) -> None:
    """Run an experiment with the values of `job_options`, then print and save its result."""
    from dtbench.cli.progress import ShownProgress, saying_if_compiling
    from dtbench.experiments.isolated import stop_children
    from dtbench.experiments.journal import Journal

    context = click.get_current_context()
    with ExitStack() as stack:
        journal = None
        if out:
            names = _files_to_write(context)
            _spare_inputs(context.params, out)
            stack.enter_context(folder.claimed(out, names))
            journal = Journal(out / _JOURNAL, fresh)
        stack.enter_context(saying_if_compiling())
        with ShownProgress() as progress:
            means = {"n_jobs": -1 if jobs is None else jobs, "journal": journal, "progress": progress}
            try:
                result = experiment(random_state=seed, **means, **options)
            except KeyboardInterrupt:
                stop_children()
                if out:
                    tell("The finished fits are kept, and the same command will do the rest.")
                raise
        result.run["command"] = shlex.join(["dtbench", *context.meta["arguments"]])
        try:
            click.echo(f"{result.to_text()}\nWall time: {duration(result.run['wall_seconds'])}.")
        finally:  # a closed pipe must not cost the results
            if out:
                _save(result, out)
    if len(result.failures):
        tell(f"error: not everything finished; the notes above give the cause{'s' * (len(result.failures) > 1)}")
        sys.exit(BAD_INPUT if result.failures["bad_input"].any() else FAILED)


def _save(result: Any, out: Path) -> None:
    try:
        tell(f"Wrote {result.save(out)} and its tables.")
    except folder.WouldLoseResults as error:
        tell(f"note: {error}. The finished fits are kept, so a run without what failed need not repeat them.")


def _files_to_write(context: click.Context) -> list[str]:
    tables = folder.TABLES.get(str(context.command.name), folder.TABLES["scale"])  # the Iris experiment is a scale
    return [*tables, *([folder.PREDICTIONS] if context.params.get("predictions") else []), *folder.DOCUMENTS]


def _spare_inputs(parameters: dict[str, Any], out: Path) -> None:
    """An input may be a table of an earlier run, and then any of that run's files could be replaced."""
    data = parameters.get("data", ())
    tables = [folder.PREDICTIONS, *(name for names in folder.TABLES.values() for name in names)]
    replaced = {os.path.realpath(out / name) for name in tables}
    for source in filter(None, [*([data] if isinstance(data, str) else data), parameters.get("test")]):
        if os.path.realpath(source) in replaced:
            raise InputError(f"the results could overwrite {source}; choose another folder for --out")
