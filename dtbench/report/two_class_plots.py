"""For two classes, the curves that show how each learner ranks the rows: ROC, precision-recall, lift, calibration."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import precision_recall_curve, roc_curve

from dtbench.report import plots

Points = tuple[np.ndarray, np.ndarray]

_MOST_POINTS = 400  # on one line
_CALIBRATION_BINS = 10
_LIFT_SHARES = np.linspace(0.02, 1, 50)


class Curves(NamedTuple):
    """One learner's curves, each as (x, y)."""

    roc: Points
    precision_recall: Points
    lift: Points
    calibration: Points  # empty for margins, which promise no share


def curves_of(ranking: pd.DataFrame) -> Curves:
    """From one learner's rows of `Results.rankings`."""
    ranking = ranking[ranking["positive"] + ranking["negative"] > 0]
    is_positive = np.repeat([True, False], len(ranking))
    scores = np.tile(ranking["score"].to_numpy(), 2)
    weights = np.concatenate([ranking["positive"], ranking["negative"]]).astype(float)
    false_rate, true_rate, _ = roc_curve(is_positive, scores, sample_weight=weights, drop_intermediate=False)
    precision, recall, _ = precision_recall_curve(is_positive, scores, sample_weight=weights)
    prevalence = np.average(is_positive, weights=weights)
    share_taken = prevalence * true_rate + (1 - prevalence) * false_rate
    lift = np.interp(_LIFT_SHARES, share_taken, true_rate) / _LIFT_SHARES
    precision[-1] = precision[-2]  # the last point is a convention, at which no row is called positive
    calibration = _calibration(ranking[ranking["is_probability"]])
    return Curves((false_rate, true_rate), (recall, precision), (_LIFT_SHARES, lift), calibration)


def _calibration(ranking: pd.DataFrame) -> Points:
    """The mean probability and the share of positive rows, in each of the equal bins that holds any."""
    bins = np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1].searchsorted(ranking["score"])
    weight = ranking["positive"] + ranking["negative"]
    parts = pd.DataFrame({"weight": weight, "promised": weight * ranking["score"], "found": ranking["positive"]})
    sums = parts.groupby(bins).sum()
    return (sums["promised"] / sums["weight"]).to_numpy(), (sums["found"] / sums["weight"]).to_numpy()


def ranking_plot(rankings: pd.DataFrame, dataset: str, looks: plots.Looks) -> Markup | None:
    """The four panels for one data set. There are none unless both classes were tested."""
    positive = rankings["positive"].sum()
    negative = rankings["negative"].sum()
    if not positive or not negative:
        return None
    with plots.drawing(10, 7.2) as canvas:
        panels = plots.panels(canvas, 4, rankings["learner"].nunique())
        roc, precision_recall, lift, calibration = panels
        for learner, own in rankings.groupby("learner", sort=False):
            curves = curves_of(own)
            look: dict[str, Any] = looks[learner] | {"linewidth": 1.4, "markersize": 4}
            roc.plot(*_thinned(curves.roc), markevery=0.15, **look)
            precision_recall.plot(*_thinned(curves.precision_recall), drawstyle="steps-post", markevery=0.15, **look)
            lift.plot(*curves.lift, markevery=0.15, **look)
            calibration.plot(*curves.calibration, **look)
        plots.legend(canvas, roc)
        prevalence = positive / (positive + negative)
        by_chance = [(0, 1), (prevalence, prevalence), (1, 1), (0, 1)]
        for axes, heights in zip(panels, by_chance, strict=True):
            axes.plot((0, 1), heights, "--", color=plots.FAINT, linewidth=1, zorder=1)
            axes.set_xlim(-0.02, 1.02)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        for axes in (roc, precision_recall, calibration):
            axes.set_ylim(-0.02, 1.02)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
        precision_recall.set(title="Precision against recall", xlabel="Recall", ylabel="Precision")
        lift.set(title="Lift", xlabel="Rows taken, from the highest score down", ylabel="Lift")
        calibration.set(title="Calibration", xlabel="Predicted probability", ylabel="Rows that are positive")
        return plots.to_svg(canvas, f"ROC, precision-recall, lift and calibration of each learner on {dataset}")


def _thinned(points: Points) -> Points:
    """Fewer points, evenly spaced along the line, so that a large table does not make a large page."""
    x, y = points
    if len(x) <= _MOST_POINTS:
        return points
    length = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    kept = np.unique(length.searchsorted(np.linspace(0, length[-1], _MOST_POINTS)))
    return x[kept], y[kept]
