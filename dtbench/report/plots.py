"""Draws with Matplotlib, as SVG whose text stays text, so that the browser's fonts serve every script."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from dtbench.report.measures import Metric, duration, figure
from dtbench.runtime.files import printable

Looks = dict[str, dict[str, Any]]

INK, FAINT = "#1f2328", "#8c959f"

# Okabe and Ito's colours, which the colour-blind can tell apart; the markers differ too.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444", "#8c6d31")
_MARKERS = "os^DvPX<>"
_LONGEST_LABEL = 24
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "dtbench",
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0.08,
    "axes.ymargin": 0.1,
    "grid.color": "#e6e9ed",
    "xtick.bottom": False,
    "ytick.left": False,
    "lines.markersize": 5,
    "legend.frameon": False,
}


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure of so many inches, in the house style. Call `to_svg` before the block ends."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser draws them
        yield Figure((width, height))


def to_svg(canvas: Figure, description: str) -> Markup:
    """An element to place in a page. The description is for screen readers."""
    text = io.StringIO()
    canvas.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = re.sub(r'(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", text.getvalue().partition("<svg")[2])
    return Markup(f'<svg class="plot" role="img" aria-label="{escape(printable(description))}"{svg}')


def looks_of(names: Iterable[str]) -> Looks:
    """A colour, a marker and a label for each name."""
    looks = zip(dict.fromkeys(names), cycle(_COLOURS), cycle(_MARKERS))
    return {name: {"color": colour, "marker": marker, "label": label(name)} for name, colour, marker in looks}


def label(name: Any) -> str:
    text = printable(name)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:7]}…{text[8 - _LONGEST_LABEL :]}"


def panels(canvas: Figure, n_panels: int, n_names: int, left: float = 0.85) -> list[Axes]:
    """Axes two abreast, under room for a legend. Margins are fixed, in inches: fitting them would double the work."""
    width, height = canvas.get_size_inches()
    n_rows, top = math.ceil(n_panels / 2), 0.45 + 0.22 * math.ceil(n_names / 4)
    step, tall = width / min(n_panels, 2), (height - top + 0.3) / n_rows
    boxes = [(step * (i % 2) + left, tall * (n_rows - 1 - i // 2) + 0.5) for i in range(n_panels)]
    size = ((step - left - 0.25) / width, (tall - 0.9) / height)
    return [canvas.add_axes((x / width, y / height, *size)) for x, y in boxes]


def legend(canvas: Figure, axes: Axes) -> None:
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    columns = len(lines) if sum(len(str(line.get_label())) + 6 for line in lines) < 110 else 4
    canvas.legend(lines, [f" {line.get_label()}" for line in lines], loc="upper center", ncols=max(columns, 1))


def log_axis(axes: Axes, which: str, title: str, words: Callable[[float], str] = figure) -> None:
    """Make "x" or "y" logarithmic, with round ticks in plain words. Call it after plotting."""
    axis, known = getattr(axes, f"{which}axis"), getattr(axes.dataLim, f"interval{which}")
    high = known[1] if 0 < known[1] < math.inf else 1.0
    low = known[0] if 0 < known[0] <= high else high / 100
    margin = max((high / low) ** 0.08, 1.15)
    low, high = low / margin, high * margin
    axes.set(**{f"{which}lim": (low, high)})
    axes.set(**{f"{which}scale": "log", f"{which}label": title})
    axis.set_major_locator(FixedLocator(_round_ticks(low, high)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: words(value)))


def metric_axis(axes: Axes, which: str, metric: Metric) -> None:
    axis = getattr(axes, f"{which}axis")
    axis.set_label_text(metric.heading + (" (lower is better)" if metric.sign < 0 else ""))
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{100 * x:.4g}%" if metric.is_share else figure(x, 4)))
    if metric.is_share:  # a margin must not suggest scores past 100%
        low, high = axis.get_view_interval()
        axis.set_view_interval(low, min(high, 1 + 0.04 * (1 - low)), ignore=True)


def time_against_rows(axes: Axes, title: str = "Time against rows") -> None:
    """Finish a log-log plot of seconds against rows."""
    axes.set_title(title)
    log_axis(axes, "x", "Training rows")
    log_axis(axes, "y", "Time to fit", duration)


def _round_ticks(low: float, high: float) -> Sequence[float]:
    decades = 10.0 ** np.arange(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    if high / low < 5:
        return [tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]
    for steps in ((1,),) if high / low > 500 else ((1, 2, 5), (1, 3)):
        if len(ticks := [tick for tick in np.outer(decades, steps).ravel() if low <= tick <= high]) <= 6:
            break
    return ticks[:: math.ceil(len(ticks) / 6)]
