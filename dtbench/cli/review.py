"""`dtbench review`: is one commit slower, less accurate or hungrier than another?"""

import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
from rich.console import Console
from rich.progress import track

from dtbench.cli.main import tell
from dtbench.review import compare
from dtbench.review.cases import Case
from dtbench.review.findings import COULD_NOT_TELL, Review
from dtbench.review.output import to_html, to_markdown, to_text
from dtbench.runtime.errors import InputError
from dtbench.runtime.files import write_file


@click.command()
@click.argument("base")
@click.argument("head")
@click.option("--bench", "-b", metavar="REGEX", multiple=True, help="Only the benchmarks that match. May be repeated.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write review.md and review.html here.")
@click.option("--machine", metavar="NAME", help="The name that asv keeps this machine's results under.")
@click.option("--allow-tree-changes", is_flag=True, help="Report changed trees, but fail only if they are worse.")
def review(
    base: str, head: str, bench: tuple[str, ...], out: Path | None, machine: str | None, allow_tree_changes: bool
) -> None:
    """Judge the commit HEAD against BASE on the asv suites, reusing stored results.

    Exits with 0 if nothing got worse, 1 on a regression, and 2 if it could not tell.
    """
    if out:
        out.mkdir(parents=True, exist_ok=True)  # fail now, not after the measurements
    try:
        found = compare.review(
            base, head, bench, machine=machine, allow_tree_changes=allow_tree_changes, say=tell, track=_track
        )
        _publish(found, out)
    except (InputError, OSError):
        raise
    except Exception:  # Python would exit with 1, which here means a regression
        traceback.print_exc()
        sys.exit(COULD_NOT_TELL)
    sys.exit(found.status)


def _track(cases: Sequence[Case]) -> Iterable[Case]:
    console = Console(stderr=True)
    # Drawn between measurements only, so as not to disturb them.
    return track(cases, "", auto_refresh=False, console=console, transient=True, disable=not console.is_terminal)


def _publish(found: Review, out: Path | None) -> None:
    click.echo(to_text(found))
    if out:
        write_file(out / "review.md", to_markdown(found))
        write_file(out / "review.html", to_html(found))
        tell(f"wrote review.md and review.html in {out}")
