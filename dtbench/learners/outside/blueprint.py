"""Any class with `fit` and `predict`, held so that scikit-learn can copy it and set its parameters."""

from copy import copy, deepcopy
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags, get_tags

from dtbench.learners.outside.lookup import first_line, package_adapter
from dtbench.learners.outside.protocol import constructor_keywords
from dtbench.runtime.errors import InputError

_TASKS = {"classifier": "classification", "regressor": "regression"}


class Blueprint:
    """A class and its keywords. Each fit gets an object straight from the constructor.

    Many classes hide keywords from `get_params`, act on them in `__init__`, or have no `get_params` at all, so a copy
    or a `set_params` would give another learner than the one that was asked for.
    """

    def __init__(self, kind: type, regression: bool) -> None:
        self.stands_for = kind
        self.regression = regression
        self._settings: dict[str, Any] = {}
        self._input_tags = InputTags()

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._settings.items())
        return f"{self.stands_for.__name__}({settings})"

    def __sklearn_clone__(self) -> "Blueprint":
        twin = copy(self)
        twin._settings = {name: clone(value, safe=False) for name, value in self._settings.items()}
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = Tags("regressor" if self.regression else "classifier", TargetTags(required=True))
        tags.input_tags = self._input_tags
        if self.regression:
            tags.regressor_tags = RegressorTags()
        else:
            tags.classifier_tags = ClassifierTags()
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords that the constructor names or was given."""
        return constructor_keywords(self.stands_for)[0] | self._all_settings()

    def set_params(self, **settings: Any) -> "Blueprint":
        """Add keywords. One such as `estimator__max_depth` is set on the object once it is made."""
        self._settings.update(settings)
        return self

    def keywords(self) -> tuple[set[str], bool]:
        """The keywords that it is known to take, and whether it may take any other."""
        named, takes_others = constructor_keywords(self.stands_for)
        others = package_adapter(self.stands_for).keywords(self.stands_for) if takes_others else ()
        return {*named, *(others or ())}, others is None

    def build(self) -> Any:
        """A new, unfitted object."""
        settings = self._all_settings()
        nested = {name: settings.pop(name) for name in list(settings) if "__" in name}
        model = package_adapter(self.stands_for).build(self.stands_for, settings, self.regression)
        if nested:
            model.set_params(**nested)
        return model

    def try_out(self, name: str) -> str | None:
        """Make one object, and note what input it takes. Returns the task that it declares, if any."""
        try:
            model = clone(self).build()
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot make {name}: {first_line(error)}") from None
        for method in ("fit", "predict"):
            if not callable(getattr(model, method, None)):
                raise InputError(f"{name} is not a learner: it has no {method} method")
        try:
            tags = get_tags(model)
        except AttributeError:  # it does not build on scikit-learn's base class
            declared = None
        else:
            self._input_tags = tags.input_tags
            declared = tags.estimator_type
        declared = declared or _older_declaration(model)
        return package_adapter(self.stands_for).task(self.stands_for) or (declared and _TASKS.get(declared, declared))

    def form(self) -> str:
        """The best form of table that it takes."""
        reads_categories = self._input_tags.categorical and self._input_tags.allow_nan
        by_tags = "categories" if reads_categories else "indicators"
        return package_adapter(self.stands_for).form(self.stands_for) or by_tags

    def _all_settings(self) -> dict[str, Any]:
        defaults = package_adapter(self.stands_for).defaults
        return {**defaults, **self._settings}


class Copied(Blueprint):
    """An object that its user has made. Each fit gets a deep copy, and its parameters are its attributes."""

    def __init__(self, original: Any, regression: bool) -> None:
        super().__init__(type(original), regression)
        self._original = original

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        attributes = getattr(self._original, "__dict__", {})
        named = constructor_keywords(self.stands_for)[0]
        return {name: attributes[name] for name in named if name in attributes} | self._settings

    def __sklearn_clone__(self) -> "Blueprint":
        return deepcopy(self)  # its parts may be seeded in place

    def build(self) -> Any:
        model = deepcopy(self._original)
        for name, value in self._settings.items():
            setattr(model, name, value)
        return model


def _older_declaration(model: Any) -> str | None:
    """A mixin that comes after scikit-learn's base class is left out of the tags."""
    if isinstance(model, ClassifierMixin):
        return "classifier"
    if isinstance(model, RegressorMixin):
        return "regressor"
    return getattr(model, "_estimator_type", None)
