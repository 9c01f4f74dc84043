from dataclasses import replace

import numpy as np
import pytest

from dtbench.data.schema import Column, Kind, Schema
from dtbench.model.export.conditions import Levels, Ranges, branch_conditions, narrowed
from dtbench.model.export.explain import explain
from dtbench.model.export.text import to_rules, to_text
from dtbench.model.export.words import conjunct_words, printable, rounded
from dtbench.model.model import Model
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import SHARE, STAY
from dtbench.runtime.errors import InputError
from tests.export.random_models import KINDS, chain, make_tests, make_tree, random_model, random_rows, stump

SCHEMA = Schema((Column("age"), Column("job", Kind.CATEGORY, ("clerk", "cook", "vet", "a, b", "missing"))), True)
AGE_30, AGE_60 = (0, False, [30, np.inf], [0, 1]), (0, False, [60.5, np.inf], [0, 1])
JOB = (1, True, [0, 1, 2], [0, 1, 1])


def people(fallback=SHARE, surrogates=()):
    stats = [[10, 10], [4, 0], [6, 10], [1, 9], [5, 1]]
    tests = [[AGE_30, *surrogates], [], [AGE_60], [], []]
    tree = make_tree([2, 0, 2, 0, 0], tests, [fallback, STAY, fallback, STAY, STAY], stats)
    return Model(SCHEMA, "loan", np.array(["no", "yes"]), (tree,))


def rule_set():
    conditions, default = make_tests([AGE_30, JOB, (0, False, [60.5, np.inf], [1, 0])]), np.array([1.0, 0])
    rules = RuleSet(np.array([0, 3]), conditions, np.int32([1]), *np.array([[0.75], [10], [8]]), default)
    return replace(people(), members=(rules,))


def test_text():
    assert to_text(people()) == "age <= 30: no (4)\nage > 30\n|   age <= 60.5: yes (10/1)\n|   age > 60.5: no (6/1)\n"
    assert to_text(people(), max_depth=1) == "age <= 30: no (4)\nage > 30: yes (16/6) ... 2 leaves\n"
    assert to_text(people(), max_depth=0) == "no (20/10) ... 3 leaves\n"
    with pytest.raises(InputError, match="max_depth"):
        to_text(people(), max_depth=-1)


def test_details_name_nodes_and_surrogates():
    assert to_text(people(1, [JOB]), 1, details=True).splitlines()[:4] == [
        "[node 0]",
        "# surrogate: job = clerk to node 1; job in {cook, vet} to node 2",
        "# if unanswered: to node 2",
        "age <= 30: no (4)  [node 1]",
    ]


def test_rules_merge_their_conditions():
    assert to_rules(people(1)).splitlines() == [
        "IF age <= 30 THEN loan = no  [support 4, confidence 1.000]",
        "IF 30 < age <= 60.5 THEN loan = yes  [support 10, confidence 0.900]",
        "IF (age > 60.5 or missing) THEN loan = no  [support 6, confidence 0.833]",
    ]
    assert "shared among its branches" in to_rules(people())
    assert to_rules(rule_set()).splitlines()[:2] == [
        "IF 30 < age <= 60.5 AND job in {cook, vet} THEN loan = yes  [support 10, confidence 0.800, vote 0.75]",
        "OTHERWISE loan = no",
    ]


def test_costs_change_what_a_leaf_says():
    assert "age > 60.5: yes (6/5)" in to_text(replace(people(), costs=np.array([[0, 1], [9.0, 0]])))


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (Levels(1, frozenset({3, 4})), 'job in {"a, b", "missing"}'),
        (Levels(1, frozenset({0}), True), "(job = clerk or missing)"),
        (Levels(1, missing=True), "job is missing"),
        (Levels(1, frozenset({0}), True, True), "(job != clerk or missing)"),
        (Levels(1, frozenset({1, 2, 3, 4}), True, True), "(job = clerk or missing)"),
        (Levels(1, frozenset(range(5)), True, True), "job is missing"),
        (Ranges(0, ((-np.inf, np.inf),)), "age is known"),
        (Ranges(0, ((-np.inf, 1e-9), (0.1 + 0.2, np.inf))), "(age <= 1e-09 or age > 0.30000000000000004)"),
    ],
)
def test_wording(condition, words):
    assert conjunct_words(SCHEMA, condition) == words


def test_thresholds_are_in_the_users_terms():
    assert "x <= 9007199254740993:" in to_text(stump(Column("x", Kind.BIG_INTEGER, (2**53 + 1, 2**53 + 2)), 0.5))
    assert "x <= 1970-01-01 00:00:00.500000:" in to_text(stump(Column("x", Kind.DATE), 500_000.5))


def test_merged_conditions_hold_for_just_the_rows_that_reach_the_leaf():
    matrix = random_rows()[0]
    for seed in range(20):
        model = random_model("plain", seed)
        tree, paths, ends = model.members[0], {0: {}}, model.apply(matrix)
        for node in np.flatnonzero(tree.n_children):
            for child, condition in zip(tree.children(node), branch_conditions(tree, node), strict=True):
                paths[child] = narrowed(paths[node], condition)
        for leaf in np.flatnonzero(tree.n_children == 0):
            met = [all(each.holds(row[each.column]) for each in paths[leaf].values()) for row in matrix]
            assert met == (ends == leaf).tolist()


@pytest.mark.parametrize("export", [to_text, to_rules])
def test_length_is_linear_in_depth(export):
    assert len(export(chain(2400, STAY))) < 12 * len(export(chain(240, STAY)))


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_moves_the_terminal(kind):
    model, matrix = random_model(kind, 1), random_rows(5)[0]
    for text in to_text(model, details=True), to_rules(model), explain(model, matrix, 0):
        assert text.replace("\n", "").isprintable()


def test_printable_leaves_other_scripts_alone():
    assert printable("年\u3000龄\u200c\n\x1b\u202e") == "年\u3000龄\u200c\\n\\x1b\\u202e"


def test_explains_a_row_that_is_shared_out():
    assert explain(people(), np.array([[np.nan, 0]])).splitlines() == [
        "age is missing",
        "20.0% of the row: age <= 30",
        "|   -> no  [node 1, 4 training rows]",
        "80.0% of the row: age > 30",
        "|   age is missing",
        "|   50.0% of the row: age <= 60.5",
        "|   |   -> yes  [node 3, 10 training rows]",
        "|   30.0% of the row: age > 60.5",
        "|   |   -> no  [node 4, 6 training rows]",
        "Prediction: loan = no  [no 0.500, yes 0.500]",
    ]


def test_explains_surrogates_and_rules():
    assert "job = clerk, a surrogate for age <= 30\n-> no" in explain(people(1, [JOB]), np.array([[np.nan, 0]]))
    assert explain(rule_set(), np.array([[40.0, 1]])).startswith("Rule 1: IF 30 < age <= 60.5")
    assert explain(rule_set(), np.array([[40.0, 0]])).startswith("No rule applies, so the default: no")
    with pytest.raises(InputError, match="one row is explained at a time"):
        explain(people(), np.zeros((2, 2)))


@pytest.mark.parametrize("kind", ["regression", "divided regression"])
def test_the_explained_path_adds_up_to_the_prediction(kind):
    matrix = random_rows(40)[0]
    for seed in range(8):
        model = random_model(kind, seed)
        for row, expected in enumerate(model.predict(matrix)):
            *lines, verdict = (line.lstrip("| ") for line in explain(model, matrix, row).splitlines())
            share, total = 1.0, 0.0
            for line in lines:
                if "% of the row" in line:
                    share = float(line.partition("%")[0]) / 100
                elif line.startswith("->"):
                    total += share * float(line.split()[1])
            assert total == pytest.approx(expected, abs=0.005)
            assert verdict.endswith(rounded(expected))
