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
        from dtbench.learners.baselines import Baseline
        from dtbench.learners.parts import class_of

        estimator = make_learner(name)
        parameters = estimator.get_params()
        if isinstance(estimator, Baseline):
            own = {
                "preparation": estimator.preparation,
                "max_rows": estimator.max_rows,
                "max_classes": estimator.max_classes,
            }
            estimator = estimator.estimator
            parameters = own | estimator.get_params()
        about = inspect.getdoc(class_of(estimator)) or name
        click.echo(f"{about}\n\nSettings (change them as in c45:confidence=0.1:max_depth=5):")
        for parameter, value in parameters.items():
            click.echo(f"  {parameter}={value!r}")
        return
    width = max(map(len, LEARNERS | BASELINES))
    for known, learner in (LEARNERS | BASELINES).items():
        tasks = "classes, numbers" if learner.regressor else "classes"
        click.echo(f"{known:{width}}  {tasks:16}  {learner.about}")
    click.echo("\nSet parameters as in c45:confidence=0.1. package.module.Class names any class with fit and predict.")
