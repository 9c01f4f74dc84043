"""Puts the SELECT together, and refuses what the database could not run."""

from collections.abc import Sequence

import numpy as np

from dtbench.model.export.sql.case import case_lines, fits_one_case
from dtbench.model.export.sql.cells import CellReader
from dtbench.model.export.sql.dialects import Dialect, dialect_named
from dtbench.model.export.sql.votes import class_steps, rule_steps
from dtbench.model.export.sql.walk import Walk
from dtbench.model.export.words import probability_names
from dtbench.model.model import Model, Voting
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tree
from dtbench.runtime.errors import InputError


def to_sql(
    model: Model,
    table: str | Sequence[str] = "data",
    dialect: str = "sqlite",
    proba: bool = False,
    keep: str | Sequence[str] = (),
) -> str:
    """A SELECT of `prediction`, then each class's probability if `proba`, then the table's columns in `keep`."""
    engine = dialect_named(dialect)
    kept = [keep] if isinstance(keep, str) else list(keep)
    outputs = ["prediction", *(probability_names(model) if proba else []), *kept]
    tested = model.tested_columns()
    _check_names(engine, outputs)
    _check_names(engine, list(dict.fromkeys([*(model.schema.columns[column].name for column in tested), *kept])))
    source = ".".join(map(engine.name, [table] if isinstance(table, str) else table)) + " AS source"
    reader = CellReader(model, engine, source)
    first = model.members[0]
    if model.voting is Voting.SINGLE and isinstance(first, Tree) and fits_one_case(first) and not proba:
        query = _case_query(model, first, reader, source, tested, kept)
    else:
        query = _stepwise_query(model, reader, source, tested, kept, proba)
    if (size := len(query.encode(errors="replace"))) >= engine.max_bytes:
        raise InputError(
            f"the model is too large for {engine.title}: {size:,} bytes of SQL; prune it or limit its depth"
        )
    return query


def _check_names(dialect: Dialect, names: list[str]) -> None:
    if len(names) >= dialect.max_columns:  # one more holds the row's number
        raise InputError(
            f"the model is too large for {dialect.title}: it needs {len(names):,} columns, "
            f"and {dialect.max_columns - 1:,} is the most"
        )
    seen: dict[bytes, str] = {}
    for name in names:
        if (folded := dialect.fold(name)) in seen:
            raise InputError(f"{dialect.title} cannot tell the columns {seen[folded]!r} and {name!r} apart; rename one")
        seen[folded] = name


def _class_constants(model: Model, dialect: Dialect) -> list[str]:
    assert model.classes is not None
    labels = [label.item() if label.dtype.kind in "biuf" else label for label in map(np.asarray, model.classes)]
    is_one_type = len(set(map(type, labels))) == 1  # a column of results has one type
    return [dialect.constant(label if is_one_type else str(label)) for label in labels]


def _select(columns: list[str]) -> str:
    return "SELECT\n" + ",\n".join(f"  {column}" for column in columns)


def _case_query(model: Model, tree: Tree, reader: CellReader, source: str, tested: list[int], kept: list[str]) -> str:
    dialect = reader.dialect
    if model.classes is None:
        predictions = [dialect.number(mean) for mean in tree.value[:, 0]]
    else:
        classes = _class_constants(model, dialect)
        predictions = [classes[label] for label in model.decide(tree.value)]
    prediction = "\n  ".join(case_lines(tree, reader, predictions))
    if model.classes is None:
        prediction = f"CAST({prediction} AS {dialect.real})"
    cells = [f"{reader.cell(column)} AS {reader.name(column)}" for column in tested]
    cells += [f"source.{dialect.name(name)} AS dtbench_kept{index}" for index, name in enumerate(kept)]
    outputs = [f"dtbench_kept{index} AS {dialect.name(name)}" for index, name in enumerate(kept)]
    inner = _select(cells or ["1 AS one"])
    return (
        f"{_select([f'{prediction} AS prediction', *outputs])}\nFROM ({inner}\nFROM {source}{dialect.fence}) AS cells\n"
    )


def _stepwise_query(
    model: Model, reader: CellReader, source: str, tested: list[int], kept: list[str], proba: bool
) -> str:
    dialect = reader.dialect
    if trees := [member for member in model.members if isinstance(member, Tree)]:
        steps = Walk(trees, reader).steps()
    else:
        steps = rule_steps([member for member in model.members if isinstance(member, RuleSet)], reader)
    inputs = ["row_number() OVER () AS id", *(f"{reader.cell(column)} AS c{column}" for column in tested)]
    inputs += [f"source.{dialect.name(name)} AS kept{index}" for index, name in enumerate(kept)]
    steps = {"dtbench_cells AS MATERIALIZED": f"{_select(inputs)}\nFROM {source}"} | steps
    if model.classes is None:
        outputs = ["p AS prediction"]
        tables = "dtbench_values"
    else:
        steps |= class_steps(model, dialect)
        whens = "".join(f" WHEN {index} THEN {label}" for index, label in enumerate(_class_constants(model, dialect)))
        outputs = [f"CASE label{whens} END AS prediction"]
        tables = "dtbench_choices"
    if proba:
        names = probability_names(model)
        sums = [f"SUM(CASE WHEN label = {label} THEN p ELSE 0.0 END) AS p{label}" for label in range(len(names))]
        steps["dtbench_columns AS"] = f"{_select(['id', *sums])}\nFROM dtbench_probabilities GROUP BY id"
        outputs += [f"p{label} AS {dialect.name(name)}" for label, name in enumerate(names)]
        tables += " JOIN dtbench_columns USING (id)"
    if kept:
        outputs += [f"kept{index} AS {dialect.name(name)}" for index, name in enumerate(kept)]
        tables += " JOIN dtbench_cells USING (id)"
    definitions = ",\n".join(f"{head} ({body}\n)" for head, body in steps.items())
    # Qualified, or a kept column named id would set the order.
    return f"WITH RECURSIVE\n{definitions}\n{_select(outputs)}\nFROM {tables}\nORDER BY {tables.split()[0]}.id\n"
