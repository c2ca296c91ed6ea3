"""What other libraries read from a fitted scikit-learn forest, given from a Silvics model."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import attrs
import numpy as np
import scipy.sparse
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import check_is_fitted

from silvics.arrays import Floats, Ints
from silvics.ensemble.model import Model
from silvics.estimators.ensemble import EnsembleBase
from silvics.estimators.fitted import model_of
from silvics.estimators.forests.bags import Bag, BagReplay
from silvics.estimators.forests.inputs import with_names_checked
from silvics.estimators.forests.parameters import TREE_LIMITS
from silvics.formats.sklearn_export import sklearn_trees

#: What holds of one fit's very trees, and not of any that take their place.
_OF_THE_TREES = (
    "_converted", "_sample_weight", "oob_score_", "oob_decision_function_", "oob_prediction_",
)  # fmt: skip
#: Tools that list an object, such as a notebook's display, must not compute these.
_COMPUTED_ON_DEMAND = ("_converted", "estimators_", "estimators_samples_")


class ForestInterface(EnsembleBase):
    """The attributes and methods of scikit-learn's forests, but for `fit`."""

    estimator_params = (*TREE_LIMITS, "criterion", "min_impurity_decrease", "ccp_alpha")
    _sklearn_tree: ClassVar[type[BaseDecisionTree]]
    _auto_request_sample_weight = True  # as scikit-learn's own do under metadata routing
    n_estimators: int
    warm_start: bool
    #: Each tree's sample; None where it is not known.
    _bags: tuple[Bag | None, ...]

    def _adopt(self, model: Model) -> Self:
        for name in _OF_THE_TREES:
            self.__dict__.pop(name, None)
        if self.n_estimators != len(model.trees):  # after `shrink`
            self.n_estimators = len(model.trees)
        self._bags = (None,) * len(model.trees)
        return super()._adopt(model)

    @property
    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        return self.model_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's forest asks one of its trees, which would answer for a wrong criterion.
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_converted"}

    def __dir__(self) -> list[str]:
        names = (name for name in object.__dir__(self) if name not in _COMPUTED_ON_DEMAND)
        return [name for name in names if hasattr(self, name)]

    def __bool__(self) -> bool:
        return True  # or `__len__` would be asked, of a forest that may not be fitted

    def __len__(self) -> int:
        """The number of trees."""
        return len(self.trees_)

    def __getitem__(self, index: int | slice) -> Any:
        """The same as `estimators_[index]`."""
        return self.estimators_[index]

    def __iter__(self) -> Iterator[BaseDecisionTree]:
        """Iterate over `estimators_`."""
        return iter(self.estimators_)

    @property
    def estimator(self) -> BaseDecisionTree:
        """An unfitted scikit-learn tree of the kind that `estimators_` holds."""
        return self._sklearn_tree()

    @property
    def estimator_(self) -> BaseDecisionTree:
        """The same as `estimator`, once the forest is fitted."""
        check_is_fitted(self, "model_")
        return self.estimator

    @property
    def estimators_(self) -> Sequence[BaseDecisionTree]:
        """The trees as scikit-learn's, converted on first use. `get_tree` gives Silvics's own.

        It is a ValueError if scikit-learn's trees cannot hold the model, as with categorical
        features. Assigning some of these trees keeps those alone; editing one changes nothing.
        """
        return self._converted

    @estimators_.setter
    def estimators_(self, trees: Sequence[BaseDecisionTree]) -> None:
        model, trees = model_of(self), tuple(trees)
        position_of = {id(tree): at for at, tree in enumerate(self._converted)}
        if not trees or not all(id(tree) in position_of for tree in trees):
            raise ValueError(
                "estimators_ can only be set to some of this forest's own trees. warm_start adds "
                "trees, and silvics.to_sklearn gives a forest that can be edited freely"
            )
        kept, bags = np.array([position_of[id(tree)] for tree in trees]), self._bags
        wanted = self.n_estimators if self.warm_start else len(kept)  # the next fit fills it up
        self._adopt(attrs.evolve(model, pool=model.pool.only(kept)))
        self.selected_, self._bags = self.selected_[kept], tuple(bags[at] for at in kept)
        self._converted, self.n_estimators = trees, wanted

    @cached_property
    def _converted(self) -> tuple[BaseDecisionTree, ...]:
        model, parameters = self._fitted, vars(self)
        try:
            trees = sklearn_trees(model, parameters, kind=self._sklearn_tree)
        except ValueError as reason:
            raise ValueError(
                f"This {type(self).__name__} has no estimators_. {reason}. Its get_tree(i) gives "
                "a tree to print, draw or predict with, and silvics.explain gives SHAP values"
            ) from None
        for position, (tree, bag) in enumerate(zip(trees, self._bags)):
            tree.random_state = BagReplay(bag, position)
        return tuple(trees)

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows that each tree drew, ascending and with repeats."""
        check_is_fitted(self, "model_")
        samples = [bag.draws() for bag in self._bags if bag is not None]
        if len(samples) < len(self):
            raise AttributeError("estimators_samples_ is set by fit, and lost in shrink and save")
        return samples

    def _checked_rows(self, X: Any) -> Any:
        return with_names_checked(X, self._fitted.schema, type(self).__name__)

    def _outputs(self, X: Any) -> Floats:
        return super()._outputs(self._checked_rows(X))

    def apply(self, X: Any) -> Ints:
        """The node that each row ends in, in each tree.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        array of shape (n_samples, n_estimators)
            Nodes, numbered as in `trees_` and `estimators_`.
        """
        return super().apply(self._checked_rows(X))

    def decision_path(self, X: Any) -> tuple[Any, Ints]:
        """The nodes that each row passes.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        indicator : sparse matrix of shape (n_samples, n_nodes)
            1 where a row passes a node. The nodes of all trees are side by side.
        n_nodes_ptr : array of shape (n_estimators + 1,)
            Each tree's first column, and then the number of columns.
        """
        starts = np.cumsum([0, *(tree.n_nodes for tree in self.trees_)])
        parents = np.concatenate([tree.parents + at for tree, at in zip(self.trees_, starts)])
        parents[starts[:-1]] = -1
        ends = self.apply(X) + starts[:-1]
        rows, nodes, passed = np.repeat(np.arange(len(ends)), ends.shape[1]), ends.ravel(), []
        while len(nodes):
            passed.append((rows, nodes))
            goes_on = parents[nodes] >= 0
            rows, nodes = rows[goes_on], parents[nodes[goes_on]]
        rows, nodes = map(np.concatenate, zip(*passed))
        cells = np.ones(len(rows), np.intp), (rows, nodes)
        return scipy.sparse.csr_matrix(cells, shape=(len(ends), starts[-1])), starts
