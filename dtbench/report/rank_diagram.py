"""Demšar's (2006) diagram of average ranks, in which a bar joins learners that a test cannot tell apart."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from dtbench.report import plots


def level_groups(are_apart: np.ndarray) -> list[tuple[int, int]]:
    """The longest runs of learners, as (first, last), of which no two are apart. The matrix is in order of rank."""
    groups: list[tuple[int, int]] = []
    for first in range(len(are_apart)):
        last = first
        while last + 1 < len(are_apart) and not are_apart[first : last + 1, last + 1].any():
            last += 1
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups


def rank_diagram(table: pd.DataFrame, are_apart: np.ndarray, looks: plots.Looks, critical: float = 0.0) -> Markup:
    """From a rank table, and which of its learners differ. A `critical` difference is drawn above the axis."""
    ranks = table["rank"].tolist()
    n_learners = len(ranks)
    groups = level_groups(are_apart)
    n_left = (n_learners + 1) // 2
    depth = 1 + 0.5 * len(groups) + n_left
    with plots.drawing(10, 1.1 + 0.24 * depth) as canvas:
        axes = canvas.add_axes((0.22, 0.02, 0.56, 0.96))
        axes.set(xlim=(1, max(n_learners, 1 + critical)), ylim=(depth, -3.4 if critical else -1.5))
        axes.set_axis_off()
        inked: dict[str, Any] = {"clip_on": False, "color": plots.INK}
        axes.plot(range(1, n_learners + 1), [0] * n_learners, marker=2, linewidth=1, **inked)
        for rank in range(1, n_learners + 1):
            axes.text(rank, -0.55, str(rank), ha="center")
        if critical:
            axes.plot([1, 1 + critical], [-2, -2], marker="|", linewidth=1, **inked)
            axes.text(1, -2.5, f"Critical difference in average rank: {critical:.2f}", weight="bold")
        for place, (name, average) in enumerate(zip(table["learner"], ranks, strict=True)):
            is_left = place < n_left
            height = depth - n_left + (place if is_left else n_learners - 1 - place)
            end = 1 if is_left else n_learners
            axes.plot([average, average, end], [0, height, height], color=looks[name]["color"], clip_on=False)
            words = f"{looks[name]['label']} ({average:.2f})"
            placing: dict[str, Any] = {"textcoords": "offset points", "ha": "right" if is_left else "left"}
            axes.annotate(words, (end, height), (-6 if is_left else 6, -3), annotation_clip=False, **placing)
        for level, (first, last) in enumerate(groups):
            axes.plot([ranks[first], ranks[last]], [0.5 + 0.5 * level] * 2, linewidth=4, **inked)
        return plots.to_svg(canvas, "Critical-difference diagram of the average ranks")
