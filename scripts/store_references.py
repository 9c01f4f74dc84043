"""Rewrites tests/references from the folder that DTBENCH_TRUTH names, keeping what the tests compare.

Run from the project's root: python -m scripts.store_references
"""

import json
import sys
from typing import Any

from dtbench.data.bundled import catalogue
from tests import truth

# For each family of programs, the fields that are kept, at whatever depth they lie.
_COMMON = {"version", "options", "shape_sha256", "predictions", "cv", "score", "errors", "mean_leaves"}
_WEKA = _COMMON | {"n_nodes", "tree", "feature", "threshold", "children"}
_C50 = _COMMON | {"extra", "reported_size", "n_rules", "trial_sizes"}
_CHAID = _COMMON | {"tree", "n"}
_RPART_NODE = {"n", "feature", "threshold", "levels", "children", "improve", "surrogates", "adj", "below_goes_to"}
_RPART = _COMMON | _RPART_NODE | {"tree", "extra", "cptable", "cptable_on_folds", "variable_importance"}
FIELDS = {
    **dict.fromkeys(["id3", "j48", "j48-unpruned"], _WEKA),
    **dict.fromkeys(["c50", "c50-plain", "c50-winnow", "c50-rules", "c50-boost"], _C50),
    **dict.fromkeys(["chaid", "chaid-exhaustive"], _CHAID),
    "rpart": _RPART,
}
KEPT_WHOLE = {"options", "cptable", "cptable_on_folds", "variable_importance"}


def trimmed(value: Any, fields: set[str]) -> Any:
    """Parsed JSON without any other fields than these."""
    if isinstance(value, list):
        return [trimmed(item, fields) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: item if key in KEPT_WHOLE else trimmed(item, fields) for key, item in value.items() if key in fields}


def is_bundled(name: str) -> bool:
    """Whether the package has the same rows, columns and levels as the programs were given, in the same order."""
    return name in catalogue() and catalogue()[name]["package"] == "weka"


def main() -> None:
    if not truth.FOLDER:
        sys.exit("no reference data: set DTBENCH_TRUTH to its folder")
    for name in filter(is_bundled, truth.IN_FOLDER):
        results = truth.results_in_folder(name)
        lines = [
            f'"{program}":{json.dumps(trimmed(result, FIELDS[program]), separators=(",", ":"))}'
            for program, result in results["programs"].items()
            if program in FIELDS
        ]
        programs = ",\n".join(lines)
        (truth.STORED / f"{name}.json").write_text(f'{{"folds":"{results["folds"]}","programs":{{\n{programs}\n}}}}\n')


if __name__ == "__main__":
    main()
