"""Ensembles: a pool of trees, a selection from it, and a rule that combines them."""

import copy
import numbers
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from sklearn.base import is_regressor
from sklearn.utils import _safe_indexing, indexable

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.fitting import (
    Fit,
    GrowPool,
    PoolSettings,
    SelectionSettings,
    TreeSettings,
    grow_pool,
    select_and_combine,
)
from silvics.ensemble.members import Member
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.ensemble.selection import Keep, Score, Selection, check_keep, is_search
from silvics.ensemble.stages import declared_combiner, is_dynamic
from silvics.estimators.base import (
    Classifier,
    Estimator,
    Regressor,
    check_both_or_neither,
    draw_seed,
)
from silvics.estimators.estimator_pool import EstimatorPool, holds_estimators
from silvics.estimators.fitted import (
    class_weight_of,
    constraints_of,
    dynamic_combiner_of,
    is_unfitted_forest,
    model_of,
)
from silvics.estimators.inputs import Inputs
from silvics.estimators.scoring import accuracy_on, make_score, reads_rows, score_on_rows
from silvics.estimators.sklearn_pool import SklearnForest
from silvics.estimators.tree import TreeClassifier, TreeEstimator, TreeRegressor
from silvics.protocols import AnySelector, Combiner, PoolGenerator
from silvics.registry import check_targets, declared, defaults, describe, resolve
from silvics.tree.tree import Tree

#: The share that `validation="auto"` holds out, when anything has to estimate accuracy.
HELD_OUT = 0.2


class EnsembleBase(Estimator):
    """What the ensembles share with the forests that have scikit-learn's parameters."""

    _tree_type: ClassVar[type[TreeEstimator]]
    n_jobs: int | None
    selected_: Ints
    keep_scores_: dict[int, float]

    def _template(self) -> TreeEstimator:
        """An unfitted tree with the parameters that each tree is grown by."""
        raise NotImplementedError

    def _source(self) -> PoolGenerator | Model:
        raise NotImplementedError

    def _selector(self) -> AnySelector | None:
        return None

    def _combiner(self, source: PoolGenerator | Model) -> Combiner | None:
        return _own_combiner(source)

    @property
    def trees_(self) -> tuple[Tree, ...]:
        return self._fitted.trees

    @property
    def weights_(self) -> Floats:
        return self._fitted.pool.weights

    def get_tree(self, index: int) -> TreeEstimator:
        """One of the kept trees, as a fitted estimator to print, draw or predict with."""
        alone = self._fitted.one_tree(index)
        return self._tree_type(**self._template().get_params(deep=False))._adopt(alone)

    def apply(self, X: Any) -> Ints:
        """The node `[row, tree]` that each row ends in."""
        model = self._fitted
        return model.pool.apply(model.table_of(X, type(self).__name__), self.n_jobs).T

    def tree_weights(self, X: Any) -> Floats:
        """Which trees decide each row: each kept tree's share of the vote, `[row, tree]`."""
        return self._fitted.tree_weights(X, self.n_jobs)


class EnsembleEstimator(EnsembleBase):
    """What `EnsembleClassifier` and `EnsembleRegressor` have in common."""

    _components: ClassVar[dict[str, str]] = {
        kind: kind for kind in ("pool", "selector", "combiner")
    }

    def __init__(
        self,
        tree: Any = defaults.CRITERION,
        pool: Any = defaults.POOL,
        *,
        shortlist: int | None = None,
        selector: Any = None,
        keep: Keep = "auto",
        combiner: Any = None,
        validation: str | float = "auto",
        scoring: Any = "accuracy",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.tree = tree
        self.pool = pool
        self.shortlist = shortlist
        self.selector = selector
        self.keep = keep
        self.combiner = combiner
        self.validation = validation
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        extra: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        extra_val: Any = None,
    ) -> Self:
        """Grow the pool, select from it, and combine the kept members.

        Parameters
        ----------
        X : array, data frame or sparse matrix
        y : array `[row]`, or `[row, target]` for several targets
        sample_weight : array, optional
        extra : data frame or dict of columns, optional
            Further columns for the components to see, on which no tree splits.
        X_val, y_val, extra_val : optional
            The validation rows. With them, no training row is held out.

        Returns
        -------
        self
        """
        fit_ensemble(self, Inputs(X, y, sample_weight, X_val, y_val, extra, extra_val))
        return self

    @property
    def members_(self) -> list[Any]:
        return [self._as_estimator(member) for member in self._fitted.pool.members]

    def _as_estimator(self, member: Tree | Member) -> Any:
        if isinstance(member, Tree):
            return member
        inner: Any = member.predictor
        if isinstance(inner, Pool):
            inner = attrs.evolve(self._fitted, pool=inner, dynamic=None)
        elif not isinstance(inner := inner.model, Model):
            return inner
        estimator = type(self)(n_jobs=self.n_jobs)
        estimator.selected_, estimator.keep_scores_ = np.arange(len(inner.pool)), {}
        return estimator._adopt(inner)

    def _set_options(self, owner: str, options: dict[str, Any]) -> None:
        if owner == "tree":
            self.tree = self._template()
        elif owner == "pool" and isinstance(self.pool, list | tuple):
            raise ValueError(
                f"A list of estimators has no option {next(iter(options))!r}. To search among "
                "their settings, give several lists as pool, or put each setting in the one list"
            )
        super()._set_options(owner, options)

    def _template(self) -> TreeEstimator:
        if (inner := self._unfitted_pool()) is not None:
            return inner._template()
        if hasattr(self.tree, "fit") and not isinstance(self.tree, self._tree_type):
            raise TypeError(
                f"tree must be a Silvics {self._tree_type.__name__} or a criterion, not {self.tree}"
            )
        return self.tree if isinstance(self.tree, self._tree_type) else self._tree_type(self.tree)

    def _unfitted_pool(self) -> EnsembleBase | None:
        """The pool if it is an ensemble that is yet to be grown, as cross-validation leaves one."""
        inner = self.pool
        if not isinstance(inner, EnsembleBase) or hasattr(inner, "model_"):
            return None
        if inner._selector() is not None:
            raise ValueError(
                f"The pool is an unfitted {type(inner).__name__} that selects among its own trees. "
                "Give its tree and pool to this ensemble instead, or fit it first"
            )
        return inner

    def _check_parameters(self) -> None:
        """Raise what `fit` would for a parameter that is wrong whatever the data."""
        self._settings(has_validation=False, seed=0)

    def _settings(self, has_validation: bool, seed: int) -> tuple[PoolSettings, SelectionSettings]:
        """The parameters, checked and resolved before any tree is grown."""
        self._check_settings()
        tree, source, selector = self._template()._settings(), self._source(), self._selector()
        combiner = self._combiner(source)
        self._check_nothing_is_undone(tree, source, combiner)
        is_fitted = isinstance(source, Model) or declared(source, "any_fitted")
        chosen_by_user = selector, None if self.combiner is None else combiner
        judges = any(declared(each, "needs_validation") for each in chosen_by_user)
        estimates = (selector is not None and is_search(self.keep)) or is_dynamic(combiner)
        if isinstance(source, Model) and not source.pool.all_trees:  # whole models, as in a list
            estimates = estimates or selector is not None or self.shortlist is not None
        if declared(source, "out_of_sample") and not is_fitted:
            # A function of the user's may ask the model about any rows, and so needs unseen ones.
            judges, estimates = False, estimates and reads_rows(self.scoring)
        held_out = 0.0 if has_validation else self._held_out(judges or estimates)
        if held_out and is_fitted:
            raise ValueError(
                "This pool was fitted elsewhere, so it is not known which rows it saw, and none "
                "can be held out to estimate accuracy. Pass X_val and y_val to fit; or, if the "
                "pool never saw X, set validation='training'; or, for a pool of trees, give a "
                "fixed keep and a combiner that does not judge them"
            )
        score = make_score(self.scoring)
        on_validation = has_validation or judges or self.validation != "auto"
        keeps_all = selector is None and self.shortlist is None and not on_validation
        if keeps_all and not is_dynamic(combiner) and combiner == _own_combiner(source):
            combiner = None  # the whole pool has that rule already
        class_weight = class_weight_of(self.pool) or tree.class_weight
        return PoolSettings(tree, source, held_out, seed, class_weight), SelectionSettings(
            selector, combiner, self.keep, score, self.shortlist, on_validation
        )

    def _check_nothing_is_undone(
        self, tree: TreeSettings, source: PoolGenerator | Model, combiner: Combiner | None
    ) -> None:
        """Refuse a pool or a combiner that would ignore what the user asked of the trees."""
        is_monotonic = tree.limits.monotonic_cst or constraints_of(self.pool)
        if is_monotonic and (is_dynamic(combiner) or declared(combiner, "needs_trees")):
            raise ValueError(
                f"monotonic_cst need not hold under {describe('combiner', combiner)!r}. Use a "
                "combiner that gives whole trees fixed weights, such as average or caruana"
            )
        if declared(source, "own_criterion"):
            given, usual = describe("criterion", tree.criterion), self._tree_type().criterion
            if given != usual:
                raise ValueError(
                    f"The pool {describe('pool', source)!r} has a criterion of its own, and would "
                    f"ignore {given!r}. Leave the criterion at {usual!r}, or use another pool"
                )

    def _methods(self) -> list[object]:
        if hasattr(self.pool, "fit") or holds_estimators(self.pool):
            return [self.pool]  # which is not converted just to be asked
        source = self._source()
        return [*self._template()._methods(), source, self._selector(), self._combiner(source)]

    def _source(self) -> PoolGenerator | Model:
        if holds_estimators(self.pool):
            in_sample = self.validation == "training"
            return EstimatorPool.checked(self.pool, self._regression, in_sample)
        if not hasattr(self.pool, "fit"):
            return self._suited("pool", resolve("pool", self.pool))
        if is_regressor(self.pool) != self._regression:
            raise TypeError(
                f"A {type(self.pool).__name__} cannot serve as a pool for {type(self).__name__}"
            )
        if (inner := self._unfitted_pool()) is not None:
            return inner._source()
        return SklearnForest(self.pool) if is_unfitted_forest(self.pool) else model_of(self.pool)

    def _selector(self) -> AnySelector | None:
        selector = self.selector
        if selector is None and self.keep != "auto":
            is_mixed = holds_estimators(self.pool)
            selector = defaults.SELECTOR_BY_LABELS if is_mixed else defaults.SELECTOR
        return None if selector is None else self._suited("selector", resolve("selector", selector))

    def _combiner(self, source: PoolGenerator | Model) -> Combiner | None:
        if self.combiner is not None:
            return self._suited("combiner", resolve("combiner", self.combiner))
        if (inner := self._unfitted_pool()) is not None:
            return inner._combiner(source)
        return dynamic_combiner_of(self.pool) or _own_combiner(source)

    def _held_out(self, estimates: bool) -> float:
        if self.validation == "training":
            return 0.0
        if self.validation == "auto":
            return HELD_OUT if estimates else 0.0
        return float(self.validation)

    def _check_settings(self) -> None:
        check_keep(self.keep)
        share = isinstance(self.validation, float | np.floating) and 0 < self.validation < 1
        if not share and self.validation not in ("auto", "training"):
            raise ValueError(
                f"validation must be 'auto', 'training' or a share below 1, not {self.validation!r}"
            )
        if self.shortlist is not None and not (
            isinstance(self.shortlist, numbers.Integral) and self.shortlist > 0
        ):
            raise ValueError(f"shortlist must be None or a number of trees, not {self.shortlist!r}")


class EnsembleClassifier(EnsembleEstimator, Classifier):
    """An ensemble for classes, in which every stage is a plugin. By default, a random forest.

    A pool grows the members, a selector may pick some of them, and a combiner joins their
    predictions. Each stage is a name, a spec such as "cluster(measure=kappa)", or an object.

    Parameters
    ----------
    tree : TreeClassifier or criterion, default "gini"
        How each tree is grown. A setting that is made here overrides the pool's.
    pool : pool generator, forest or list of estimators, default "random_forest"
        A forest may be a Silvics ensemble or scikit-learn's. Forests and estimators that are
        fitted are taken as they are, and the others are fitted by `fit`.
    shortlist : int, optional
        Select among this many of the most accurate members only.
    selector : selector, optional
        None keeps every member; but if `keep` is given it is "mimic", or for a list of
        estimators "greedy".
    keep : int, float, pair of either, or "auto", default "auto"
        A count of members, a share of them, or a range to search. With a selector, "auto" searches
        10% to 60% of the candidates in steps of 5%.
    combiner : combiner, optional
        None is the pool's own.
    validation : "auto", "training" or float, default "auto"
        The rows that the selector and the combiner see: the training rows, or a share that is held
        out. "auto" holds out a fifth only to search for `keep`, or for a component that needs it.
    scoring : str or scorer, default "accuracy"
        The scikit-learn scorer that a search for `keep` maximises.
    n_jobs : int, optional
        The number of threads; -1 is all cores. The result does not depend on it.
    random_state : int or generator, optional
        The seed of all that is random.

    Attributes
    ----------
    trees_ : tuple of Tree
        The kept members, as components see them.
    members_ : list
        The same, with a fitted estimator for each member that is no tree.
    weights_ : array
        The weight of each kept member.
    selected_ : array
        The kept members' positions in the pool.
    keep_scores_ : dict
        The validation score of each size that was searched.
    feature_importances_ : array
        The weighted mean of the trees' importances.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import silvics
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = silvics.EnsembleClassifier(pool="bagging", selector="cluster", keep=5).fit(X, y)
    >>> len(model.trees_)
    5
    """

    _tree_type = TreeClassifier


class EnsembleRegressor(EnsembleEstimator, Regressor):
    """An ensemble for numbers, in which every stage is a plugin. By default, a random forest.

    A pool grows the members, a selector may pick some of them, and a combiner joins their
    predictions. Each stage is a name, a spec such as "cluster(measure=kappa)", or an object.

    Parameters
    ----------
    tree : TreeRegressor or criterion, default "squared_error"
        How each tree is grown. A setting that is made here overrides the pool's.
    pool : pool generator, forest or list of estimators, default "random_forest"
        A forest may be a Silvics ensemble or scikit-learn's. Forests and estimators that are
        fitted are taken as they are, and the others are fitted by `fit`.
    shortlist : int, optional
        Select among this many of the most accurate members only.
    selector : selector, optional
        None keeps every member; but if `keep` is given it is "mimic", or for a list of
        estimators "greedy".
    keep : int, float, pair of either, or "auto", default "auto"
        A count of members, a share of them, or a range to search. With a selector, "auto" searches
        10% to 60% of the candidates in steps of 5%.
    combiner : combiner, optional
        None is the pool's own.
    validation : "auto", "training" or float, default "auto"
        The rows that the selector and the combiner see: the training rows, or a share that is held
        out. "auto" holds out a fifth only to search for `keep`, or for a component that needs it.
    scoring : str or scorer, default "r2"
        The scikit-learn scorer that a search for `keep` maximises.
    n_jobs : int, optional
        The number of threads; -1 is all cores. The result does not depend on it.
    random_state : int or generator, optional
        The seed of all that is random.

    Attributes
    ----------
    trees_ : tuple of Tree
        The kept members, as components see them.
    members_ : list
        The same, with a fitted estimator for each member that is no tree.
    weights_ : array
        The weight of each kept member.
    selected_ : array
        The kept members' positions in the pool.
    keep_scores_ : dict
        The validation score of each size that was searched.
    feature_importances_ : array
        The weighted mean of the trees' importances.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import silvics
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = silvics.EnsembleRegressor(pool="bagging", selector="cluster", keep=5).fit(X, y)
    >>> len(model.trees_)
    5
    """

    _tree_type = TreeRegressor

    def __init__(
        self,
        tree: Any = defaults.REGRESSION_CRITERION,
        pool: Any = defaults.POOL,
        *,
        shortlist: int | None = None,
        selector: Any = None,
        keep: Keep = "auto",
        combiner: Any = None,
        validation: str | float = "auto",
        scoring: Any = "r2",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            tree,
            pool,
            shortlist=shortlist,
            selector=selector,
            keep=keep,
            combiner=combiner,
            validation=validation,
            scoring=scoring,
            n_jobs=n_jobs,
            random_state=random_state,
        )


def _own_combiner(source: PoolGenerator | Model) -> Combiner | None:
    return None if isinstance(source, Model) else declared_combiner(source)


def fit_ensemble(estimator: EnsembleEstimator, inputs: Inputs, grow: GrowPool = grow_pool) -> Fit:
    """What `estimator.fit` does, for a caller who shares pools or wants the selector's evidence."""
    check_both_or_neither(inputs.X_val, inputs.y_val)
    seed = draw_seed(estimator.random_state)
    pool, selection = estimator._settings(inputs.X_val is not None, seed)
    if isinstance(pool.source, Model):
        table, notation = inputs.table_for(pool.source), pool.source.notation
    else:
        table = estimator._template()._table(inputs)
        notation = inputs.notation
    check_targets("selector", selection.selector, table.n_targets)  # before any tree is grown
    check_targets("combiner", selection.combiner, table.n_targets)
    grown = grow(pool, table, inputs.validation_table(table), estimator.n_jobs)
    if reads_rows(estimator.scoring):
        score = _score_on_rows(estimator, inputs, grown.validation.table)
        selection = attrs.evolve(selection, score=score)
    elif estimator.scoring == "accuracy":  # any other scorer says itself what the classes are worth
        selection = attrs.evolve(selection, score=accuracy_on(grown.validation))
    fit = select_and_combine(selection, grown, notation)
    estimator.selected_, estimator.keep_scores_ = fit.selected, fit.keep_scores
    estimator._adopt(fit.model)
    return fit


def _score_on_rows(estimator: EnsembleEstimator, inputs: Inputs, judged: Table) -> Score:
    """For a scorer of the user's own, which gets the validation rows as the user gave them."""
    X, y = (inputs.X, inputs.y) if inputs.X_val is None else (inputs.X_val, inputs.y_val)
    if judged.source is not None and (rows := judged.source.positions) is not None:
        X, y = (_safe_indexing(each, rows) for each in indexable(X, y))

    def estimator_of(selection: Selection) -> EnsembleEstimator:
        model = Model(judged.schema, judged.classes, selection.pool, selection.dynamic)
        candidate = copy.copy(estimator)
        candidate.selected_, candidate.keep_scores_ = selection.kept, {}
        return candidate._adopt(model)

    return score_on_rows(estimator.scoring, X, y, estimator_of)


def held_out_share(estimator: EnsembleEstimator) -> float:
    """The share of the rows that `estimator.fit(X, y)` keeps from its trees."""
    return estimator._settings(has_validation=False, seed=0)[0].held_out
