"""The one grower.

It grows the top of a tree level by level, with blocks of columns as tasks, and then whole subtrees as tasks. Every
search is exact, and weights add up exactly, so the tree does not depend on the runner.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np

from dtbench.data.schema import Schema
from dtbench.data.table import Table
from dtbench.grow.depth_first import grow_depth_first, is_plain
from dtbench.grow.growth import Growth, Piece
from dtbench.grow.partition import Settings, first_frontier
from dtbench.grow.recipe import Missing, Recipe
from dtbench.grow.searcher import CELLS_WORTH_A_TASK, LocalSearcher, Searcher
from dtbench.grow.splits import Splits, add_surrogates, heavier_branch, make_splits
from dtbench.parallel.runner import INLINE, Runner
from dtbench.search.frontier import Cases, Frontier, Moves, join_frontiers, weight_quantum
from dtbench.search.searches import ListSearch
from dtbench.search.store import Sorter, Store
from dtbench.tree.tree import SHARE, STAY, Tree

SMALL_NODE_PER_SUM = 600  # under this many cases for each number in a tally, sorted lists beat bounds
TINY_NODE_PER_VALUE = 5  # up to this many cases for each value of a column, sorted lists beat count tables too
_MANY_VALUES = 1500  # over all the columns that have count tables
BATCH_CELLS = 800_000  # small nodes are finished in batches whose sorted lists stay in cache
BATCH_NONZEROS = 3_200_000  # the most in lists without zeros, which cost about 60 bytes each
_VERY_SPARSE = 1 / 16  # with a larger share of nonzeros, bins beat such lists on ever smaller nodes
_LEAST_SPARSE_DEPTH = 8  # such lists are made anew for each tree, while bins serve all the rounds of boosting
_MOST_SPARSE_CLASSES = 100  # each such list costs a pass over the classes, however short it is
_BATCHES_IN_ONE_SORT = 5  # lists that are sorted already are worth keeping well past the cache's size
SUBTREES_PER_THREAD = 1.5  # at least; more would even out the work, but each level above them costs a round of tasks


class Grower:
    """Grows any number of trees from one table, whose columns it codes once."""

    # For tasks that are few and long, such as whole trees. Threads repay those on a smaller table than a level's.
    coarse_runner = INLINE

    def __init__(self, table: Table, runner: Runner = INLINE) -> None:
        self.table = table
        self.runner = runner if table.matrix.size >= 4 * CELLS_WORTH_A_TASK else INLINE
        self.coarse_runner = runner if 3 * table.matrix.size >= CELLS_WORTH_A_TASK else INLINE
        self.store = Store(table.matrix, table.schema.n_levels, self.runner)

    @property
    def schema(self) -> Schema:
        return self.table.schema

    def over(self, table: Table) -> "Grower":
        """A grower with the same means, for a table made from this one's."""
        return Grower(table, self.runner)

    def alone(self) -> "Grower":
        """One that shares this one's codes, and starts no threads."""
        alone = copy(self)
        alone.runner = alone.coarse_runner = INLINE
        return alone

    def grow(self, recipe: Recipe, cases: Cases) -> Tree:
        quantum = weight_quantum(cases.weight.sum())
        settings = Settings(recipe.limits, recipe.rules.n_classes, quantum)
        root, frontier = first_frontier(cases, settings)
        growth = Growth(n_nodes=1)
        if frontier.n_nodes:
            frontier = frontier._replace(cases=Cases(*map(np.ascontiguousarray, cases)))  # the copy can go
            self.grow_below(frontier, recipe, settings, growth)
        tree = growth.tree(root, settings.n_classes)
        return _send_missing_to_heavier(tree) if recipe.missing is Missing.MAJORITY else tree

    def grow_below(self, root: Frontier, recipe: Recipe, settings: Settings, growth: Growth) -> None:
        """Share the work out among the runner's threads."""
        threads, n_cases, n_levels = self.runner.threads, len(root.cases.row), self.store.n_levels
        if threads == 1 or n_cases <= sparse_size(self.store, recipe):
            _finish(self.store, [root], recipe, settings, growth, self.coarse_runner)
            return
        small = _small_in(self.store, recipe)
        is_large = n_cases > small  # otherwise the columns are the only tasks, down to the leaves
        searches = self.store.searches(recipe.grouping, recipe.sorter, recipe.can_bound and is_large, threads)
        searcher = LocalSearcher(self.store.cells, searches, recipe.rules, self.runner)
        share = 0 if recipe.sorter or not is_large else max(small, largest_subtree(n_cases, threads))
        left_over = grow_levels(searcher, root, n_levels, recipe, settings, share, growth)
        batches = subtree_batches(left_over, max(share // 4, min(share, BATCH_CELLS // len(n_levels))))
        tasks = [(self.store, batch, recipe, settings) for batch in batches]
        for piece in self.runner.map(grow_subtrees, tasks):
            growth.add_subtrees(piece)


def grow_levels(
    searcher: Searcher,
    frontier: Frontier,
    n_levels: np.ndarray,
    recipe: Recipe,
    settings: Settings,
    small: int,
    growth: Growth,
) -> list[Frontier]:
    """Grow level by level. Returns the open nodes of at most `small` cases, which it leaves alone."""
    left_over: list[Frontier] = []
    moves: Moves | None = None
    fallback = SHARE if recipe.missing is Missing.SHARE else STAY
    while frontier.n_nodes:
        proposals = searcher.propose(frontier, moves)
        moves = branches = None  # room for the next level's
        chosen = recipe.choose(proposals, frontier, recipe.rules)
        splits = make_splits(proposals, chosen[:, None], n_levels, fallback)
        branches = searcher.route(frontier, splits)
        if recipe.missing is Missing.MAJORITY and (recipe.n_surrogates or branches.min() < 0):
            splits, branches = _route_missing(searcher, frontier, splits, branches, n_levels, recipe.n_surrogates)
        nodes = frontier.node
        children, frontier, rest, moves = searcher.divide(
            frontier, splits.n_children, branches, settings, growth.n_nodes, small
        )
        growth.add_level(nodes, splits, children)
        if rest:
            # A view would keep its whole level alive, and a deep tree has many levels.
            left_over.append(join_frontiers([rest]) if len(rest.cases.row) < frontier.start[-1] else rest)
    return left_over


def _route_missing(
    searcher: Searcher, frontier: Frontier, splits: Splits, branches: np.ndarray, n_levels: np.ndarray, most: int
) -> tuple[Splits, np.ndarray]:
    sides = searcher.sides(frontier, branches)
    if most:
        splits = add_surrogates(splits, searcher.imitate(sides), sides, n_levels, most)
    if not sides.stats[splits.n_children > 0, -1].any():
        return splits, branches
    splits = splits._replace(fallback=heavier_branch(sides.stats[:, 0], sides.stats[:, 1]))
    return splits, searcher.route(frontier, splits)


def _send_missing_to_heavier(tree: Tree) -> Tree:
    """As in rpart, prediction goes by the children's final weights, which count the rows that surrogates sent."""
    tree.fallback[tree.n_children > 0] = heavier_branch(tree.weight[1::2], tree.weight[2::2])  # all splits are binary
    return tree


def small_size(recipe: Recipe, n_columns: int) -> int:
    """The most cases of a node that is finished in a batch with others, without bounds."""
    if recipe.sorter:
        return 0  # its one search runs from the root to the leaves, as a fresh one would sort again
    by_tally = SMALL_NODE_PER_SUM * (2 + (recipe.rules.n_classes or 3))
    return by_tally if recipe.can_bound else max(1, _BATCHES_IN_ONE_SORT * BATCH_CELLS // n_columns)


def sparse_size(store: Store, recipe: Recipe) -> int:
    """The most cases of a node that is finished on lists without the zeros; 0 if none is."""
    repays = recipe.limits.max_depth >= _LEAST_SPARSE_DEPTH and recipe.rules.n_classes <= _MOST_SPARSE_CLASSES
    if not (repays and is_plain(recipe, store.n_levels) and store.nonzeros_per_row):
        return 0
    fullness = max(1.0, store.nonzeros_per_row / len(store.n_levels) / _VERY_SPARSE)
    return int(BATCH_NONZEROS / fullness**2 / max(store.nonzeros_per_row, recipe.rules.n_classes / 4))


def _small_in(store: Store, recipe: Recipe) -> int:
    """Where large nodes end and small ones begin, in this table."""
    return sparse_size(store, recipe) or small_size(recipe, len(store.n_levels))


def largest_subtree(n_cases: int, threads: int) -> int:
    """The most cases of a node whose whole subtree is one task."""
    return max(1, int(n_cases / (threads * SUBTREES_PER_THREAD)))


def subtree_batches(frontiers: list[Frontier], n_cases: int) -> list[Frontier]:
    """The nodes in batches of about n_cases, largest first so that the last tasks to start are short."""
    if not frontiers:
        return []
    return sorted(_batches(frontiers, n_cases), key=lambda batch: -len(batch.cases.row))


def _batches(frontiers: list[Frontier], n_cases: int) -> Iterator[Frontier]:
    parts: list[Frontier] = []
    room = n_cases = max(n_cases, 1)
    for frontier in frontiers:
        first = 0
        while first < frontier.n_nodes:
            stop = min(int(frontier.start.searchsorted(frontier.start[first] + room)), frontier.n_nodes)
            parts.append(frontier if stop - first == frontier.n_nodes else frontier.between(first, stop))
            room, first = room - len(parts[-1].cases.row), stop
            if room <= 0:
                yield parts[0] if len(parts) == 1 else join_frontiers(parts)
                parts, room = [], n_cases
    if parts:
        yield parts[0] if len(parts) == 1 else join_frontiers(parts)


def grow_subtrees(store: Store, roots: Frontier, recipe: Recipe, settings: Settings) -> Piece:
    """One task: these nodes' whole subtrees."""
    growth = Growth()
    roots = roots._replace(node=~roots.node)
    is_large = roots.sizes > _small_in(store, recipe)
    mixed = is_large.any() and not is_large.all()
    groups = [roots.take(is_large.nonzero()[0]), roots.take((~is_large).nonzero()[0])] if mixed else [roots]
    _finish(store, groups, recipe, settings, growth, INLINE)
    return growth.joined()


def _finish(
    store: Store, groups: list[Frontier], recipe: Recipe, settings: Settings, growth: Growth, runner: Runner
) -> None:
    """Grow to the leaves; only depth-first tasks go to the runner. Each group's nodes are all large or all small."""
    cells, n_levels, sparse, small = store.cells, store.n_levels, sparse_size(store, recipe), _small_in(store, recipe)

    def grow(frontier: Frontier, sorter: Sorter | None, bounded: bool, stop_at: int) -> list[Frontier]:
        searches = store.searches(recipe.grouping, sorter, bounded, 1)
        searcher = LocalSearcher(cells, searches, recipe.rules, INLINE)
        return grow_levels(searcher, frontier, n_levels, recipe, settings, stop_at, growth)

    rest, batch_size = [], sparse or BATCH_CELLS // max(len(n_levels), settings.n_classes)
    for group in groups:
        rest += grow(group, recipe.sorter, recipe.can_bound, small) if group.start[1] > small else [group]
    plain = is_plain(recipe, n_levels)
    if rest and not sparse and len(n_values := store.values_tallied):
        # By levels, a further stage repays its Python only in place of many count tables.
        tiny = int(TINY_NODE_PER_VALUE * n_values.mean()) if plain or n_values.sum() >= _MANY_VALUES else 0
        rest = [each for batch in _batches(rest, batch_size) for each in grow(batch, None, False, tiny)]
    if not plain:
        for batch in _batches(rest, batch_size):
            grow(batch, ListSearch, False, 0)
        return
    if runner.threads > 1:
        batch_size = min(batch_size, sum(len(each.cases.row) for each in rest) // (2 * runner.threads))
    per_row = store.nonzeros_per_row if sparse else 0.0
    grow_depth_first(cells, len(n_levels), per_row, list(_batches(rest, batch_size)), recipe, settings, growth, runner)
