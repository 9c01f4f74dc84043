"""`dtbench tune`."""

from functools import partial
from typing import Any

import click

from dtbench.cli.experiment import conduct, expect_learners, fold_options, job_options, judging_options
from dtbench.cli.reading import reading_options
from dtbench.learners.registry import parse_value, split_specs
from dtbench.runtime.errors import InputError


@click.command()
@click.argument("data")
@click.option("--learner", default="c45", show_default=True, metavar="NAME", help="Parameters given here stay fixed.")
@click.option(
    "--grid",
    multiple=True,
    metavar="NAME=LIST",
    help="Values to try, as in max_depth=3,5,none; once for each parameter.  [default: depth, sizes and pruning]",
)
@click.option("--folds", "cv", type=click.IntRange(2), default=5, metavar="N", help="[default: 5]")
@click.option("--nested/--no-nested", default=True, help="Also estimate the score of tuning itself.  [default: on]")
@fold_options
@judging_options
@job_options
@reading_options
def tune(data: str, learner: str, grid: tuple[str, ...], reading: dict[str, Any], **options: Any) -> None:
    """Find a learner's best parameters on DATA, and score that choice by nested cross-validation."""
    values: dict[str, list[Any]] = {}
    for name, equals, listed in (text.partition("=") for text in grid):
        if not equals:
            raise InputError(f"cannot read --grid {name}; write it as in max_depth=3,5,none")
        values.setdefault(name.strip(), []).extend(map(parse_value, split_specs(listed)))

    expect_learners(learner, options["client"])
    from dtbench.experiments import tuning

    conduct(partial(tuning.tune, learner, data, values or None, **reading), **options)
