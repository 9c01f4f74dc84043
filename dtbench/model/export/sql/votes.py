"""The steps of a query that count votes and choose a class. Each step holds one row for each input row and class."""

from collections import defaultdict

import numpy as np

from dtbench.model.export.conditions import rule_conditions
from dtbench.model.export.sql.cells import CellReader
from dtbench.model.export.sql.dialects import Dialect, chained
from dtbench.model.model import TIE, Model, Voting
from dtbench.model.ruleset import RuleSet


def rule_steps(members: list[RuleSet], reader: CellReader) -> dict[str, str]:
    """From dtbench_cells to dtbench_values."""
    dialect = reader.dialect
    ballots: list[tuple[int, int, int, float]] = []
    sums = []
    for member, rules in enumerate(members):
        terms = defaultdict(list)
        for rule, label in enumerate(rules.label.tolist()):
            tests = [reader.predicate(each, f"c{each.column}") for each in rule_conditions(rules, rule)]
            vote = dialect.number(rules.vote[rule])
            terms[label].append(f"CASE WHEN {chained(tests, ' AND ') or 'TRUE'} THEN {vote} ELSE 0 END")
        for label, default in enumerate(rules.default.tolist()):
            if terms[label] or default:
                total = chained(terms[label] or ["0"], "\n    + ")
                sums.append(f"  WHEN {len(ballots)} THEN {total}")
                ballots.append((len(ballots), member, label, default))
    votes = [
        "SELECT id, member, label, default_p, CAST(CASE ballot",
        *sums,
        f"END AS {dialect.real}) AS vote FROM dtbench_cells CROSS JOIN dtbench_ballots",
    ]
    return {
        "dtbench_ballots (ballot, member, label, default_p) AS": dialect.table(ballots, [3]),
        "dtbench_votes AS MATERIALIZED": "\n".join(votes),
        "dtbench_values AS": """SELECT id, member, label,
  COALESCE(vote / NULLIF(SUM(vote) OVER (PARTITION BY id, member), 0), default_p) AS p
FROM dtbench_votes""",
    }


def class_steps(model: Model, dialect: Dialect) -> dict[str, str]:
    """From dtbench_values, which is by member, to dtbench_probabilities and dtbench_choices."""
    steps = {}
    if model.voting is Voting.SINGLE:
        probabilities = "SELECT id, label, p FROM dtbench_values"
    else:
        vote = "weight * p" if model.voting is Voting.CONFIDENCE else "weight"
        steps["dtbench_members (member, weight) AS MATERIALIZED"] = dialect.table(enumerate(model.weights), [1])
        steps["dtbench_picks AS"] = _likeliest("dtbench_values", "id, member")
        probabilities = f"""SELECT id, label, SUM({vote}) / SUM(SUM({vote})) OVER (PARTITION BY id) AS p
FROM dtbench_picks AS picks CROSS JOIN dtbench_members AS members WHERE members.member = picks.member
GROUP BY id, label"""
    steps["dtbench_probabilities AS"] = probabilities
    if model.costs is None:
        return steps | {"dtbench_choices AS": _likeliest("dtbench_probabilities", "id")}
    gains = ((*pair, float(gain)) for pair, gain in np.ndenumerate(-model.costs / model.costs.max()))
    return steps | {
        "dtbench_gains (actual, predicted, gain) AS MATERIALIZED": dialect.table(gains, [2]),
        "dtbench_merits AS": """SELECT id, predicted AS label, SUM(p * gain) AS p
FROM dtbench_probabilities CROSS JOIN dtbench_gains WHERE actual = label
GROUP BY id, predicted""",
        "dtbench_choices AS": _likeliest("dtbench_merits", "id"),
    }


def _likeliest(step: str, group: str) -> str:
    """As `likeliest` in Python: the first class within TIE of the best."""
    return f"""SELECT {group}, MIN(label) AS label, MAX(p) AS p
FROM (SELECT {group}, label, p, MAX(p) OVER (PARTITION BY {group}) AS best FROM {step}) AS ranked
WHERE p >= best - {TIE:.0e}
GROUP BY {group}"""
