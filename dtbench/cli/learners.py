"""`dtbench learners`."""

import inspect

import click

from dtbench.learners.catalogue import BASELINES, LEARNERS
from dtbench.learners.registry import make_learner


@click.command()
@click.argument("name", required=False)
def learners(name: str | None) -> None:
    """List the learners. With a NAME, describe that learner and its parameters."""
    if name:
        estimator = make_learner(name)
        click.echo(f"{inspect.getdoc(estimator)}\n\nSettings (change them as in c45:confidence=0.1:max_depth=5):")
        for parameter, value in estimator.get_params().items():
            click.echo(f"  {parameter}={value!r}")
        return
    width = max(map(len, LEARNERS | BASELINES))
    for known, learner in (LEARNERS | BASELINES).items():
        tasks = "classes, numbers" if learner.regressor else "classes"
        click.echo(f"{known:{width}}  {tasks:16}  {learner.about}")
    click.echo("\nSet parameters as in c45:confidence=0.1. package.module.Class names any scikit-learn estimator.")
