"""The only names of methods that the framework knows: what is used when the user names none."""

CRITERION = "gini"
REGRESSION_CRITERION = "squared_error"
MEASURE = "wjd"
POOL = "random_forest"
#: The pool of `ExtraTreesClassifier` and `ExtraTreesRegressor`.
EXTRA_TREES = "extra_trees"
#: What scikit-learn's `ccp_alpha` and `min_impurity_decrease` ask for.
IMPURITY_PRUNER = "cost_complexity"
#: The criteria that this pruner measures by their own impurity, and not by Gini's or the variance.
OWN_IMPURITY = ("entropy", "poisson")
#: scikit-learn's other names for criteria.
SKLEARN_CRITERIA = {"log_loss": "entropy", "friedman_mse": "squared_error"}
#: The criteria under which scikit-learn's trees state their impurity as entropy.
SKLEARN_ENTROPY = ("entropy", "log_loss")
#: For a pool that declares no combiner.
COMBINER = "average"
#: For `shrink`, and for an ensemble that is given `keep` alone.
SELECTOR = "mimic"
#: The same for `select`, and for a pool of whole estimators, some of which may be poor.
SELECTOR_BY_LABELS = "greedy"
SHRINK_COMBINER = "distil(regrow=true, sweeps=4)"
#: For `shrink` with another selector, whose trees keep their splits.
LEAF_COMBINER = "distil"
#: What a selection is compared with.
BASELINE_SELECTOR = "random"
#: The measure 1 − κ, for the kappa-error plot.
AGREEMENT = "kappa"
