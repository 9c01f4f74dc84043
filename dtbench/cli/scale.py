"""`dtbench scale` and `dtbench iris-experiment`."""

from functools import partial
from typing import Any

import click

from dtbench.cli.experiment import conduct, job_options, judging_options, learners_option, time_limit_option
from dtbench.cli.reading import reading_options
from dtbench.learners.registry import parse_value

_repeats_option = click.option(
    "--repeats",
    type=click.IntRange(1),
    metavar="N",
    help="Timed fits at each size.  [default: 5, and more while the verdict is in doubt]",
)


@click.command()
@click.argument("data")
@learners_option
@click.option("--sizes", metavar="LIST", help="Rows to train on, as in 1000,1e4,1e5.  [default: six, up to 80%]")
@_repeats_option
@judging_options
@time_limit_option
@job_options
@reading_options
def scale(data: str, learners: str, sizes: str | None, reading: dict[str, Any], **options: Any) -> None:
    """Time whole fits on ever larger samples of DATA, and fit the exponent of their growth."""
    from dtbench.experiments import scaling

    numbers = None if sizes is None else [parse_value(size) for size in sizes.split(",")]
    conduct(partial(scaling.scale, learners, data, numbers, **reading), **options)


@click.command()
@click.option("--up-to", type=click.IntRange(1000), default=1_000_000, metavar="ROWS", help="[default: 1000000]")
@_repeats_option
@job_options
def iris_experiment(**options: Any) -> None:
    """Build ID3 on 10, 40, 70 and 100 Iris rows, and test whether time stays proportional to rows at scale."""
    from dtbench.experiments import iris

    conduct(iris.iris_experiment, **options)
