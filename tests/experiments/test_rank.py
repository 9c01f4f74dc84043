"""published/demsar2006.csv is Table 6 of Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets"."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import dtbench
from dtbench.cli.main import main
from dtbench.experiments import across

DEMSAR = Path(__file__).parent / "published" / "demsar2006.csv"


@pytest.fixture
def scores():
    return pd.read_csv(DEMSAR, index_col=0)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_demsars_example(tmp_path):
    result = run("rank", DEMSAR, "--control", "c4.5", "--out", tmp_path)
    assert "C4.5+m+cf and C4.5+m are significantly better" in " ".join(result.output.split())
    ranks, control = (pd.read_csv(tmp_path / name, index_col="learner") for name in ("ranks.csv", "control.csv"))
    variants = ["C4.5+m", "C4.5+cf", "C4.5+m+cf"]
    assert ranks.loc[["C4.5", *variants], "rank"].tolist() == pytest.approx([3.143, 2, 2.929, 1.929], abs=5e-4)
    assert ranks["critical_difference"].iloc[0] == pytest.approx(1.254, abs=5e-4)
    assert control.loc[variants, "p"].tolist() == pytest.approx([0.019, 0.661, 0.013], abs=5e-4)
    assert control.loc[variants, "significant"].tolist() == [True, False, True]
    pair = pd.read_csv(tmp_path / "pairs.csv", index_col=[0, 1]).loc["C4.5+m", "C4.5"]
    assert pair[["wins", "ties", "losses", "p"]].tolist() == pytest.approx([10, 2, 2, 0.011], abs=5e-4)
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_errors_rank_as_their_accuracies_do(scores):
    by_errors, by_scores = dtbench.rank(1 - scores, lower_is_better=True), dtbench.rank(scores)
    pd.testing.assert_frame_equal(by_errors.ranks, by_scores.ranks)
    pd.testing.assert_frame_equal(by_errors.pairs, by_scores.pairs)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_failure_ranks_last_and_is_named(lower_is_better):
    table = pd.DataFrame({"a": [np.nan, np.nan, 1], "b": [1, np.nan, 1], "c": [1, 5, 1]}, index=["x", "y", "z"])
    ranking = dtbench.rank(table, lower_is_better=lower_is_better)
    assert ranking.ranks.set_index("learner")["rank"].to_dict() == {"c": 1.5, "b": 2, "a": 2.5}
    assert ranking.pairs.set_index(["first", "second"]).loc[("b", "a"), ["wins", "ties", "losses"]].tolist() == [
        1,
        2,
        0,
    ]
    assert "a has no score on x and y, and is ranked last there." in ranking.conclusion


def test_a_clear_lead_and_an_equivalent_pair():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((20, 1)) + rng.normal(size=(20, 3)) / 1000 + [0, 0, 0.1], columns=list("abc"))
    ranking = dtbench.rank(table, margin=0.01, control="c")
    assert ranking.pairs["better"].fillna("").tolist() == ["c", "c", ""]
    assert ranking.pairs["equivalent"].tolist() == [False, False, True]
    leads = np.sort(table["c"] - table[ranking.pairs["second"][0]])
    assert ranking.pairs.loc[0, ["low", "high"]].tolist() == pytest.approx(leads[[5, 14]])  # the sign test's, for 20
    assert "significantly worse" in ranking.conclusion


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("seed", range(4))
def test_wilcoxons_p_on_few_data_sets_is_scipys(seed, alternative):
    leads = np.random.default_rng(seed).integers(-2, 5, 7).astype(float)
    expected = stats.wilcoxon(leads, zero_method="zsplit", alternative=alternative).pvalue
    assert across._wilcoxon(leads, alternative) == pytest.approx(expected)


def test_four_wins_of_four_show_nothing_against_a_control():
    ranking = dtbench.rank(pd.DataFrame({"a": [1.0] * 4, "b": [2.0] * 4}), control="a")
    assert ranking.control["p"][0] < 0.05
    assert not ranking.control["significant"][0]


@pytest.mark.parametrize(
    "write",
    [
        lambda table: table.to_csv(index=False),
        lambda table: table.reset_index().to_csv(),
        lambda table: table.rename_axis(None).to_csv(),
        lambda table: table.set_axis(pd.RangeIndex(31, 45, name="OpenML task")).to_csv(),
        lambda table: table.to_csv(sep=";", decimal=","),
        lambda table: table.map("{:.1%}".format).to_csv(),
        lambda table: (table * 1000).round().astype(int).to_csv(index=False),
        lambda table: table.assign(remarks="checked", name=table.index).to_csv(index=False),
        lambda table: "".join(f",{line}\n" for line in table.to_csv().splitlines()),
        lambda table: table.to_csv() + "Average rank,3.1,2,2.9,1.9\n",
    ],
)
@pytest.mark.filterwarnings("ignore::dtbench.Notice")
def test_a_table_as_people_save_it(tmp_path, scores, write):
    (tmp_path / "scores.csv").write_text(write(scores))
    pd.testing.assert_frame_equal(dtbench.rank(tmp_path / "scores.csv").ranks, dtbench.rank(scores).ranks)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dataset,a,b\nx,1,2\ny,timeout,2\nz,1,3\n", "'a' on 'y' is 'timeout'"),
        ("a,b,c\n0.5,1,2\ntimeout,1,2\n0.7,1,3\n", "column 'a' should hold numbers"),
        ("dataset,a,b\nx,0.9 ± 0.1,0.8 ± 0.1\ny,0.7 ± 0.1,0.6 ± 0.2\n", "write a plain number"),
        ("dataset,a,b\nx,1,2\nx,1,3\ny,1,2\n", "'x' has several rows"),
        ("dataset,a,b\nx,1,2\n", "two or more data sets"),
        ("dataset,a,b,c\nx,1,2,\ny,1,2,\n", "'c' has no scores"),
    ],
)
def test_a_bad_table_names_its_cause(tmp_path, text, cause):
    (tmp_path / "scores.csv").write_text(text, "utf-8")
    result = run("rank", tmp_path / "scores.csv")
    assert result.exit_code == 2
    assert cause in result.output


def test_an_experiments_folder_is_not_replaced(tmp_path):
    run("run", "iris", "--learners", "cart", "--out", tmp_path)
    assert "would be lost" in run("rank", DEMSAR, "--out", tmp_path).output
    assert (tmp_path / "summary.csv").exists()
