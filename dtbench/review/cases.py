"""One benchmark at one combination of its parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

Benchmark = dict[str, Any]  # as asv discovers it
Value = float | None  # as asv stores it: None if the benchmark failed, NaN if it was skipped


@dataclass(frozen=True)
class Case:
    """What a review measures and judges. Its name and index identify it."""

    name: str  # as asv's --bench sees it: build.Rows.time_fit('cart', 1000)
    index: int  # among the benchmark's combinations
    params: dict[str, str] = field(compare=False)
    benchmark: Benchmark = field(compare=False, repr=False)

    @property
    def unit(self) -> str:
        """The unit of the benchmark's result, which decides how it is judged."""
        return str(self.benchmark["unit"])

    @property
    def is_yardstick(self) -> bool:
        """Whether it runs none of the project's code, and so shows only the machine's speed."""
        return self.name.startswith("yardstick.")


def cases_of(benchmark: Benchmark) -> Iterator[Case]:
    """A case for each combination of the benchmark's parameters, in asv's order."""
    for index, values in enumerate(product(*benchmark["params"])):
        name = f"{benchmark['name']}({', '.join(values)})" if values else benchmark["name"]
        params = {key: value.strip("'") for key, value in zip(benchmark["param_names"], values, strict=True)}
        yield Case(name, index, params, benchmark)
