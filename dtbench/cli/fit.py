"""`dtbench fit`."""

from pathlib import Path
from typing import Any

import click

from dtbench.cli.cluster import cluster_options
from dtbench.cli.experiment import costs_option
from dtbench.cli.main import tell
from dtbench.cli.output import check_ending, check_out, emit
from dtbench.cli.reading import reading_options
from dtbench.model.export.words import counted
from dtbench.runtime.errors import InputError


@click.command()
@click.argument("data")
@click.option("--learner", metavar="NAME", help="As in c45:confidence=0.1.  [default: c45; cart-pruned for regression]")
@click.option("--out", metavar="FILE", help="Save the model here, as JSON.  [default: print it as text]")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="For learners that draw at random.")
@click.option("--jobs", type=int, metavar="N", help="Threads in this process.  [default: one for each core]")
@costs_option
@cluster_options
@reading_options
def fit(
    data: str,
    learner: str | None,
    out: str | None,
    seed: int,
    jobs: int | None,
    costs: tuple[str, ...] | None,
    client: Any,
    reading: dict[str, Any],
) -> None:
    """Fit one learner on all of DATA."""
    from dtbench.data.load import load_dataset
    from dtbench.data.sources import is_folder
    from dtbench.data.target import as_vector, encode_classes
    from dtbench.learners.decisions import Costs
    from dtbench.learners.exports import Exports
    from dtbench.learners.registry import make_learner
    from dtbench.model.tree import Tree

    check_out(out, data)
    check_ending(out, "a model is saved as JSON, which `dtbench show` turns into other forms", ".json")
    if client and is_folder(data):
        from dtbench.cluster.folder import read_folder
        from dtbench.cluster.runner import ClusterRunner

        dataset, _ = read_folder(ClusterRunner(client), Path(data), reading)
    else:
        dataset = load_dataset(data, **reading)
    regression = dataset.task == "regression"
    error_costs = None
    if costs:
        error_costs = Costs(costs, None if regression else encode_classes(as_vector(dataset.y, len(dataset.y)))[0])
    tell(dataset.description)
    learner = learner or ("cart-pruned" if regression else "c45")
    estimator = make_learner(learner, regression=regression, seed=seed)
    if not issubclass(type(estimator), Exports):
        raise InputError(f"{learner} is for comparison only: just dtbench's own learners can be saved and shown")
    if jobs is not None:
        estimator.set_params(n_jobs=jobs)
    if error_costs:
        estimator = error_costs.given_to(estimator)
    estimator.fit(dataset.X, dataset.y, sample_weight=dataset.weights, client=client)
    if error_costs:
        estimator = error_costs.applied_to(estimator)
    if out is None:
        emit(estimator.to_text())
        return
    estimator.save(out)
    model = estimator.model_
    size = counted(model.n_leaves, "rule")
    if isinstance(model.members[0], Tree):
        size = f"{counted(model.n_leaves, 'leaf', 'leaves')}, depth {model.depth}"
    tell(f"{learner}: {size}; saved as {out}")
