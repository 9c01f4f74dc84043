"""Gives a model the classes whose rows all weighed 0. It learned nothing of them, so they have probability 0."""

from dataclasses import replace

import numpy as np

from dtbench.model.model import Model
from dtbench.model.node_table import map_table
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tree


def with_absent_classes(model: Model, all_classes: np.ndarray | None) -> Model:
    """The model over these sorted classes, which include its own."""
    if all_classes is None or model.classes is None or len(all_classes) == len(model.classes):
        return model
    places = all_classes.searchsorted(model.classes)

    def spread(rows: np.ndarray) -> np.ndarray:
        wider = np.zeros((len(rows), len(all_classes)))
        wider[:, places] = rows
        return wider

    def widened(member: Tree | RuleSet) -> Tree | RuleSet:
        if isinstance(member, Tree):
            return member._replace(stats=map_table(spread, member.stats), value=map_table(spread, member.value))
        return member._replace(label=places[member.label].astype(np.int32), default=spread(member.default[None])[0])

    costs = None
    if model.costs is not None:  # to predict an absent class must never be cheapest
        costs = 2 * model.costs.max() * (1 - np.eye(len(all_classes)))
        costs[np.ix_(places, places)] = model.costs
    return replace(model, classes=all_classes, members=tuple(map(widened, model.members)), costs=costs)
