# The public names. `__init__.py` reads this file, and imports each when it is first used.

from .arrays import Array as Array, Bools as Bools, Floats as Floats, Ints as Ints
from .compiler import kernel as kernel
from .compiler.intrinsics import popcount as popcount
from .data.predictions import Predictions as Predictions
from .data.schema import Feature as Feature, Schema as Schema
from .data.table import Table as Table
from .ensemble.distance import distance as distance
from .ensemble.evidence import Evidence as Evidence
from .ensemble.partition import LabelledPartition as LabelledPartition
from .ensemble.pool import Pool as Pool
from .ensemble.rules import AdditiveRule as AdditiveRule, DynamicRule as DynamicRule
from .errors import (
    ComponentError as ComponentError,
    PluginWarning as PluginWarning,
    SlowCriterionWarning as SlowCriterionWarning,
)
from .estimators.conversion import to_sklearn as to_sklearn
from .estimators.diversity import diversity as diversity, evidence as evidence
from .estimators.ensemble import (
    EnsembleClassifier as EnsembleClassifier,
    EnsembleRegressor as EnsembleRegressor,
)
from .estimators.explanation import explain as explain
from .estimators.forests.drop_ins import (
    ExtraTreesClassifier as ExtraTreesClassifier,
    ExtraTreesRegressor as ExtraTreesRegressor,
    RandomForestClassifier as RandomForestClassifier,
    RandomForestRegressor as RandomForestRegressor,
)
from .estimators.forests.importances import oob_importances as oob_importances
from .estimators.forests.quantile import (
    RandomForestQuantileRegressor as RandomForestQuantileRegressor,
)
from .estimators.selecting import select as select
from .estimators.shrinking import shrink as shrink
from .estimators.storage import load as load, save as save, to_c as to_c, to_onnx as to_onnx
from .estimators.tree import TreeClassifier as TreeClassifier, TreeRegressor as TreeRegressor
from .experiment.tuning import tune as tune
from .files import Dataset as Dataset, read_dataset as read_dataset, read_table as read_table
from .protocols import (
    TIE as TIE,
    BudgetCombiner as BudgetCombiner,
    ChoosingCriterion as ChoosingCriterion,
    Combiner as Combiner,
    Components as Components,
    Discretiser as Discretiser,
    DiversityMeasure as DiversityMeasure,
    DynamicCombiner as DynamicCombiner,
    Metric as Metric,
    PoolGenerator as PoolGenerator,
    PreparedCriterion as PreparedCriterion,
    Selector as Selector,
    Split as Split,
    SplitCriterion as SplitCriterion,
    StatisticsCriterion as StatisticsCriterion,
    TreePruner as TreePruner,
    ValidatingPruner as ValidatingPruner,
)
from .registry import (
    API_VERSION as API_VERSION,
    available as available,
    hookimpl as hookimpl,
    load_plugin_file as load_plugin_file,
    resolve as resolve,
)
from .report import plots as plots
from .report.results import Results as Results
from .studies.claims import Claim as Claim
from .studies.comparison import Experiment as Experiment, compare as compare
from .studies.study import Section as Section, Study as Study, reproduce as reproduce
from .tree.grow.grower import Grower as Grower
from .tree.impurity import (
    branch_total as branch_total,
    class_total as class_total,
    entropy as entropy,
    gain as gain,
    gini as gini,
    gini_gain as gini_gain,
    n_log_n as n_log_n,
    row_max as row_max,
    row_mean as row_mean,
    row_min as row_min,
    row_shares as row_shares,
    split_information as split_information,
)
from .tree.routing import Routing as Routing, next_node as next_node
from .tree.tree import Tree as Tree

__version__: str
