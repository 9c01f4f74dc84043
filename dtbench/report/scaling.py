"""The report of a scaling experiment."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from dtbench.report import plots
from dtbench.report.measures import figure, memory, metric_named
from dtbench.report.page import render


def scaling_page(curve: Any, title: str, reported: pd.Series | None = None, picture: Any = None) -> str:
    """`reported` are someone else's seconds by rows, to draw beside the curves."""
    plot = _curves_plot(curve, reported) if len(curve) else ""
    return render("experiment.html", title=title, result=curve, plot=plot, picture=picture, picture_title="The tree")


def _curves_plot(curve: Any, reported: pd.Series | None) -> Markup:
    lines = dict(iter(curve.groupby("learner" if curve["dataset"].nunique() == 1 else "dataset", sort=False)))
    looks = plots.looks_of(lines)
    key = next(iter(curve.run["datasets"].values()))["metric"]
    on_logs: list[tuple[str, str, Any]] = [("peak_bytes", "Peak memory", memory), ("leaves", "Leaves", figure)]
    on_logs = [panel for panel in on_logs if curve[panel[0]].gt(0).any()]
    with plots.drawing(10, 6.6 if on_logs else 3.6) as canvas:
        seconds, scores, *others = plots.panels(canvas, 2 + len(on_logs), len(lines))
        for name, line in lines.items():
            rows = line["rows"]
            look = looks[name]
            seconds.plot(rows, line["fit_seconds"], **look)
            seconds.vlines(rows, line["fit_seconds_min"], line["fit_seconds_max"], color=look["color"])
            held_out = line["scored_on"] == "held-out"
            scores.plot(rows[held_out], line[key][held_out], **look)
            scores.plot(rows[~held_out], line[key][~held_out], linestyle=":", markerfacecolor="white", **look)
            for axes, (column, *_) in zip(others, on_logs, strict=True):
                axes.plot(rows, line[column].where(line[column] > 0), **look)
        if reported is not None:
            seconds.plot(reported.index, reported, "x--", color=plots.FAINT, label="course report")
        plots.time_against_rows(seconds, "Time against rows: median and range")
        plots.legend(canvas, seconds)
        scores.set_title(
            metric_named(key).heading + " (hollow: on training rows)" * curve["scored_on"].eq("training").any().item()
        )
        plots.metric_axis(scores, "y", metric_named(key))
        for axes, (_, heading, words) in zip(others, on_logs, strict=True):
            axes.set_title(heading)
            plots.log_axis(axes, "y", heading, words)
        for axes in (scores, *others):
            plots.log_axis(axes, "x", "Training rows")
        return plots.to_svg(canvas, "Time, score, memory and leaves against the number of training rows")
