"""A model in Graphviz's DOT language."""

from collections.abc import Iterator

from dtbench.model.export.diagram import Box, class_colour, panels, wrapped
from dtbench.model.model import Model
from dtbench.model.ruleset import RuleSet

# Graphviz reads backslash escapes and HTML entities even in plain labels.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(model: Model, max_depth: int | None = None, max_leaves: int | None = None) -> str:
    """One directed graph, with a box for each node or rule that is shown."""
    lines = [
        f"rankdir={'LR' if isinstance(model.members[0], RuleSet) else 'TB'}; ordering=out;",
        'node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        "edge [fontname=Helvetica, fontsize=11];",
    ]
    for index, (heading, boxes) in enumerate(panels(model, max_depth, max_leaves)):
        prefix = f"m{index}_" if heading else "n"
        if heading:
            lines.append(f"m{index} [label={_label([heading])}, shape=plaintext];")
        if heading and boxes:
            lines.append(f"m{index} -> {prefix}0 [style=dotted, arrowhead=none];")
        lines += _statements(boxes, prefix)
    return "digraph model {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _statements(boxes: list[Box], prefix: str) -> Iterator[str]:
    for position, box in enumerate(boxes):
        fill = ""
        if box.is_end and box.shares:
            label = max(box.shares, key=box.shares.__getitem__)
            fill = f', fillcolor="{class_colour(label)}{round(128 * box.shares[label]):02x}"'
        yield f"{prefix}{position} [label={_label([*wrapped(box.title), box.figures])}{fill}];"
        if box.parent >= 0:
            yield f"{prefix}{box.parent} -> {prefix}{position} [label={_label(wrapped(*box.edge))}];"


def _label(lines: list[str]) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'
