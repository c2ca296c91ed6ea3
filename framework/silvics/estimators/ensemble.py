"""`EnsembleClassifier`: a pool of trees, a selection from it, and a rule that combines them."""

import numbers
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.encoding import as_source, encode_table
from silvics.data.labels import as_labels
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.ensemble.selection import Chooser, Score, check_keep, hold_out, is_search, sizes_for
from silvics.ensemble.stages import generate_pool, is_dynamic, own_combiner
from silvics.estimators.base import Classifier, check_both_or_neither, draw_seed
from silvics.estimators.fitted import dynamic_combiner_of, model_of
from silvics.estimators.scoring import make_score
from silvics.estimators.tree import TreeClassifier
from silvics.registry import defaults, resolve
from silvics.tree.tree import Tree

#: The share that `validation="auto"` holds out, when anything has to estimate accuracy.
HELD_OUT = 0.2


class _Data(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any = None
    X_val: Any = None
    y_val: Any = None


class _Plan(NamedTuple):
    """The parameters, checked and resolved before any tree is grown."""

    generator: Any  #: None for a pool that is fitted already
    selector: Any  #: None keeps every candidate
    combiner: Any  #: None keeps a fitted pool's own rule
    held_out: float  #: the share of the rows that the trees do not see
    score: Score | None  #: None unless `keep` is searched


class _Prepared(NamedTuple):
    """The pool on the rows that it grew on, and on the validation rows, which may be the same."""

    training: Evidence
    validation: Evidence


class EnsembleClassifier(Classifier):
    """An ensemble of trees in which every stage is a plugin. By default, a random forest.

    Parameters
    ----------
    tree : a TreeClassifier, or whatever its `criterion` takes
    pool : name, spec or instance of a pool generator; or a fitted forest, ours or scikit-learn's
    shortlist : int
        Select among this many of the most accurate trees. None is all.
    selector : name, spec, instance or function
        None keeps every tree, unless `keep` is given, which then uses the selector of `shrink`.
    keep : a count, a share, a range of either to search, or "auto"
        "auto" searches 10% to 60% of the candidates in steps of 5%.
    combiner : name, spec or instance
        None is the pool's own.
    validation : "auto", "training", or a share to hold out
        The rows that the selector and combiner see. Under "auto" they see the training rows, and a
        stratified fifth is held out only to search for `keep` or to fit a dynamic rule.
    scoring : the name of a scikit-learn scorer, or a scorer
        What the search for `keep` maximises.
    n_jobs, random_state
        As in scikit-learn. The result does not depend on `n_jobs`.

    Attributes
    ----------
    trees_ : tuple of Tree
        The kept trees.
    selected_ : array
        Their positions in the pool.
    keep_scores_ : dict
        The validation score of each size that was searched.
    classes_, n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn.
    """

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
        keep: Any = "auto",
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
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Grow, select and combine. `X_val` and `y_val`, if given, are the validation rows."""
        data = _Data(X, y, sample_weight, X_val, y_val)
        plan = self._plan(data)
        return self._finish(plan, self._prepare(plan, data), data)

    def _set_options(self, owner: str, options: dict[str, Any]) -> None:
        if owner == "tree":
            self.tree = self._template()
        super()._set_options(owner, options)

    def _template(self) -> TreeClassifier:
        if hasattr(self.tree, "fit") and not isinstance(self.tree, TreeClassifier):
            raise TypeError(
                f"tree must be a Silvics TreeClassifier or a criterion, not {self.tree}"
            )
        return self.tree if isinstance(self.tree, TreeClassifier) else TreeClassifier(self.tree)

    def _check_parameters(self) -> None:
        """Raise what `fit` would for a parameter that is wrong whatever the data."""
        self._template()._check_parameters()
        self._plan(_Data(X=None, y=None))

    def _plan(self, data: _Data) -> _Plan:
        self._check_settings(data)
        generator = None if hasattr(self.pool, "fit") else resolve("pool", self.pool)
        selector, combiner = self._selector(), self._combiner(generator)
        searches = selector is not None and is_search(self.keep)
        held_out = self._held_out(estimates=searches or is_dynamic(combiner), data=data)
        if held_out and generator is None:
            raise ValueError(
                "This pool was fitted elsewhere, so it is not known which rows it saw, and none "
                "can be held out to estimate accuracy. Pass X_val and y_val to fit; or, if the "
                "pool never saw X, set validation='training'; or give a fixed keep and no dynamic "
                "combiner"
            )
        score = make_score(self.scoring)
        return _Plan(generator, selector, combiner, held_out, score if searches else None)

    def _selector(self) -> Any:
        if self.selector is not None:
            return resolve("selector", self.selector)
        return None if self.keep == "auto" else resolve("selector", defaults.SELECTOR)

    def _combiner(self, generator: Any) -> Any:
        if self.combiner is not None:
            return resolve("combiner", self.combiner)
        return dynamic_combiner_of(self.pool) if generator is None else own_combiner(generator)

    def _held_out(self, estimates: bool, data: _Data) -> float:
        if data.X_val is not None or self.validation == "training":
            return 0.0
        if self.validation == "auto":
            return HELD_OUT if estimates else 0.0
        return float(self.validation)

    def _check_settings(self, data: _Data) -> None:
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
        check_both_or_neither(data.X_val, data.y_val)

    def _prepare(self, plan: _Plan, data: _Data) -> _Prepared:
        seed = draw_seed(self.random_state)
        if plan.generator is None:
            model, held = model_of(self.pool), None
            table = encode_table(data.X, model.schema, model.classes, data.y, data.sample_weight)
            pool = model.pool
        else:
            pool, table, held = self._grow(plan, data, seed)
        if data.X_val is not None:
            held = encode_table(data.X_val, table.schema, table.classes, data.y_val)
        training = Evidence(pool, table, seed, self.n_jobs)
        return _Prepared(training, training if held is None else training.on(held))

    def _grow(self, plan: _Plan, data: _Data, seed: int) -> tuple[Pool, Table, Table | None]:
        """The pool, the rows that it grew on, and any that were held out."""
        tree, held, more_labels = self._template(), None, []
        if data.X_val is not None:  # a class that only they have still gets its column
            more_labels.append(as_labels(data.y_val, as_source(data.X_val).shape[0]))
        table = tree._learn_table(data.X, data.y, data.sample_weight, *more_labels)
        if plan.held_out:
            table, held = hold_out(table, plan.held_out, seed)
        weighed = tree._weigh_classes(table)
        grower = tree._grower(weighed, self.n_jobs)
        return generate_pool(plan.generator, weighed, grower, seed), table, held

    def _finish(self, plan: _Plan, prepared: _Prepared, data: _Data) -> Self:
        # Under "auto" the held-out rows only judge, so that the search is not flattered.
        only_judge = self.validation == "auto" and data.X_val is None
        evidence = prepared.training if only_judge else prepared.validation
        chooser = Chooser(evidence, prepared.validation, plan.selector, plan.combiner)
        chooser = chooser.shortlisted(self.shortlist)
        sizes = sizes_for(self.keep, len(chooser.positions))
        if plan.score is not None:
            selection, scores = chooser.best(sizes, plan.score)
        else:
            selection, scores = next(chooser.selections(sizes)), {}
        self.selected_, self.keep_scores_ = selection.kept, scores
        model = Model(
            evidence.table.schema, evidence.table.classes, selection.trees, selection.rule
        )
        model.pool.share_router(evidence.pool)
        return self._adopt(model)

    @property
    def trees_(self) -> tuple[Tree, ...]:
        return self._fitted.trees

    def get_tree(self, index: int) -> TreeClassifier:
        """One of the kept trees, as a fitted classifier to print, draw or predict with."""
        model = self._fitted
        alone = Model.of_tree(model.schema, model.classes, model.trees[index])
        return TreeClassifier(**self._template().get_params(deep=False))._adopt(alone)

    def apply(self, X: Any) -> Ints:
        """The node `[row, tree]` that each row ends in."""
        model = self._fitted
        return model.pool.apply(model.table_of(X, type(self).__name__), self.n_jobs).T

    def tree_weights(self, X: Any) -> Floats:
        """Which trees decide each row: each kept tree's share of the say, `[row, tree]`."""
        return self._fitted.tree_weights(X, self.n_jobs)
