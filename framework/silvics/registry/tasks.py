"""Whether a component is for classification, for regression or for both."""

from silvics.registry.components import declared, describe
from silvics.registry.hooks import KINDS


def task_of(kind: str, component: object) -> str:
    """Either "classification", "regression" or "any": as declared, or else as its form suggests."""
    if task := declared(component, "task"):
        return str(task)
    if declared(component, "statistics"):
        return "any"
    is_function = not any(hasattr(component, method) for method in KINDS[kind].methods)
    assumes_classes = declared(component, "convex") or declared(component, "symmetric")
    return "any" if is_function and not assumes_classes else "classification"


def check_task(kind: str, component: object, regression: bool) -> None:
    wanted, task = "regression" if regression else "classification", task_of(kind, component)
    if task not in (wanted, "any"):
        hint = (
            "" if declared(component, "task") else " If it does both, let it declare task = 'any'"
        )
        raise ValueError(
            f"The {kind} {describe(kind, component)!r} is for {task}, not {wanted}.{hint}"
        )


def check_targets(kind: str, component: object, n_targets: int) -> None:
    """Refuse several targets, unless the component is None or declares that it takes them."""
    if n_targets > 1 and component is not None and not declared(component, "several_targets"):
        raise ValueError(
            f"The {kind} {describe(kind, component)!r} takes one target, but there are "
            f"{n_targets} targets. Fit a model for each, as scikit-learn's MultiOutputClassifier "
            f"and MultiOutputRegressor do. A {kind} that takes several declares several_targets"
        )
