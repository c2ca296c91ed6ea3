"""The hooks by which a plugin announces its components. Each returns `{name: class}`."""

from types import SimpleNamespace
from typing import NamedTuple

import pluggy

from silvics import protocols

#: The version of the names that plugins rely on. A plugin states its own as `SILVICS_API`.
API_VERSION = 3
#: The oldest version whose plugins all still work. It goes up only when a change breaks them.
OLDEST_API_VERSION = 1

hookimpl = pluggy.HookimplMarker("silvics")
_hookspec = pluggy.HookspecMarker("silvics")


class Kind(NamedTuple):
    """How a kind of component is announced and recognised."""

    hook: str
    protocols: tuple[type, ...]  #: a component follows one of these
    declarations: tuple[str, ...] = ()  #: the attributes that `protocols` gives a meaning
    may_be_function: bool = False

    @property
    def methods(self) -> tuple[str, ...]:
        """A component has one of these."""
        return tuple(name for each in self.protocols for name in vars(each) if name[0] != "_")


_TASKS = ("task", "several_targets")
_NEEDS = ("needs_trees", "needs_validation")
_OF_SCORES = ("convex", "symmetric", "scores_impurity")
_OF_GROWTH = ("pruner", "textbook_nominal", "nominal_split", "missing", "feature_costs")

KINDS = {
    "criterion": Kind(
        "silvics_criteria",
        (protocols.SplitCriterion,),
        (*_OF_SCORES, *_OF_GROWTH, *_TASKS),
        may_be_function=True,
    ),
    "pruner": Kind("silvics_pruners", (protocols.TreePruner,), _TASKS),
    "discretiser": Kind("silvics_discretisers", (protocols.Discretiser,), ("several_targets",)),
    "measure": Kind(
        "silvics_measures",
        (protocols.MatrixMeasure, protocols.PairMeasure),
        ("axioms", "needs_labels", "needs_trees", *_TASKS),
        may_be_function=True,
    ),
    "pool": Kind(
        "silvics_pools",
        (protocols.PoolGenerator,),
        ("combiner", "out_of_sample", "own_criterion", *_TASKS),
    ),
    "selector": Kind(
        "silvics_selectors", (protocols.Selector,), (*_NEEDS, *_TASKS), may_be_function=True
    ),
    "combiner": Kind("silvics_combiners", (protocols.Combiner,), (*_NEEDS, *_TASKS)),
    "metric": Kind(
        "silvics_metrics",
        (protocols.Metric,),
        ("higher_is_better", "task", "needs", "title", "percent"),
        may_be_function=True,
    ),
    "model": Kind("silvics_models", ()),
    "study": Kind("silvics_studies", ()),
}

#: For pluggy, which refuses a plugin that misspells a hook or gives it a parameter.
HOOKSPECS = SimpleNamespace(**{kind.hook: _hookspec(lambda: None) for kind in KINDS.values()})
