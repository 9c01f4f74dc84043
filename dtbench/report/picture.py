"""As much of a fitted model as a page can show."""

from itertools import islice
from typing import Any, NamedTuple

from markupsafe import Markup

from dtbench.model.export.rules import rules_of
from dtbench.model.export.words import amount, counted
from dtbench.model.tree import Tree
from dtbench.report.grid import Grid
from dtbench.report.measures import ABSENT

_MOST_LEAVES_DRAWN = 24
_MOST_SHRINKING = 0.7
_MOST_RULES_READ, _MOST_RULES_SHOWN = 3000, 20


class Picture(NamedTuple):
    learner: str
    svg: Markup
    least_width: int  # in pixels; a narrower page scrolls, since the text would get too small
    size: str
    is_whole: bool
    rules: Grid


def picture_of(learner: str, estimator: Any) -> Picture:
    model = estimator.model_
    rules = list(islice(rules_of(model, model.members[0]), _MOST_RULES_READ))
    notes = [f"These are of the first of the model's {len(model.members)} members."] if len(model.members) > 1 else []
    if len(rules) > _MOST_RULES_SHOWN:
        among = f"the first {len(rules):,}" if len(rules) == _MOST_RULES_READ else f"{len(rules):,}"
        notes.append(f"The {_MOST_RULES_SHOWN} rules that cover most rows, of {among}.")
        rules = sorted(rules, key=lambda rule: -rule.support)[:_MOST_RULES_SHOWN]
    rows = [
        [
            " AND ".join(rule.conditions) or "always",
            rule.prediction,
            amount(rule.support),
            ABSENT if rule.confidence is None else f"{rule.confidence:.1%}",
        ]
        for rule in rules
    ]
    headings = ["If", f"Then {model.target} is", "Weight" if model.weighted else "Rows", "Confidence"]
    grid = Grid(headings, rows, note=" ".join(notes), n_labels=2)
    svg = estimator.to_svg(max_leaves=_MOST_LEAVES_DRAWN)
    size = counted(model.n_leaves, *(("leaf", "leaves") if isinstance(model.members[0], Tree) else ("rule",)))
    width = int(svg.partition(' width="')[2].partition('"')[0])
    return Picture(learner, Markup(svg), int(_MOST_SHRINKING * width), size, model.n_leaves <= _MOST_LEAVES_DRAWN, grid)
