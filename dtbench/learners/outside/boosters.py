"""LightGBM and XGBoost, which read categories and gaps as they are."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from dtbench.learners.outside.protocol import PackageAdapter, Structure, binary_trees, constructor_keywords

# One of each family that has parameters of its own.
_XGBOOST_VARIANTS = (
    {"booster": "gbtree"},
    {"booster": "dart"},
    {"booster": "gblinear"},
    {"objective": "reg:tweedie"},
    {"objective": "reg:pseudohubererror"},
    {"objective": "reg:quantileerror", "quantile_alpha": 0.5},
)


class _Booster(PackageAdapter):
    releases_gil = True

    def form(self, kind: type) -> str:
        return "categories"

    def grid(self, parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        if parameters.get("n_estimators") == 1:  # a single tree stays one
            return {"max_depth": [2, 4, 8, 12]}
        return {"learning_rate": [0.03, 0.1, 0.3], "max_depth": [2, 4, 8], "n_estimators": [100, 300]}


class LightGBM(_Booster):
    """It would pass over a misspelt keyword, so keywords are checked against its own list."""

    defaults = {"verbose": -1}  # noqa: RUF012 (a Mapping is not changed)

    def keywords(self, kind: type) -> Iterable[str]:
        from lightgbm.basic import _ConfigAliases

        aliases = _ConfigAliases._get_all_param_aliases()
        return {*_inherited_keywords(kind), *(name for names in aliases.values() for name in names)}

    def structure(self, model: Any) -> Structure:
        # Its JSON dump and its table of nodes take longer than a small fit.
        text = model.booster_.model_to_string()
        lefts = re.findall(r"\nleft_child=(.*)", text)
        rights = re.findall(r"\nright_child=(.*)", text)
        leaves = sum(map(int, re.findall(r"\nnum_leaves=(\d+)", text)))
        size = binary_trees(leaves, len(lefts), max(map(_lightgbm_depth, lefts, rights), default=0))
        root = re.search(r"\nsplit_feature=(\d+)", text) if len(lefts) == 1 else None
        return size._replace(root=int(root[1]) if root else None)

    def leaf_limit(self, parameters: Mapping[str, Any], leaves: int) -> dict[str, Any]:
        return {"num_leaves": leaves}


class XGBoost(_Booster):
    """It would only warn of a misspelt keyword, and only once it fits."""

    defaults = {"enable_categorical": True}  # noqa: RUF012

    def keywords(self, kind: type) -> Iterable[str]:
        return {*_inherited_keywords(kind), *_xgboost_parameters()}

    def structure(self, model: Any) -> Structure:
        trees = model.get_booster().get_dump()
        indents = re.findall(r"^(\t*)\d+:leaf=", "".join(trees), re.MULTILINE)  # a tab for each level
        if not indents:  # the linear booster
            return Structure()
        return binary_trees(len(indents), len(trees), max(map(len, indents)))

    def leaf_limit(self, parameters: Mapping[str, Any], leaves: int) -> dict[str, Any]:
        return {"max_leaves": leaves, "grow_policy": "lossguide", "max_depth": 0}


def _lightgbm_depth(lefts: str, rights: str) -> int:
    """From each test's children. Tests are numbered after their parents, and leaves below 0."""
    depths = {"0": 1}
    for test, (left, right) in enumerate(zip(lefts.split(), rights.split(), strict=True)):
        depths[left] = depths[right] = depths[str(test)] + 1
    return max(depths.values()) - 1


def _inherited_keywords(kind: type) -> set[str]:
    return {name for ancestor in kind.__mro__ for name in constructor_keywords(ancestor)[0]}


@cache
def _xgboost_parameters() -> frozenset[str]:
    """The names that XGBoost lists in its configuration."""
    from xgboost import Booster

    configurations = (Booster({"num_feature": 1, **variant}).save_config() for variant in _XGBOOST_VARIANTS)
    return frozenset(name for configuration in configurations for name in _names_in(json.loads(configuration)))


def _names_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for member in value:
            yield from _names_in(member)
    elif isinstance(value, dict):
        for name, member in value.items():
            yield from [name] if isinstance(member, str) else _names_in(member)
