"""The `dtbench` command: finds subcommands, and turns errors and notices into plain lines."""

import atexit
import gc
import os
import sys
import threading
import warnings
from importlib import import_module
from typing import Any, NoReturn

import click

from dtbench import __version__
from dtbench.runtime.errors import InputError, Notice
from dtbench.runtime.files import printable

# name: ("module:command" under dtbench.cli, its line in --help). A module is imported only when its command runs.
COMMANDS = {
    "run": ("run:run", "Compare learners on data sets by cross-validation."),
    "scale": ("scale:scale", "Measure how time, memory and accuracy grow with the rows."),
    "tune": ("tune:tune", "Find a learner's best parameters, scored by nested cross-validation."),
    "rank": ("rank:rank", "Rank and test learners from anybody's table of scores on many data sets."),
    "iris-experiment": ("scale:iris_experiment", "Repeat the classic ID3 timing experiment, up to a million rows."),
    "datasets": ("datasets:datasets", "List the bundled data sets, or show how a file is read."),
    "fit": ("fit:fit", "Fit one learner, and save or print the model."),
    "predict": ("models:predict", "Predict new rows with a saved model."),
    "show": ("models:show", "Print a saved model as text, rules, SQL, DOT or SVG."),
    "explain": ("models:explain", "Show why a saved model gives one row its prediction."),
    "gains": ("models:gains", "Tabulate each column's gain, gain ratio and Gini at one node."),
    "learners": ("learners:learners", "List the learners, or one learner's parameters."),
    "review": ("review:review", "Judge one commit against another on the asv suites."),
}

BAD_INPUT = 2
INTERRUPTED = 130


def tell(message: object) -> None:
    """Print one line on standard error."""
    print(printable(message), file=sys.stderr)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name][0].split(":")
        return getattr(import_module(f"dtbench.cli.{module}"), name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)  # for the record of a run
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # The libraries make a million long-lived objects; searching them for cycles slows start-up and exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            with warnings.catch_warnings():
                _show_warnings_as_lines()
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # the reader has gone; click ends quietly
        except click.UsageError as error:
            _refuse(" ".join(error.format_message().split()))
        except OSError as error:
            _refuse(f"{error.filename}: {error.strerror}" if error.filename else error)
        except InputError as error:
            _refuse(error)
        except MemoryError as error:
            _refuse(f"out of memory. {error}")
        except KeyboardInterrupt:
            _leave_at_once()


def _show_warnings_as_lines() -> None:
    said: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        line = f"{'note' if issubclass(category, Notice) else 'warning'}: {' '.join(str(message).splitlines())}"
        if line not in said:
            said.add(line)
            tell(line)

    warnings.simplefilter("always", Notice)
    warnings.showwarning = show


def _refuse(cause: object) -> NoReturn:
    tell(f"error: {cause}")
    sys.exit(BAD_INPUT)


def _leave_at_once() -> NoReturn:
    tell("interrupted")
    if threading.active_count() > 1:  # a normal exit would wait for fits in other libraries, which cannot be stopped
        sys.stdout.flush()
        os._exit(INTERRUPTED)
    sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="dtbench")
def main() -> None:
    """Compare decision-tree algorithms for accuracy, cost and conciseness."""
