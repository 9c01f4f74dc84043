"""The plots of a review. Each is None where there is nothing to draw."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dtbench.report import plots
from dtbench.report.measures import METRICS, duration
from dtbench.review.cases import Case
from dtbench.review.findings import Review
from dtbench.review.verdicts import ERROR_UNITS, Verdict

_MOST_BLAMED_PANELS = 8
_MOST_TICKS = 8


def against_rows(review: Review) -> Markup | None:
    """A panel for each learner, with a curve for each commit and suite."""
    points: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    for finding in review.findings:
        case = finding.case
        if case.unit == "seconds" and "rows" in case.params and not all(map(math.isnan, finding.typical)):
            points[_series(case)][case.benchmark["name"]].append((float(case.params["rows"]), *finding.typical))
    if not points:
        return None
    looks = plots.looks_of([f"base {review.base[:8]}", f"head {review.head[:8]}"])
    with _panels(len(points), looks) as (canvas, panels):
        for axes, (learner, suites) in zip(panels, points.items(), strict=True):
            for curve in suites.values():
                rows, *times = zip(*curve, strict=True)
                for seconds, look in zip(times, looks.values(), strict=True):
                    axes.plot(rows, seconds, **look, markerfacecolor="none")
            plots.time_against_rows(axes, learner)
        return plots.to_svg(canvas, "Time to fit against rows at both commits, on logarithmic axes")


def time_history(review: Review) -> Markup | None:
    """Whatever was blamed, and each benchmark's largest job among those that most learners ran."""
    groups = _groups(review, ["seconds"])
    blamed = {finding.case for finding in review.findings if finding.verdict is Verdict.WORSE}
    titles = [title for title, cases in groups.items() if blamed.intersection(cases)][:_MOST_BLAMED_PANELS]
    fullest = {groups[title][0].benchmark["name"]: title for title in sorted(groups, key=lambda t: len(groups[t]))}
    titles += [title for title in groups if title in fullest.values()]
    return _history(review, {title: groups[title] for title in titles}, "Time at each commit with stored results")


def accuracy_history(review: Review) -> Markup | None:
    """A plot of the errors at each commit with stored results; None if there are none."""
    return _history(review, _groups(review, ERROR_UNITS), "Accuracy at each commit with stored results")


def _series(case: Case) -> str:
    return case.params.get("learner", "")


def _groups(review: Review, units: Sequence[str]) -> dict[str, list[Case]]:
    """The cases that have a history, gathered under a title where they differ in the learner alone."""
    groups = defaultdict(list)
    for finding in (*review.findings, review.yardstick):
        if finding and finding.case.unit in units and any(finding.case in at for at in review.history.values()):
            rest = (f"{name} {value}" for name, value in finding.case.params.items() if name != "learner")
            _, _, name_in_suite = finding.case.benchmark["name"].partition(".")
            groups[", ".join([name_in_suite, *rest])].append(finding.case)
    return groups


def _history(review: Review, groups: dict[str, list[Case]], description: str) -> Markup | None:
    if not groups:
        return None
    looks = plots.looks_of(filter(None, (_series(case) for cases in groups.values() for case in cases)))
    commits = list(review.history)
    ticks = range(len(commits) - 1, -1, -math.ceil(len(commits) / _MOST_TICKS))
    with _panels(len(groups), looks) as (canvas, panels):
        for axes, (title, cases) in zip(panels, groups.items(), strict=True):
            unit = cases[0].unit
            for case in cases:
                known = {at: values[case] for at, values in enumerate(review.history.values()) if case in values}
                heights = [1 - value / 100 if unit == "percent" else value for value in known.values()]
                look = looks.get(_series(case), {"color": plots.INK, "marker": "o"})
                axes.plot(list(known), heights, **look, markersize=4, linewidth=1)
            axes.set(title=title, xlim=(-0.5, len(commits) - 0.5))
            axes.set_xticks(ticks, [commits[at][:7] for at in ticks], rotation=25, fontsize=8)
            if unit == "seconds":
                plots.log_axis(axes, "y", "Time", duration)
            else:
                plots.metric_axis(axes, "y", METRICS["accuracy" if unit == "percent" else "rmse"])
        return plots.to_svg(canvas, description)


@contextmanager
def _panels(n_panels: int, looks: plots.Looks) -> Iterator[tuple[Figure, list[Axes]]]:
    with plots.drawing(10, 0.2 + 0.22 * math.ceil(len(looks) / 4) + 2.7 * math.ceil(n_panels / 2)) as canvas:
        panels = plots.panels(canvas, n_panels, len(looks))
        if looks:  # no one panel need hold every series, so the legend takes its lines from a hidden one
            key = canvas.add_axes((0, 0, 1, 1), visible=False)
            for look in looks.values():
                key.plot([], [], **look)
            plots.legend(canvas, key)
        yield canvas, panels
