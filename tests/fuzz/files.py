"""Draws a small table, and writes it in each format that dtbench parses, in the many ways that the format allows."""

import math
import re
from datetime import datetime, timedelta
from typing import NamedTuple

WORDS = ["red", "Blue", "a b", "it's", 'a"b', "x,y", "50%", "{z}", "a\\b", "a:b", "a|b", "St. Louis", "end.", "年龄"]
WORDS += ["1", "2", "1.0", "007", "-", "N/A", "NA", "true", "class", "@data", "#1", "a;b"]
NUMBERS = [0.0, 1.0, -1.0, 0.1, 1.234, 1234.0, -2.5e-7, 1e300, 5e-324, 0.1 + 0.2]
PATTERNS = {"dd/MM/yyyy": "%d/%m/%Y", "MM/dd/yyyy": "%m/%d/%Y", "yyyyMMdd": "%Y%m%d", "yyyy-MM-dd'T'HH": "%Y-%m-%dT%H"}


class Column(NamedTuple):
    name: str
    kind: str  # number, category or date
    cells: list  # None is a gap
    levels: tuple[str, ...] = ()


class Sample(NamedTuple):
    files: dict[str, str]  # the first is the one to read
    columns: list[Column]
    target: Column
    weights: list[float] | None


def draw_table(rng, kinds):
    """Columns, a target without gaps, and perhaps weights."""
    n_rows = rng.randint(1, 7)
    names = rng.sample([word for word in WORDS if word != "class"], rng.randint(2, 6))

    def column(name, kind, gaps):
        levels = tuple(rng.sample(WORDS, rng.randint(2, 4))) if kind == "category" else ()
        days = [datetime(2024, 1, 1) + timedelta(rng.randint(-9999, 9999)) for _ in range(3)]
        choices = {"category": levels, "number": [*NUMBERS, rng.gauss()], "date": days}[kind]
        return Column(name, kind, [None if rng.random() < gaps else rng.choice(choices) for _ in range(n_rows)], levels)

    columns = [column(name, rng.choice(kinds), rng.choice([0, 0.3])) for name in names[1:]]
    weights = [rng.choice([1.0, 0.25, 7.0]) for _ in range(n_rows)] if rng.random() < 0.4 else None
    return columns, column(names[0], "category", 0), weights


def _rows(columns, write, gap):
    written = [[gap if cell is None else write(cell) for cell in column.cells] for column in columns]
    return [list(row) for row in zip(*written, strict=True)]


def _text(rng, lines):
    end = rng.choice(["\n", "\r\n", "\r"])
    return end.join(lines) + rng.choice(["", end])


def arff(rng, *, is_keel=False):
    columns, target, weights = draw_table(rng, ["number", "category", "date"])
    pattern = rng.choice(list(PATTERNS))
    comma = rng.choice([",", ", ", " ,\t"])

    def write(cell):
        text = cell.strftime(PATTERNS[pattern]) if isinstance(cell, datetime) else str(cell)
        if re.fullmatch(r"[\w./-]+", text) and rng.random() < 0.8:
            return text
        quote = rng.choice("'\"")
        return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote

    def declaration(column):
        number = "real [0, 1]" if is_keel else rng.choice(["numeric", "REAL"])
        kinds = {"number": number, "date": f'date "{pattern}"'}
        kind = kinds.get(column.kind) or "{" + comma.join(map(write, column.levels)) + "}"
        return f"{rng.choice(['@attribute', '@ATTRIBUTE'])} {write(column.name)} {kind}{rng.choice(['', ' % note'])}"

    everything = [*columns]
    everything.insert(rng.randint(0, len(columns)) if is_keel else len(columns), target)
    lines = ["% it's a comment", "@relation r", "", *map(declaration, everything)]
    if is_keel:
        lines += ["@inputs " + comma.join(write(column.name) for column in columns), f"@outputs {write(target.name)}"]
    lines.append("@data")
    zeros = [column.levels[0] if column.levels else 0 for column in everything]
    for index, row in enumerate(_rows(everything, write, "<null>" if is_keel else "?")):
        line = rng.choice([comma, " "]).join(row)
        if rng.random() < 0.3:
            pairs = [f"{at} {cell}" for at, cell in enumerate(row) if everything[at].cells[index] != zeros[at]]
            line = "{" + comma.join(pairs) + "}"
        lines.append(f"{line}, {{{weights[index]}}}" if weights else line)
    return Sample({"t.dat" if is_keel else "t.arff": _text(rng, lines)}, columns, target, weights)


def keel(rng):
    return arff(rng, is_keel=True)


def c50(rng):
    columns, target, weights = draw_table(rng, ["number", "category", "date"])

    def write(cell):
        if isinstance(cell, datetime):
            return cell.strftime("%Y/%m/%d")
        return re.sub(r"[\\,:|.]", r"\\\g<0>", cell) if isinstance(cell, str) else str(cell)

    def definition(column):
        kinds = {"number": "continuous", "date": "date"}
        return kinds.get(column.kind) or rng.choice([",", ", ", ",\n  "]).join(map(write, column.levels))

    everything = [*columns, Column("case weight", "number", weights)] if weights else [*columns]
    if rng.random() < 0.5:
        everything.insert(rng.randint(0, len(everything)), target)
        entries = [write(target.name), *(f"{write(each.name)}: {definition(each)}" for each in everything)]
    else:
        target = target._replace(name="class")
        entries = [definition(target), *(f"{write(each.name)}: {definition(each)}" for each in everything)]
        everything.append(target)
    names = "".join(entry + rng.choice([".\n", ". ", ". | note\n\n"]) for entry in entries)
    rows = [rng.choice([",", ", "]).join(row) + rng.choice(["", "."]) for row in _rows(everything, write, "?")]
    # Names could be data, unless the target's is no class.
    if rng.random() < 0.3 and target.name not in (*target.levels, "N/A"):
        rows.insert(0, ",".join(write(column.name) for column in everything))
    return Sample({"t.data": _text(rng, rows), "t.names": names}, columns, target, weights)


def orange(rng):
    columns, target, weights = draw_table(rng, ["number", "category", "date"])
    roles = [(column, rng.choice(["", "a=b"])) for column in columns]
    roles.insert(rng.randint(0, len(roles)), (target, rng.choice(["class", "c"])))
    if weights:
        roles.append((Column("w", "number", weights), "weight"))
    everything = [column for column, _ in roles]

    def kind(column):
        kinds = {"number": rng.choice(["c", "continuous"]), "date": rng.choice(["t", "time"])}
        return kinds.get(column.kind) or " ".join(level.replace(" ", "\\ ") for level in column.levels)

    rows = [[column.name for column in everything], map(kind, everything), [role for _, role in roles]]
    rows += _rows(everything, str, rng.choice(["", "?", "~"]))
    return Sample({"t.tab": _text(rng, map("\t".join, rows))}, columns, target, weights)


def libsvm(rng):
    n_rows = rng.randint(1, 7)
    first = rng.choice([0, 1])
    matrix = [[rng.choice([0.0, rng.choice(NUMBERS)]) for _ in range(4)] for _ in range(n_rows)]
    matrix[-1][0] = matrix[-1][-1] = math.pi  # or else the outer columns would not show
    labels = [rng.choice([-1, 1, 2]) for _ in range(n_rows)]
    lines = [
        " ".join([f"{label:+}", *(f"{at}:{cell}" for at, cell in enumerate(row, first) if cell)])
        + rng.choice(["", " ", " # note"])
        for label, row in zip(labels, matrix, strict=True)
    ]
    columns = [Column(f"column{at + first}", "number", [row[at] for row in matrix]) for at in range(4)]
    return Sample({"t.txt": _text(rng, lines)}, columns, Column("label", "number", labels), None)


FORMATS = [arff, keel, c50, orange, libsvm]
