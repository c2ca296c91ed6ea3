"""`RandomForestQuantileRegressor`: quantiles and prediction intervals from a random forest."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NoReturn, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike
from sklearn.tree import DecisionTreeRegressor

from silvics.arrays import Array, Bools, Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.estimators.base import Regressor
from silvics.estimators.forests.bags import Bag, common_rows
from silvics.estimators.forests.base import Forest
from silvics.estimators.forests.docstrings import with_shared_sections
from silvics.estimators.forests.leaf_targets import (
    INTERPOLATIONS,
    NO_NODE,
    LeafTargets,
    sample_leaves,
)
from silvics.estimators.forests.out_of_bag import warn_of_unjudged
from silvics.estimators.forests.parameters import is_word
from silvics.estimators.tree import TreeRegressor
from silvics.registry import defaults
from silvics.threads import map_threads

Quantiles: TypeAlias = float | Sequence[float] | Literal["mean"] | None
#: Sets the random numbers that sample a tree's leaves apart from those that grew it.
_LEAF_STREAM = 1
#: With fewer rows, the overhead of a call for each tree costs more than the cache gains.
_ROWS_TO_ROUTE_BY_TREE = 4096


@with_shared_sections(regression=True, bootstrap=True)
class RandomForestQuantileRegressor(Forest, Regressor):
    """A random forest that predicts any quantile of the target (Meinshausen 2006).

    Its trees are those of `RandomForestRegressor`, and its leaves also hold training targets,
    which a saved or pickled model therefore discloses. It takes one target and no `monotonic_cst`.

    Parameters
    ----------
    default_quantiles : float, list of floats or "mean", default=0.5
        What `predict` gives when it is not told.
    max_samples_leaf : int, float or None, default=1
        The most targets that a leaf keeps, drawn at random from its rows. A float is a share of
        all the rows, and None keeps every target.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from silvics import RandomForestQuantileRegressor
    >>> X, y = np.zeros((101, 1)), np.arange(101.0)
    >>> forest = RandomForestQuantileRegressor(1, max_samples_leaf=None, bootstrap=False)
    >>> forest.fit(X, y).predict([[0]], quantiles=[0.05, 0.5, 0.95])
    array([[ 5., 50., 95.]])
    """

    _tree_type, _sklearn_tree = TreeRegressor, DecisionTreeRegressor
    _leaf_targets: LeafTargets

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        default_quantiles: Quantiles = 0.5,
        criterion: Any = defaults.REGRESSION_CRITERION,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        max_samples_leaf: int | float | None = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        _as_quantiles(self.default_quantiles, "default_quantiles")
        if self.monotonic_cst is not None and np.any(self.monotonic_cst):
            raise ValueError(
                "monotonic_cst would hold for the mean, and not for quantiles. Leave it at None, "
                "or use RandomForestRegressor"
            )

    def _adopt_grown(self, model: Model, bags: list[Bag | None], table: Table) -> None:
        rows, known = common_rows(bags, "A quantile forest")
        if model.schema.n_targets > 1:
            raise ValueError("A quantile forest takes one target. Fit one for each column of y")
        if rows.is_weighted and not self.bootstrap:
            raise ValueError("Quantiles follow sample_weight only with bootstrap=True; set that")
        most = self.max_samples_leaf
        if isinstance(most, float):
            most = math.ceil(most * rows.n_rows)
        values, ranks = np.unique(table.target, return_inverse=True)
        ends_in, ranks = _routing(model.pool, table, self.n_jobs), ranks.astype(np.int32)

        def sample(at: int) -> tuple[Ints, Ints]:
            draws = np.repeat(np.arange(len(table)), known[at].times()[rows.in_table])
            random = np.random.default_rng((known[at].rows.settings.seed, at, _LEAF_STREAM))
            size = len(draws) if most is None else min(int(most), len(draws))
            return sample_leaves(model.trees[at], ends_in(at)[draws], ranks[draws], size, random)

        held = LeafTargets.joined(values, map_threads(sample, range(len(known)), self.n_jobs))
        super()._adopt_grown(model, bags, table)
        self._leaf_targets = held

    def _refuse_export(self) -> NoReturn:
        raise TypeError(
            f"This would describe the mean, and a {type(self).__name__} predicts quantiles. A "
            "RandomForestRegressor with the same parameters has the same trees; use that"
        )

    def export_json(self) -> NoReturn:
        """Refused, since the JSON would predict the mean."""
        self._refuse_export()

    def _arrays_to_save(self) -> dict[str, Array]:
        held = self._leaf_targets
        return {"values": held.values, "ranks": held.ranks, "spans": held.spans.ravel()}

    def _restore_arrays(self, arrays: Mapping[str, Array]) -> None:
        n_nodes = sum(tree.n_nodes for tree in self.trees_)
        values, ranks, spans = arrays["values"], arrays["ranks"], arrays["spans"]
        self._leaf_targets = LeafTargets.checked(values, ranks, spans, n_nodes)

    def predict(
        self,
        X: Any,
        quantiles: Quantiles = None,
        interpolation: str = "linear",
        *,
        weighted_leaves: bool = False,
        oob_score: bool = False,
    ) -> Floats:
        """Quantiles of the training targets in the leaves that each row reaches.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        quantiles : float, list of floats or "mean", optional
            Numbers from 0 to 1; by default `default_quantiles`. "mean" gives what
            `RandomForestRegressor` predicts.
        interpolation : {"linear", "lower", "higher", "midpoint", "nearest"}, default="linear"
            What a quantile between two targets is, as in `numpy.quantile`.
        weighted_leaves : bool, default=False
            Whether each tree's leaf has the same weight, in place of each target.
        oob_score : bool, default=False
            Whether to predict each row by the trees that did not draw it. X must then be the
            training rows, in their order.

        Returns
        -------
        array of shape (n_samples, n_quantiles), or (n_samples,) for one quantile
            The quantiles, in the order that they were asked for.
        """
        model, name = self._fitted, type(self).__name__
        wanted = _as_quantiles(self.default_quantiles if quantiles is None else quantiles)
        if not is_word(interpolation, *INTERPOLATIONS):
            raise ValueError(f"interpolation must be in {INTERPOLATIONS}, not {interpolation!r}")
        if wanted is None:
            if oob_score:
                raise ValueError("For out-of-bag means, fit with oob_score=True: oob_prediction_")
            return super().predict(X)
        table = model.table_of(self._checked_rows(X), name)
        in_bag = self._in_bag(table) if oob_score else None
        result = np.empty((len(table), len(wanted)))

        def fill(rows: slice, nodes: Array) -> None:
            if in_bag is not None:
                nodes[in_bag[:, rows]] = NO_NODE
            held = self._leaf_targets
            result[rows] = held.quantiles(nodes, wanted, interpolation, bool(weighted_leaves))

        model.pool.router.route_blocks(fill, table, self.n_jobs)
        return result[:, 0] if len(wanted) == 1 else result

    def _in_bag(self, table: Table) -> Bools:
        """Whether each tree drew each training row, `[tree, row]`."""
        rows, bags = common_rows(self._bags, "oob_score")
        if not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True; without, no row is out of bag")
        if ranked := table.schema.ranked:
            raise ValueError(
                f"{ranked} are ranked by all the training targets, so out-of-bag intervals would "
                "be too narrow. Use sklearn.model_selection.cross_val_predict"
            )
        rows.check_same(table, "oob_score")
        in_bag = np.array([bag.times() > 0 for bag in bags])
        warn_of_unjudged(np.logical_and.reduce(in_bag))
        return in_bag


def _routing(pool: Pool, table: Table, n_jobs: int | None) -> Callable[[int], Ints]:
    """A function that gives, for a tree's position, the node that each row ends in.

    One tree at a time stays in the processor's cache, but would make sparse rows dense each time.
    """
    if len(table) < _ROWS_TO_ROUTE_BY_TREE or not isinstance(table.matrix, np.ndarray):
        return list(pool.apply(table, n_jobs)).__getitem__
    dense = attrs.evolve(table, matrix=table.values)
    return lambda position: pool.trees[position].apply(dense)


def _as_quantiles(given: Any, name: str = "quantiles") -> Floats | None:
    """None stands for the mean."""
    quantiles = np.atleast_1d(given)
    if given is None or quantiles.tolist() == ["mean"]:
        return None
    are_numbers = quantiles.dtype.kind in "fiu" and quantiles.ndim == 1 and quantiles.size > 0
    if not (are_numbers and ((quantiles >= 0) & (quantiles <= 1)).all()):
        raise ValueError(f"{name} must be numbers from 0 to 1, or 'mean', not {given!r}")
    return quantiles.astype(float)
