"""The grower: what a learner calls to get a tree from a recipe."""

from collections import Counter
from copy import copy

import numpy as np

from dtbench.data.schema import Schema
from dtbench.data.table import AnyTable
from dtbench.engine.cases import Cases, weight_quantum
from dtbench.engine.children import root_of
from dtbench.engine.driver import Backend, Threads, run_stages
from dtbench.engine.frontier import Frontier
from dtbench.engine.growth import Growth
from dtbench.engine.job import Job, job_for
from dtbench.engine.majority import send_missing_to_heavier
from dtbench.engine.plan import (
    DEFAULT_TUNING,
    Plan,
    Search,
    Shape,
    Tuning,
    can_serve,
    make_plan,
    threads_for_columns,
    threads_for_long_tasks,
)
from dtbench.engine.recipe import Missing, Recipe
from dtbench.model.tree import Tree
from dtbench.runtime.runner import INLINE, Runner


class Grower:
    """Grows any number of trees from one table, whose columns it codes once. n_classes is 0 in regression."""

    def __init__(
        self, table: AnyTable, n_classes: int, backend: Backend | None = None, tuning: Tuning = DEFAULT_TUNING
    ) -> None:
        self.table = table
        self.n_classes = n_classes
        self.tuning = tuning
        self.backend = backend or Threads.of(table, INLINE, tuning)
        self.n_searched: Counter[Search] = Counter()  # how many nodes each search has taken, over all its trees

    @property
    def schema(self) -> Schema:
        """The table's."""
        return self.table.schema

    @property
    def runner(self) -> Runner:
        """For a learner's own short tasks in this process, such as predicting runs of rows."""
        return Runner(threads_for_columns(self._n_cells, self._local_threads, self.tuning))

    @property
    def long_task_runner(self) -> Runner:
        """For a learner's own long tasks in this process, such as whole trees."""
        return Runner(threads_for_long_tasks(self._n_cells, self._local_threads, self.tuning))

    def over(self, table: AnyTable) -> "Grower":
        """A grower with the same means, for a table that was made from this one's."""
        other = Grower(table, self.n_classes, self.backend.over(table, self.tuning), self.tuning)
        other.n_searched = self.n_searched
        return other

    def alone(self) -> "Grower":
        """One that shares this one's codes and starts no threads, for use inside a task."""
        other = copy(self)
        if self.backend.store is not None and not self.backend.parallelism.on_workers:
            other.backend = Threads(self.backend.store)
        return other

    def shape(self, n_cases: int) -> Shape:
        """What a plan knows of the data, for a root of this many cases."""
        n_rows, n_columns = self.table.shape
        return Shape(n_rows, n_cases, n_columns, self.n_classes, self.table.has_missing, *self.backend.census)

    def plan(self, recipe: Recipe, n_cases: int) -> Plan:
        """The plan that `grow` follows for a root of this many cases, unless it is given another."""
        return make_plan(self.shape(n_cases), recipe, self.backend.parallelism, self.tuning)

    def grow(self, recipe: Recipe, cases: Cases, plan: Plan | None = None) -> Tree:
        """The recipe's tree for these cases, unpruned. It does not depend on the plan."""
        job, plan = self.prepare(recipe, len(cases.row), weight_quantum(cases.weight.sum()), plan)
        root, is_open = root_of(Cases(*map(np.ascontiguousarray, cases)), job.node_spec)
        growth = Growth(n_nodes=1)
        if is_open:
            growth = self.grow_below(root, job, plan, growth)
        tree = growth.as_tree(root.weight, root.stats, self.n_classes)
        return send_missing_to_heavier(tree) if recipe.missing is Missing.MAJORITY else tree

    def prepare(self, recipe: Recipe, n_cases: int, quantum: float, plan: Plan | None = None) -> tuple[Job, Plan]:
        """The job and plan for roots of this many cases, whose weights are multiples of the quantum."""
        shape = self.shape(n_cases)
        _check_fit(recipe, shape, plan)
        plan = plan or make_plan(shape, recipe, self.backend.parallelism, self.tuning)
        return job_for(recipe, shape, self.schema.n_levels, quantum, plan.level_cases, self.tuning), plan

    def grow_below(self, roots: Frontier, job: Job, plan: Plan, before: Growth) -> Growth:
        """The growth, with these open nodes' whole subtrees added."""

        def grow_all() -> Growth:
            growth = before.copy()
            run_stages(plan.stages, roots, job, self.backend, growth)
            return growth

        after = self.backend.attempt(grow_all)
        for search, n_nodes in after.n_searched.items():
            self.n_searched[search] += n_nodes - before.n_searched.get(search, 0)
        return after

    @property
    def _n_cells(self) -> int:
        return self.table.shape[0] * self.table.shape[1]

    @property
    def _local_threads(self) -> int:
        parallelism = self.backend.parallelism
        return 1 if parallelism.on_workers else parallelism.threads


def _check_fit(recipe: Recipe, shape: Shape, plan: Plan | None) -> None:
    """Refuse what a recipe alone could not know to be wrong."""
    if recipe.criterion.for_classes != (shape.n_classes > 0):
        target = "classes" if shape.n_classes else "a numeric target"
        raise ValueError(f"{type(recipe.criterion).__name__} is no criterion for {target}")
    if shape.n_numeric and not recipe.chooser.takes_thresholds:
        raise ValueError(f"{type(recipe.chooser).__name__} needs the numeric columns cut into intervals first")
    if plan is not None:
        for stage in plan.stages:
            if not can_serve(stage.search, shape, recipe):
                raise ValueError(f"{stage.search} cannot grow this recipe on this table")
