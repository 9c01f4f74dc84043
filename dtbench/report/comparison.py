"""The report of a comparison: its plots, and what the template needs."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from dtbench.report import plots
from dtbench.report.conclusions import dataset_conclusion, significant_gap
from dtbench.report.grid import Grid
from dtbench.report.measures import LEVEL, METRICS, duration, figure
from dtbench.report.page import render
from dtbench.report.picture import picture_of
from dtbench.report.rank_diagram import rank_diagram
from dtbench.report.standing import Standing, overview_grid, timed_alike, typical_costs
from dtbench.report.two_class_plots import ranking_plot

_MOST_CLASSES_DRAWN = 30
_MOST_LISTED = 15


class Confusion(NamedTuple):
    learner: str
    classes: list[str]
    rows: list[list[tuple[str, float]]]  # each cell's count, and its share of the row; empty with too many classes
    scores: list[list[str]]  # each class's precision, recall and F1
    commonest: Grid | None


def comparison_page(results: Any) -> str:
    """The whole report of a comparison, as HTML."""
    looks = plots.looks_of(results.run["learners"])
    overviews = [
        {"grid": overview_grid(standings, ranks), "plots": _rank_plots(ranks, standings, looks) if len(ranks) else []}
        for standings, ranks in results.by_metric()
        if len(standings) > 1
    ]
    sections = [_section(results, standing, looks) for standing in results.standings]
    subject = sections[0]["standing"].dataset if len(sections) == 1 else f"{len(sections)} data sets"
    title = f"Learners compared on {subject}"
    return render("comparison.html", title=title, result=results, overviews=overviews, sections=sections)


def _section(results: Any, standing: Standing, looks: plots.Looks) -> dict[str, Any]:
    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["dataset"] == standing.dataset]

    curves = None if results.curves is None else own(results.curves)
    best = results.best_tree(standing.dataset)
    per_class = own(results.per_class)
    return {
        "standing": standing,
        "conclusion": dataset_conclusion(standing),
        "plot": _dataset_plot(standing, own(results.folds), curves, looks) if standing.ranked else "",
        "ranking_plot": ranking_plot(own(results.rankings), standing.dataset, looks),
        "confusions": [
            _confusion(learner, results.confusion[standing.dataset, learner], scores)
            for learner, scores in per_class.groupby("learner", sort=False)
        ],
        "importances": _importances(own(results.importances)),
        "picture": best and picture_of(*best),
    }


def _dataset_plot(standing: Standing, folds: pd.DataFrame, curves: pd.DataFrame | None, looks: plots.Looks) -> Markup:
    rows = standing.ranked
    metric = standing.metric
    timed = rows if timed_alike(rows) else []
    sized = [row for row in rows if row["leaves"] > 0]
    has_curves = curves is not None and curves["rows"].nunique() > 1 and timed_alike(curves.to_dict("records"))
    n_panels = 1 + bool(timed) + bool(sized) + has_curves
    with plots.drawing(10, 0.5 + (1 + (n_panels > 2)) * max(2.9, 0.9 + 0.2 * len(rows))) as canvas:
        longest = max(len(looks[row["learner"]]["label"]) for row in rows)
        panels = iter(plots.panels(canvas, n_panels, len(rows), left=max(0.9, 0.2 + 0.075 * longest)))
        for shown, cost in ((timed, "fit_seconds"), (sized, "leaves")):
            if shown:
                axes = next(panels)
                points = {row["learner"]: (row[cost], row[standing.key]) for row in shown}
                _against_cost(axes, points, cost, metric.heading, looks)
                plots.metric_axis(axes, "y", metric)
        spread = next(panels)
        _fold_spread(spread, standing, folds, looks)
        plots.legend(canvas, spread)
        if curves is not None and has_curves:
            axes = next(panels)
            for learner, own in curves.groupby("learner", sort=False):
                axes.plot(own["rows"].to_numpy(), own["fit_seconds"].to_numpy(), markersize=4, **looks[learner])
            plots.time_against_rows(axes, "Time against rows (one fit each)")
        return plots.to_svg(canvas, f"{metric.heading} of each learner on {standing.dataset}, against time and size")


def _against_cost(
    axes: Axes, points: dict[str, tuple[float, float]], cost: str, score: str, looks: plots.Looks
) -> None:
    for learner, point in points.items():
        axes.plot(*point, linestyle="", markersize=8, alpha=0.85, clip_on=False, **looks[learner])
    if cost == "leaves":
        axes.set_title(f"{score} against size")
        plots.log_axis(axes, "x", "Leaves")
    else:
        axes.set_title(f"{score} against time")
        plots.log_axis(axes, "x", "Time to fit", duration)


def _fold_spread(axes: Axes, standing: Standing, folds: pd.DataFrame, looks: plots.Looks) -> None:
    names = [row["learner"] for row in standing.ranked]
    for place, name in enumerate(names):
        scores = folds[standing.key].to_numpy(float)[folds["learner"].to_numpy() == name]
        heights = place + np.linspace(-0.2, 0.2, len(scores)) * (len(scores) > 1)  # so that equal scores all show
        axes.plot(scores, heights, linestyle="", markersize=4, alpha=0.6, **looks[name])
    means = [row[standing.key] for row in standing.ranked]
    axes.plot(means, range(len(names)), "|", color=plots.INK, markersize=16, markeredgewidth=1.5)
    axes.set_yticks(range(len(names)), [looks[name]["label"] for name in names])
    overall = "all of them pooled" if standing.key in standing.about["pooled"] else "the mean"
    axes.set(ylim=(len(names) - 0.5, -0.5), title=f"Each fold, and {overall}")
    plots.metric_axis(axes, "x", standing.metric)


def _rank_plots(ranks: pd.DataFrame, standings: Sequence[Standing], looks: plots.Looks) -> list[Markup]:
    rank_of = dict(zip(ranks["learner"], ranks["rank"], strict=True))
    diagram = _critical_difference_plot(ranks, looks)
    typical = typical_costs(standings, list(rank_of))
    costs = ["fit_seconds"] if timed_alike(row for standing in standings for row in standing.rows) else []
    costs += ["leaves"] if typical["leaves"].notna().any() else []
    if not costs:
        return [diagram]
    with plots.drawing(10, 3.4) as canvas:
        for axes, cost in zip(plots.panels(canvas, len(costs), len(ranks)), costs, strict=True):
            points = {name: (value, rank_of[name]) for name, value in typical[cost].dropna().items()}
            _against_cost(axes, points, cost, "Rank", looks)
            axes.set(ylabel="Average rank", xlabel=f"{axes.get_xlabel()} (geometric mean over the data sets)")
            axes.invert_yaxis()
        plots.legend(canvas, canvas.axes[0])
        return [diagram, plots.to_svg(canvas, "Average rank against time and size")]


def _critical_difference_plot(ranks: pd.DataFrame, looks: plots.Looks) -> Markup:
    gaps = np.subtract.outer(ranks["rank"].to_numpy(), ranks["rank"].to_numpy())
    are_apart = (abs(gaps) > significant_gap(ranks)) & (ranks["p"].iloc[0] < LEVEL)
    return rank_diagram(ranks, are_apart, looks, ranks["critical_difference"].iloc[0])


def _confusion(learner: str, table: pd.DataFrame, per_class: pd.DataFrame) -> Confusion:
    counts = table.to_numpy()
    classes = [str(name) for name in table.index]
    if len(classes) > _MOST_CLASSES_DRAWN:
        errors = counts - np.diag(counts.diagonal())
        cells = (divmod(cell, len(classes)) for cell in (-errors).argsort(axis=None, kind="stable"))
        rows = [[classes[i], classes[j], _amount(errors[i, j])] for i, j in islice(cells, _MOST_LISTED) if errors[i, j]]
        grid = Grid(["True", "Predicted", "Rows"], rows, f"{learner}: the commonest errors", n_labels=2)
        return Confusion(learner, classes, [], [], grid)
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)).round(2)
    shaded = [
        list(zip(*row, strict=True))
        for row in zip(np.vectorize(_amount)(counts).tolist(), shares.tolist(), strict=True)
    ]
    scores = [
        [METRICS["f1"].words(score) for score in row] for row in per_class[["precision", "recall", "f1"]].to_numpy()
    ]
    return Confusion(learner, classes, shaded, scores, None)


def _amount(count: float) -> str:
    """A number of rows, or their weight. Nothing is left blank."""
    return figure(count, 4) if count else ""


def _importances(importances: pd.DataFrame) -> dict[str, Any] | None:
    if not importances["importance"].any():
        return None
    table = importances.pivot(index="column", columns="learner", values="importance")[importances["learner"].unique()]
    top = table.loc[table.mean(axis=1).nlargest(_MOST_LISTED).index]
    rows = list(zip(top.index, top.to_numpy().tolist(), strict=True))
    return {"learners": list(top), "rows": rows, "largest": top.max(axis=None), "n_columns": len(table)}
