"""A review for the terminal, for a pull request and as one page."""

from collections.abc import Sequence

from dtbench.report.grid import Grid
from dtbench.review.findings import CLEAN, COLUMNS, Finding, Review
from dtbench.review.verdicts import Verdict

_MOST_MARKDOWN_ROWS = 200  # a comment on GitHub holds 65,536 characters


def to_text(review: Review) -> str:
    """A table of the notable findings, then the remarks and the conclusion."""
    table = [_grid(review.notable).to_text(), ""] if review.notable else []
    return "\n".join([*table, *review.remarks(), review.headline])


def to_markdown(review: Review) -> str:
    """A comment for a pull request, cut to the length that GitHub takes."""
    parts = [f"### {review.headline}", " ".join(review.remarks())]
    if notable := review.notable:
        left_out = len(notable[_MOST_MARKDOWN_ROWS:])
        note = f"{left_out} more are in review.html." if left_out else ""
        parts.append(_grid(notable[:_MOST_MARKDOWN_ROWS], note).to_markdown())
    return "\n\n".join(parts) + "\n"


def to_html(review: Review) -> str:
    """A page of the findings, with plots."""
    from dtbench.report.page import render
    from dtbench.review import figures

    return render(
        "review.html",
        title=review.headline,
        clean=review.status == CLEAN,
        remarks=review.remarks(),
        notable=_grid(review.notable),
        same=_grid([finding for finding in review.findings if finding.verdict is Verdict.SAME]),
        plots={
            "Time against rows": figures.against_rows(review),
            "Time along the history": figures.time_history(review),
            "Accuracy along the history": figures.accuracy_history(review),
        },
    )


def _grid(findings: Sequence[Finding], note: str = "") -> Grid:
    return Grid(COLUMNS, [finding.cells() for finding in findings], note=note, n_labels=2)
