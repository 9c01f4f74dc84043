"""The plan: which search takes a node, by its number of cases, and which work becomes tasks.

Every plan grows the same tree, so all that is decided here is speed and memory. `Tuning` holds every threshold.

For example, CART on 200,000 rows of 20 continuous columns and 10 columns of 20 values, with two classes and threads:

    over 66,666 cases   BOUNDS        blocks of columns are tasks
    over 2,400 cases    BOUNDS        from here on, batches of subtrees are tasks, each on one thread
    over 100 cases      TABLES
    the rest            DEPTH_FIRST
"""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from dtbench.engine.recipe import Recipe
from dtbench.engine.specs import Needs


@dataclass(frozen=True)
class Tuning:
    """The thresholds between the ways to grow a tree. They were measured on two-core x86 machines."""

    # Coding columns. In a shorter table, coding a numeric column costs more than sorting it once.
    rows_worth_coding: int = 2000
    # A numeric column with no more distinct values than this is few-valued: it gets a bin for each.
    few_values: int = 128
    # On so few cells, a pass over the rows for each thread costs more than the threads save, so blocks are joined.
    cells_tallied_alone: int = 4_000_000

    # Count tables. A child's are its parent's less its siblings' if that spares this many cases for each bin.
    cases_worth_subtracting: int = 3
    # Sorted lists beat count tables on a node with up to this many cases for each value of a column ...
    tiny_node_per_value: int = 5
    # ... but a stage of levels repays its Python only if the few-valued columns have this many values in all.
    values_worth_a_stage: int = 1500

    # Bounds cost a pass over every bin, so they beat sorted lists only above this many cases for each sum in a tally.
    # A tally has two sums and one for each class, so with two classes that is 2,400 cases.
    small_node_per_sum: int = 600
    # Refining starts with room to sort this many cases, which is rarely outgrown.
    first_refining_room: int = 1 << 18

    # Small nodes are finished in batches of this many cells, whose sorted lists stay in the processor's cache.
    batch_cells: int = 800_000
    # A depth-first batch also reserves the nodes that each case may lead to, which take the room of this many cells.
    cells_for_nodes: int = 8
    # Lists that are sorted already are worth keeping until they are only this many times that size. So without
    # bounds, nodes of up to this many batches are "small", and on threads each is a subtree task however few there are.
    batches_in_one_sort: int = 5

    # Lists without zeros. A smaller table is not even examined for them.
    cells_worth_a_sparse_search: int = 20_000
    # With a larger share of nonzeros, full lists are faster.
    most_nonzero_share: float = 0.25
    # With a larger share than this, bins beat such lists down to ever smaller nodes.
    very_sparse_share: float = 1 / 16
    # The most nonzeros in a batch: each costs about 60 bytes.
    batch_nonzeros: int = 3_200_000
    # Such lists are made anew for each tree, while bins serve all the shallow trees of boosting.
    least_sparse_depth: int = 8
    # Each such list costs a pass over the classes, however short it is ...
    most_sparse_classes: int = 100
    # ... and the stats of this many classes take the room of one nonzero.
    classes_per_nonzero: int = 4

    # Threads. A table needs this many cells for its columns to be coded and searched as tasks ...
    cells_worth_column_tasks: int = 1_200_000
    # ... and one level this many: two threads that both run a level's Python only queue for the interpreter.
    level_cells_worth_threads: int = 600_000
    # Refining is short. It is shared out on a level of this many cells, or if the last level sorted this many cases.
    level_cells_worth_refining_threads: int = 6_000_000
    cases_worth_refining_threads: int = 20_000
    # Tasks that are one long compiled call, or a whole tree, repay their threads on a smaller table.
    cells_worth_long_tasks: int = 100_000
    # Subtrees for each thread, if they are not small yet. More would even out the work, but add rounds of tasks above.
    subtrees_per_thread: float = 1.5
    # Smaller subtrees are gathered until a task has this share of the largest one's cases.
    task_share: float = 0.25
    # Depth-first batches for each thread, at least, so that no thread waits long for the last.
    batches_per_thread: int = 2

    # Workers. So small a node is not worth a round trip for each level.
    cases_worth_a_round_trip: int = 2000
    # In so shallow a tree, more round trips cost less than bringing a sharded table's rows together.
    depth_kept_on_shards: int = 12
    # Each further worker costs the client messages at every level, so past the first few it needs this many cells.
    workers_always_used: int = 4
    cells_per_worker: int = 4_000_000

    # Memory. Rows with gaps may go down every branch, so a level can hold far more cases than the root. Past this many
    # times the root's cases, and this many cells, its nodes are taken up a batch at a time.
    level_growth: float = 2.0
    level_cells: int = 8_000_000
    # A batch keeps every class's weight for every node that it makes, so a node joins one only when its cases times
    # the classes are no more than this.
    batch_stats: int = 4_000_000


DEFAULT_TUNING = Tuning()


class Search(Enum):
    """How a stage searches the numeric columns. Categorical ones always get count tables."""

    BOUNDS = "count tables for few-valued columns, and bound and refine for the others"
    TABLES = "count tables for few-valued columns, and sorted lists for any others"
    LISTS = "sorted lists, a level at a time"
    DEPTH_FIRST = "sorted lists, depth first in one compiled call"
    NONZEROS = "sorted lists without the zeros, depth first in one compiled call"
    SAMPLED = "the node's own draw of the columns, sorted at the node"
    OWN = "the recipe's own numeric_search"

    __hash__ = object.__hash__  # Enum's own is slow, and nodes are counted by their search at every level

    @property
    def is_depth_first(self) -> bool:
        """Whether it finishes whole subtrees, rather than searching a level."""
        return self is Search.DEPTH_FIRST or self is Search.NONZEROS


class Tasks(Enum):
    """What a stage hands to threads or workers."""

    NONE = "no tasks"
    COLUMNS = "blocks of columns are tasks"
    SUBTREES = "from here on, batches of subtrees are tasks"


class Stage(NamedTuple):
    """Takes the nodes of more than `down_to` cases that earlier stages left, and passes the others on."""

    search: Search
    down_to: int = 0
    batch_cases: int = 0  # nodes are grown together in batches of about this many cases; with 0, as they come
    tasks: Tasks = Tasks.NONE
    task_cases: int = 0  # with Tasks.SUBTREES, about the size of one


class Plan(NamedTuple):
    """The stages, from the root down. The last one goes down to 0."""

    stages: tuple[Stage, ...]
    level_cases: int  # the most that are made for one level at a time

    def search_for(self, n_cases: int) -> Search:
        """The search that a node of this many cases gets."""
        return next(stage.search for stage in self.stages if n_cases > stage.down_to)

    def __str__(self) -> str:
        return "\n".join(
            f"over {each.down_to:,} cases: {each.search.value}; {each.tasks.value}" for each in self.stages
        )


class Shape(NamedTuple):
    """All that a plan knows of the data."""

    n_rows: int
    n_cases: int  # at the root
    n_columns: int
    n_classes: int  # 0 in regression
    has_missing: bool
    n_numeric: int
    n_few_valued: int = 0  # numeric columns with a bin for each value; 0 in a table that is not worth coding
    n_values: int = 0  # of those columns, in all
    nonzero_share: float = 1.0  # of the cells, judged from a sample


class Parallelism(NamedTuple):
    """What runs the tasks."""

    threads: int = 1
    on_workers: bool = False
    piece_rows: int = 0  # if the table is sharded: the most rows that one task can be given whole


def make_plan(shape: Shape, recipe: Recipe, parallelism: Parallelism, tuning: Tuning) -> Plan:
    """The fastest known way to grow this recipe on a table of this shape."""
    stages = _serial_stages(shape, recipe, tuning)
    if parallelism.on_workers:
        stages = _on_workers(stages, shape, recipe, parallelism, tuning)
    elif parallelism.threads > 1:
        stages = _on_threads(stages, shape, parallelism.threads, tuning)
    level_cases = max(int(tuning.level_growth * shape.n_cases), tuning.level_cells // shape.n_columns)
    return Plan(tuple([stage for stage in stages if stage.down_to < shape.n_cases]), level_cases)


def can_serve(search: Search, shape: Shape, recipe: Recipe) -> bool:
    """Whether this search grows the recipe's tree on such a table."""
    if recipe.column_sample or search is Search.SAMPLED:
        return recipe.column_sample is not None and search is Search.SAMPLED
    if recipe.numeric_search or search is Search.OWN:
        return recipe.numeric_search is not None and search is Search.OWN
    if search is Search.BOUNDS:
        has_bound = recipe.criterion.defines("may_reach")  # it can tell that no cut inside a bin reaches a given gain
        return recipe.only_winner_matters and has_bound
    if search.is_depth_first:
        is_complete_and_numeric = shape.n_numeric == shape.n_columns and not shape.has_missing
        is_compiled = recipe.chooser.gain_floor is not None and recipe.chooser.needs is Needs.BEST_COLUMN
        return is_complete_and_numeric and is_compiled and not recipe.n_surrogates
    return True


def threads_for_columns(n_cells: int, threads: int, tuning: Tuning) -> int:
    """How many threads a table of this size keeps busy with short tasks."""
    return threads if n_cells >= tuning.cells_worth_column_tasks else 1


def threads_for_long_tasks(n_cells: int, threads: int, tuning: Tuning) -> int:
    """How many threads a table of this size keeps busy with whole subtrees or trees."""
    return threads if n_cells >= tuning.cells_worth_long_tasks else 1


def workers_worth_using(n_cells: int, tuning: Tuning) -> int:
    """The most workers for one tree on a table of this size in memory."""
    return max(tuning.workers_always_used, n_cells // tuning.cells_per_worker)


def _serial_stages(shape: Shape, recipe: Recipe, tuning: Tuning) -> list[Stage]:
    """Large nodes by levels, then small ones in batches that fit the cache."""
    if recipe.numeric_search:
        return [Stage(Search.OWN)]  # from the root to the leaves, as a fresh search would sort again
    if recipe.column_sample:
        batch_cases = _batch_cases(recipe.column_sample.n_columns, shape, tuning)
        return [Stage(Search.SAMPLED, batch_cases), Stage(Search.SAMPLED, 0, batch_cases)]

    top = _stage_for_large_nodes(shape, recipe, tuning)
    if sparse_node := _largest_sparse_node(shape, recipe, tuning):
        return [Stage(top.search, sparse_node), Stage(Search.NONZEROS, 0, sparse_node)]
    stages = [top]
    if (batched_node := max(1, tuning.batch_stats // max(shape.n_classes, 1))) < top.down_to:
        stages.append(Stage(_search_without_bounds(shape), batched_node))  # small, but with too many classes to batch
    return stages + _stages_for_small_nodes(stages[-1].down_to, shape, recipe, tuning)


def _stage_for_large_nodes(shape: Shape, recipe: Recipe, tuning: Tuning) -> Stage:
    """Bounds, as far down as they pay. Where the recipe allows none, plain levels until the nodes fit a few batches."""
    if not can_serve(Search.BOUNDS, shape, recipe):
        small_node = max(1, tuning.batches_in_one_sort * tuning.batch_cells // shape.n_columns)
        return Stage(_search_without_bounds(shape), small_node)
    has_many_valued = shape.n_few_valued < shape.n_numeric
    n_sums = 2 + (shape.n_classes or 3)  # the weight and rows; then the classes, or as much work for a number
    return Stage(
        Search.BOUNDS if has_many_valued else _search_without_bounds(shape), tuning.small_node_per_sum * n_sums
    )


def _stages_for_small_nodes(largest: int, shape: Shape, recipe: Recipe, tuning: Tuning) -> list[Stage]:
    """Count tables while they beat sorted lists, and then the lists: depth first, if the recipe and table allow."""
    batch_cases = _batch_cases(shape.n_columns, shape, tuning)
    lists = Stage(Search.LISTS, 0, batch_cases)
    if can_serve(Search.DEPTH_FIRST, shape, recipe):
        lists = Stage(Search.DEPTH_FIRST, 0, _batch_cases(shape.n_columns + tuning.cells_for_nodes, shape, tuning))
    if _search_without_bounds(shape) is Search.LISTS:
        return [lists]
    if lists.search is Search.LISTS and shape.n_values < tuning.values_worth_a_stage:
        return [Stage(Search.TABLES, 0, batch_cases)]
    tiny_node = min(tuning.tiny_node_per_value * shape.n_values // max(shape.n_few_valued, 1), largest)
    return [Stage(Search.TABLES, tiny_node, batch_cases), lists]


def _search_without_bounds(shape: Shape) -> Search:
    return Search.TABLES if shape.n_few_valued > 0 or shape.n_numeric == 0 else Search.LISTS


def _batch_cases(n_columns: int, shape: Shape, tuning: Tuning) -> int:
    """A case takes room in each column's list, and perhaps in a node of its own with stats for each class."""
    return max(1, tuning.batch_cells // max(n_columns, shape.n_classes))


def _largest_sparse_node(shape: Shape, recipe: Recipe, tuning: Tuning) -> int:
    """The most cases of a node that is finished on lists without the zeros; 0 if none is."""
    is_worth_it = (
        shape.nonzero_share <= tuning.most_nonzero_share
        and recipe.limits.max_depth >= tuning.least_sparse_depth
        and shape.n_classes <= tuning.most_sparse_classes
    )
    if not (is_worth_it and can_serve(Search.NONZEROS, shape, recipe)):
        return 0
    nonzeros_per_row = max(1.0, shape.nonzero_share * shape.n_columns)
    fullness = max(1.0, nonzeros_per_row / shape.n_columns / tuning.very_sparse_share)
    room_per_case = max(nonzeros_per_row, shape.n_classes / tuning.classes_per_nonzero)
    return int(tuning.batch_nonzeros / fullness**2 / room_per_case)


def _on_threads(stages: list[Stage], shape: Shape, threads: int, tuning: Tuning) -> list[Stage]:
    """Columns are the tasks near the root, and subtrees below. On a small table, only depth-first batches are."""
    n_cells = shape.n_rows * shape.n_columns
    top, last = stages[0], stages[-1]
    is_all_sparse = last.search is Search.NONZEROS and shape.n_cases <= top.down_to
    if threads_for_columns(n_cells, threads, tuning) == 1 or is_all_sparse:
        # Levels would only queue for the interpreter, but a compiled finisher does not.
        if not last.search.is_depth_first or threads_for_long_tasks(n_cells, threads, tuning) == 1:
            return stages
        task_cases = max(1, min(last.batch_cases, shape.n_cases // (tuning.batches_per_thread * threads)))
        return [*stages[:-1], last._replace(tasks=Tasks.SUBTREES, task_cases=task_cases)]
    if top.search is Search.OWN:
        return [top._replace(tasks=Tasks.COLUMNS)]
    small_node = min(top.down_to, tuning.batch_stats // max(shape.n_classes, 1))
    if shape.n_cases <= small_node:  # a short, wide table: its columns are the only tasks, down to the leaves
        search = _search_without_bounds(shape) if top.search is Search.BOUNDS else top.search
        return [Stage(search, tasks=Tasks.COLUMNS)]
    subtree = max(small_node, _largest_subtree(shape, threads, tuning))
    task_cases = max(int(subtree * tuning.task_share), min(subtree, tuning.batch_cells // shape.n_columns))
    return _with_tasks(stages, subtree, task_cases, shape)


def _on_workers(
    stages: list[Stage], shape: Shape, recipe: Recipe, parallelism: Parallelism, tuning: Tuning
) -> list[Stage]:
    """As on threads, but every level costs a round trip, and the client searches nothing itself."""
    top = stages[0]
    if parallelism.threads == 1 and not parallelism.piece_rows:
        return _with_tasks(stages, shape.n_cases, shape.n_cases, shape)
    if top.search is Search.OWN:
        return [top._replace(tasks=Tasks.COLUMNS)]
    if not parallelism.piece_rows:
        subtree = _largest_subtree(shape, parallelism.threads, tuning)
    elif recipe.limits.max_depth > tuning.depth_kept_on_shards:
        subtree = parallelism.piece_rows
    else:
        subtree = 0
    if top.search is Search.BOUNDS or stages[-1].search is Search.NONZEROS:
        subtree = max(subtree, min(top.down_to, parallelism.piece_rows or top.down_to))
    else:
        subtree = max(subtree, min(top.down_to, tuning.cases_worth_a_round_trip))
    return _with_tasks(stages, subtree, int((parallelism.piece_rows or subtree) * tuning.task_share), shape)


def _largest_subtree(shape: Shape, threads: int, tuning: Tuning) -> int:
    """The size of subtree that gives each thread its share of them."""
    return max(1, int(shape.n_cases / (threads * tuning.subtrees_per_thread)))


def _with_tasks(stages: list[Stage], subtree: int, task_cases: int, shape: Shape) -> list[Stage]:
    """Search columns in parallel down to nodes of this size, and run the stages that are left in subtree tasks."""
    subtree = max(1, min(subtree, shape.n_cases))
    first, *others = (stage for stage in stages if stage.down_to < subtree)
    at_root = next(stage for stage in stages if stage.down_to < shape.n_cases)
    top = Stage((stages[0] if at_root.search.is_depth_first else at_root).search, subtree, tasks=Tasks.COLUMNS)
    return [top, first._replace(tasks=Tasks.SUBTREES, task_cases=max(1, task_cases)), *others]
