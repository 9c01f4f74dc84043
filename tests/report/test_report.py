import shutil

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench.report.curve import growth_words
from dtbench.report.grid import Grid
from dtbench.report.rank_diagram import level_groups

MARKUP = "<img src=x onerror=alert(1)> $a_b$ & |"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    random = np.random.default_rng(0)
    age = random.integers(18, 80, 200)
    frame = pd.DataFrame({"年龄": age, MARKUP: random.choice(["北京", "</svg>"], 200)})
    frame = frame.mask(random.random(frame.shape) < 0.1).assign(结果=np.where(age > 40, "=批准", MARKUP))
    frame.to_csv(path := tmp_path_factory.mktemp("data") / "贷款.csv", index=False)
    return dtbench.compare({"_c45": "c45", MARKUP: "cart", "majority": "majority"}, path, curves=True)


@pytest.fixture(scope="module")
def several():
    return dtbench.compare("c45,id3,majority", ["iris", "wine", "vote", "penguins", "wdbc"], cv=5)


def test_the_conclusion_says_what_the_tests_found(awkward, several):
    assert "majority is significantly worse" in awkward.conclusion
    assert "The learners differ significantly" in several.conclusion
    assert "majority ranks significantly lower" in several.conclusion
    assert "The lead over id3 could be chance" in several.conclusion
    overview = several.grids()[-1]
    assert all(row[3].startswith("↓") for row in overview.rows[:-1])
    assert (0, 1) in overview.bold


def test_pages_open_without_errors_or_requests(awkward, several, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    others = [several, dtbench.scale("cart", "iris", repeats=1), dtbench.tune("c45", "iris", {"max_depth": [1, 2]})]
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page, heard = browser.new_page(), []
        for kind in ("console", "pageerror", "request"):
            page.on(kind, lambda event: heard.append(getattr(event, "url", event)))
        for index, result in enumerate([*others, awkward]):
            heard.clear()
            page.goto(address := result.save(tmp_path / str(index)).as_uri())
            assert heard == [address]
            assert page.locator("h1 + .conclusion").inner_text().split() == result.conclusion.split()
            assert page.locator("svg.plot").count()
        assert not page.locator("img, script").count()
        assert all(
            words in page.inner_text("body") for words in ("年龄", MARKUP, "=批准", "As rules", "Time against rows")
        )
    assert "'=批准" in (tmp_path / "3" / "per_class.csv").read_text("utf-8")


def test_notebooks_get_escaped_tables(awkward):
    assert "<table>" in awkward._repr_html_()
    assert MARKUP not in awkward._repr_html_()


def test_text_stays_text_in_every_table_format():
    grid = Grid(["名称", "n"], [["a|b_\\%<\x1b\n", "↓ 1 ± 2"]], bold=[(0, 1)])
    assert grid.to_markdown().splitlines()[-1] == r"| a\|b\_\\%\<\\x1b\\n | **↓ 1 ± 2** |"
    latex = r"a\textbar{}b\_\textbackslash{}\%\textless{}\textbackslash{}x1b\textbackslash{}n"
    assert rf"{latex} & \textbf{{$\downarrow$ 1 $\pm$ 2}} \\" in grid.to_latex()
    header, rule, row = grid.to_text().splitlines()
    assert len(header) + 2 == len(rule) == len(row)  # each Chinese character takes two cells


def test_an_earlier_runs_predictions_go_but_a_users_file_stays(tmp_path):
    with_rows, without = (dtbench.compare("majority", "iris", cv=2, predictions=keep) for keep in (True, False))
    with_rows.save(tmp_path)
    without.save(tmp_path)
    assert not (tmp_path / "predictions.csv").exists()
    (tmp_path / "predictions.csv").write_text("mine")
    without.save(tmp_path)
    assert (tmp_path / "predictions.csv").read_text() == "mine"


def test_bars_join_the_longest_runs_within_the_critical_difference():
    ranks = np.array([1.0, 1.5, 2.0, 2.9, 5.0])
    assert level_groups(abs(ranks[:, None] - ranks) > 1) == [(0, 2), (2, 3)]


def test_no_bar_spans_a_pair_that_differs():
    are_apart = np.zeros((4, 4), bool)
    are_apart[1, 2] = are_apart[2, 1] = True
    assert level_groups(are_apart) == [(0, 1), (2, 3)]


@pytest.mark.parametrize(
    ("interval", "words"),
    [
        ((1.03, 1.07), "in proportion"),
        ((1.2, 1.4), "faster"),
        ((0.95, 1.7), "at least"),
        ((0.6, 1.0), "at most"),
        ((0, 2), "closely"),
        ((np.nan, np.nan), "closely"),
        ((0, 0.2), "hardly"),
    ],
)
def test_growth_in_words(interval, words):
    assert words in growth_words(*interval)
