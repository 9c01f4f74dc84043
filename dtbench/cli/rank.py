"""`dtbench rank`."""

import shlex
from pathlib import Path
from typing import Any

import click

from dtbench.cli.main import tell
from dtbench.cli.output import emit
from dtbench.cli.reading import file_options


@click.command()
@click.argument("scores")
@click.option("--control", metavar="NAME", help="Also test every other learner against this one.")
@click.option("--lower-is-better", is_flag=True, help="The scores are errors, costs or times.")
@click.option("--margin", type=float, metavar="SIZE", help="Also test whether each pair differs by less than this.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for the tables and report.")
@file_options
def rank(scores: str, out: Path | None, reading: dict[str, Any], **options: Any) -> None:
    """Rank and test the learners in SCORES, a file with a row for each data set and a column for each learner."""
    from dtbench.experiments import score_table

    ranking = score_table.rank(scores, **options, **reading)
    ranking.run["command"] = shlex.join(["dtbench", *click.get_current_context().meta["arguments"]])
    report = ranking.save(out) if out else None
    emit(ranking.to_text() + "\n")
    if report:
        tell(f"Wrote {report} and its tables.")
