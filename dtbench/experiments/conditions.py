"""The conditions that a task runs under: its process, its threads, and the label that its timings carry."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache
from typing import Any, NamedTuple

from sklearn import config_context
from threadpoolctl import ThreadpoolController

from dtbench.experiments.isolated import CannotSend, Job, ProcessDied, in_child
from dtbench.experiments.problem import Problem
from dtbench.experiments.trial import Failure, Outcome, Rules
from dtbench.model.export.words import counted
from dtbench.model.unseen import unseen_expected
from dtbench.runtime.environment import machine
from dtbench.runtime.errors import notify


class Conditions(NamedTuple):
    """How a task is to be run, in this process or on a worker."""

    rules: Rules
    threads: int  # for one fit
    company: str  # in words, what else runs meanwhile
    host: str | None  # in words; None where a worker is to fill it in
    configuration: dict[str, Any]  # scikit-learn's, which each thread and process has its own of
    uses_libraries: bool  # whose pools of threads must be limited
    isolated_code: Mapping[str, str] | None  # the hashes of its outside packages, if it is to run in a child process

    @property
    def label(self) -> str:
        """Equal only for tasks whose times can be compared."""
        return f"{self.host or describe_host()}; {counted(self.threads, 'thread')} a fit, {self.company}"


class Performed(NamedTuple):
    """How a task ended, and what its learner printed on the way."""

    result: Outcome | Failure
    printed: str = ""


def describe_host() -> str:
    """This machine in one line."""
    facts = machine()
    return f"{facts['processor']}, {counted(facts['cores'], 'core')}, {facts['system']}".removeprefix(", ")


def perform(
    function: Callable[..., Outcome],
    problem: Problem,
    estimator: Any,
    details: tuple[Any, ...],
    conditions: Conditions,
    **how: Any,
) -> Performed:
    """function(problem, estimator, *details, rules, **how), under the conditions."""
    printed: list[str] = []
    if conditions.isolated_code is None:
        result = _attempt(problem, function, estimator, details, conditions, **how)
    else:
        result = _attempt_in_child(problem, function, estimator, details, conditions, printed.append)
    if isinstance(result, Outcome):
        result.scores["timed_on"] = conditions.label
    return Performed(result, "".join(printed))


def library_threads(api: str, threads: int) -> AbstractContextManager[Any]:
    """Limits the "blas" of the whole process, or the "openmp" of the calling thread."""
    return _thread_pools(len(sys.modules)).select(user_api=api).limit(limits=threads)


@lru_cache(maxsize=1)
def _thread_pools(_n_modules: int) -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, and only an import brings new ones."""
    return ThreadpoolController()


def _attempt(
    problem: Problem,
    function: Callable[..., Outcome],
    estimator: Any,
    details: tuple[Any, ...],
    conditions: Conditions,
    **how: Any,
) -> Outcome | Failure:
    try:
        with ExitStack() as stack:
            if problem.test_X is None:
                stack.enter_context(unseen_expected())
            if conditions.uses_libraries:
                stack.enter_context(config_context(**conditions.configuration))
                stack.enter_context(library_threads("openmp", conditions.threads))
            return function(problem, estimator, *details, conditions.rules, **how)
    except (Exception, SystemExit) as error:
        if not conditions.rules.record_failures:
            raise
        return Failure.of(error)


def _attempt_in_child(
    problem: Problem,
    function: Callable[..., Outcome],
    estimator: Any,
    details: tuple[Any, ...],
    conditions: Conditions,
    hear: Callable[[str], None],
) -> Outcome | Failure:
    arguments = function, estimator, details, conditions
    limit = conditions.rules.time_limit
    code = conditions.isolated_code or {}
    job = Job(_attempt, problem, problem.token, arguments, conditions.threads, code, bool(limit), hear)
    try:
        return in_child(job)
    except TimeoutError:
        return Failure.of(TimeoutError(f"the time limit of {limit:g} s was reached"))
    except ProcessDied as error:
        return Failure.of(error)
    except CannotSend as error:
        notify(f"{type(estimator).__name__} runs in this process, where it cannot be stopped: {error}")
        return _attempt(problem, *arguments)
