"""Build an estimator from a model spec."""

from typing import Any

from silvics.estimators.ensemble import EnsembleClassifier
from silvics.estimators.tree import TreeClassifier
from silvics.registry import parse_spec, resolve, suggest

_ESTIMATORS: dict[str, Any] = {"tree": TreeClassifier, "ensemble": EnsembleClassifier}


def build_model(spec: str) -> Any:
    """The unfitted estimator for a criterion's spec, `tree(...)` or `ensemble(...)`.

    Every name and option in it is checked now, before any work is done.
    """
    name, options = parse_spec(spec)
    if name not in _ESTIMATORS:
        try:
            resolve("criterion", spec)
        except ValueError as error:
            hint = "A model is a criterion, tree(...), or ensemble(pool=..., selector=...)"
            raise ValueError(f"{error}\n{hint}.") from None
        return TreeClassifier(spec)
    estimator = _ESTIMATORS[name]()
    known = estimator.get_params()
    for option in options:
        if option not in known:
            raise ValueError(f"{name}(...) has no option {option!r}. {suggest(option, known)}")
    if "tree" in options:
        options["tree"] = build_model(str(options["tree"]))
    estimator.set_params(**options)._check_parameters()
    return estimator
