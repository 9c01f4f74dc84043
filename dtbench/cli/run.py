"""`dtbench run`."""

from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from dtbench.cli.experiment import (
    conduct,
    expect_learners,
    fold_options,
    job_options,
    judging_options,
    learners_option,
    time_limit_option,
)
from dtbench.cli.reading import reading_options
from dtbench.runtime.errors import InputError

_SMALL_SUITE = ("iris", "wine", "vote", "wdbc", "credit-g")


@click.command()
@click.argument("data", nargs=-1)
@learners_option
@click.option("--folds", type=click.IntRange(2), default=10, metavar="N", help="[default: 10]")
@click.option("--repeats", type=click.IntRange(1), default=1, metavar="N", help="Each on a new shuffle.  [default: 1]")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="In place of folds, test on this share of the rows.",
)
@click.option("--test", metavar="DATA", help="In place of folds, test on this data set.")
@fold_options
@judging_options
@click.option("--predictions", is_flag=True, help="Write every out-of-fold prediction to --out.")
@click.option("--memory", is_flag=True, help="Measure each learner's peak memory, in one more fit.")
@time_limit_option
@job_options
@reading_options
def run(
    data: tuple[str, ...], learners: str, folds: int, holdout: float | None, reading: dict[str, Any], **options: Any
) -> None:
    """Cross-validate learners on each DATA: a file, a bundled set or a generator. With none, on a small suite.

    Exit status: 0, everything finished; 1, a learner failed; 2, bad input.
    """
    gave_folds = click.get_current_context().get_parameter_source("folds") is not ParameterSource.DEFAULT
    if gave_folds + (holdout is not None) + (options["test"] is not None) > 1:
        raise InputError("give only one of --folds, --holdout and --test")
    if options["predictions"] and not options["out"]:
        raise InputError("--predictions needs --out")

    expect_learners(learners, options["client"])
    from dtbench.experiments.compare import compare

    experiment = partial(compare, learners, data or _SMALL_SUITE, cv=holdout or folds, **reading)
    conduct(experiment, curves=bool(options["out"]), **options)
