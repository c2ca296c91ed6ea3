"""Whatever a plugin builds by hand is checked before a kernel, which checks no index, sees it."""

import attrs
import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA

import silvics
from silvics import Evidence, Feature, Grower, Pool, Schema, Table, next_node

SCHEMA = Schema([Feature("x"), Feature("colour", "nominal", ("blue", "red"))])
ROWS = np.array([[0.0, 0], [1, 1], [2, 0], [3, 1]])
TABLE = Table(SCHEMA, ROWS, ["no", "yes"], [0, 1, 0, 1])


def grown(table=TABLE):
    return Grower(table, "gini").grow(table.weights)


def with_cell(value):
    return np.vstack([ROWS[:3], [3, value]])


@pytest.mark.parametrize("held", [np.asarray, scipy.sparse.coo_array])
@pytest.mark.parametrize("code", [-1, 0.5, 3, 1e12, np.nan, np.inf])
def test_a_nominal_cell_must_be_a_levels_position(code, held):
    with pytest.raises(ValueError, match=r"'colour' is .* in row 3.*projections="):
        attrs.evolve(TABLE, matrix=held(with_cell(code)))


def test_an_unseen_level_can_be_predicted_but_not_grown_on():
    table = attrs.evolve(TABLE, matrix=with_cell(2))
    assert grown().apply(table).tolist() == [1, 2, 1, 0]
    with pytest.raises(ValueError, match="from 0 to 1"):
        grown(table)


def test_the_grower_checks_rows_that_changed_after_their_table_was_built():
    rows = ROWS.copy()
    table = attrs.evolve(TABLE, matrix=rows)
    rows[0, 1] = -7
    with pytest.raises(ValueError, match="'colour' is -7"):
        grown(table)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"matrix": ROWS[:, :1]}, "2 features.*projections="),
        ({"matrix": ROWS.ravel()}, "2 features"),
        ({"matrix": ROWS.astype(str)}, "real numbers"),
        ({"matrix": scipy.sparse.csr_array(([1.0], [9], [0, 1, 1, 1, 1]), (4, 2))}, "ind"),
        ({"matrix": ROWS[:3]}, r"shape \(3,\)"),
        ({"y": [0, 1, 2, 0]}, "holds 2"),
        ({"y": [0, 1, -1, 0]}, "holds -1"),
        ({"y": [0, 1, 0.5, 0]}, "holds 0.5"),
        ({"y": list("abab")}, "must be numbers"),
        ({"y": [0, 1, np.nan, 0], "classes": []}, "finite"),
        ({"weights": [1, 1]}, "4 finite weights"),
        ({"weights": [1, 1, -1, np.nan]}, "4 finite weights"),
        ({"extra": {"group": [1, 2]}}, "'group' has the shape"),
    ],
)
def test_a_table_of_parts_that_disagree_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        attrs.evolve(TABLE.take(slice(None)), **change)


@pytest.mark.parametrize("parts", [("nominal", ()), ("number", ("a", "b")), ("text", ())])
def test_a_features_kind_must_suit_its_levels(parts):
    with pytest.raises(ValueError, match="'f' is of the kind"):
        Feature("f", *parts)


@pytest.mark.parametrize("table", [TABLE.take(slice(0)), Table(Schema([]), ROWS[:, :0])])
def test_the_grower_needs_a_row_and_a_feature(table):
    with pytest.raises(ValueError, match="at least one row and one feature"):
        Grower(table, "gini")


@pytest.mark.parametrize(
    "use",
    [
        lambda tree: tree.apply(TABLE),
        lambda tree: tree.depths,
        lambda tree: tree.pruned(),
        lambda tree: tree.subtree_sums(np.ones(3)),
        lambda tree: next_node(tree.routing, 0, ROWS[0]),
        lambda tree: Pool([tree]).predict_proba(TABLE),
    ],
)
@pytest.mark.parametrize(
    "change",
    [
        {"first_child": [10**9, 0, 0]},
        {"first_child": [0, 0, 0]},
        {"n_children": [2, 2, 0]},
        {"feature": [-5, -1, -1]},
        {"level_start": [0, 10**9, 10**9, 10**9]},
        {"levels": [-(10**9), 1]},
        {"level_branch": [0, 10**9]},
        {"threshold": [0.5]},
        {"values": np.ones((1, 2))},
        {"missing_spreads": [True]},
    ],
)
def test_an_unsound_tree_is_refused_wherever_it_is_used(change, use):
    with pytest.raises(ValueError, match=r"node|child|feature|range|sizes"):
        use(attrs.evolve(grown(), **change))


def test_a_pool_refuses_rows_weights_and_trees_that_do_not_fit():
    tree, narrow = grown(), Table(Schema.of_numbers(1), ROWS[:, :1], TABLE.classes)
    wider = grown(attrs.evolve(TABLE, classes=list("abc")))
    for pool, table, message in [
        (Pool([tree]), narrow, "split on feature 1"),
        (Pool([tree, tree], [1]), TABLE, "weights"),
        (Pool([tree, wider]), TABLE, "columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            pool.predict_proba(table)
    with pytest.raises(ValueError, match="3 columns"):
        Evidence(Pool([wider]), TABLE)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda tree: Pool(tree), "takes a list of members"),
        (lambda tree: Pool([[tree]]), "is a list, not a Tree"),
        (lambda tree: Pool([]).predict_proba(TABLE), "0 members"),
        (lambda tree: Pool([tree], ["equal"]), "weights must hold numbers"),
        (lambda tree: Pool([tree], bias={"no": 1}), "bias must hold numbers"),
        (lambda tree: Pool([tree], link="logit").predict_proba(TABLE), "link is 'softmax'"),
        (lambda tree: Pool([Pool([tree])], link="exp").predict_proba(TABLE), "link is 'softmax'"),
        (lambda tree: Pool([tree], bias=[0, 1]).predict_proba(TABLE), "bias but no link"),
        (lambda tree: Pool([tree], bias=1, link="softmax").predict_proba(TABLE), "2 finite"),
        (lambda tree: Pool([tree], out_of_sample=[[1], [1, 0]]), "out_of_sample must hold"),
        (lambda tree: tree.with_values([[1, 0], [1], [1]]), "rows of equal length"),
        (lambda tree: Grower(TABLE, "gini").grow("all"), "weights must hold numbers"),
        (lambda tree: Grower(TABLE, "gini").grow(1, projections=[[1], []]), "projections must"),
        (lambda tree: Grower(ROWS, "gini"), "must be a silvics.Table"),
        (lambda tree: silvics.Tree.of_splits(ROWS, None), "must be a silvics.Table"),
        (lambda tree: tree.apply(ROWS), "must be a silvics.Table"),
        (lambda tree: Pool([tree]).predict_proba(ROWS), "must be a silvics.Table"),
        (lambda tree: Evidence(Pool([tree]), ROWS), "must be a silvics.Table"),
        (lambda tree: Evidence([tree], TABLE), "takes a Pool"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(use, message):
    with pytest.raises((TypeError, ValueError), match=message):
        use(grown())


@pytest.mark.parametrize(("node", "row"), [(3, ROWS[0]), (-1, ROWS[0]), (0, ROWS[0, :1])])
def test_a_kernel_cannot_step_outside_a_tree_or_a_row(node, row):
    with pytest.raises(IndexError):
        silvics.kernel(next_node)(grown().routing, node, row)


@attrs.frozen
class OnOtherRows:
    """A pool that grows each tree on `change(table, random)`."""

    task = "any"

    change: object

    def generate(self, table, grower, seed):
        random, criterion = (
            np.random.default_rng(seed),
            "gini" if table.n_classes else "squared_error",
        )
        tables = [self.change(table, random) for _ in range(3)]
        return Pool([Grower(each, criterion).grow(each.weights) for each in tables])


def changing(change):
    return lambda table, random: attrs.evolve(table, matrix=change(table.values, random))


def standardised(rows, _=None):
    return (rows - rows.mean(axis=0)) / rows.std(axis=0)


def synthetic(table, random):
    rows = random.uniform(
        table.values.min(axis=0), table.values.max(axis=0), (500, table.n_features)
    )
    teacher = Grower(table, "gini" if table.n_classes else "squared_error").grow(table.weights)
    said = teacher.labels if table.n_classes else teacher.values[:, 0]
    return Table(table.schema, rows, table.classes, said[teacher.apply(table.with_values(rows))])


WINE, SORTS = load_wine(return_X_y=True)
ENSEMBLES = [silvics.EnsembleClassifier, silvics.EnsembleRegressor]


@pytest.mark.parametrize("kind", ENSEMBLES)
@pytest.mark.parametrize(
    ("X", "change"),
    [
        (WINE, lambda rows, _: PCA().fit_transform(rows)),
        (WINE, standardised),
        (standardised(WINE), lambda rows, _: PCA().fit_transform(rows)),
        (
            standardised(WINE),
            lambda rows, random: rows @ np.linalg.qr(random.normal(size=(13, 13)))[0],
        ),
    ],
)
def test_trees_of_transformed_rows_are_refused_naming_projections(kind, X, change):
    with pytest.raises(silvics.ComponentError, match=r"transformed rows.*projections="):
        kind(pool=OnOtherRows(changing(change)), random_state=0).fit(X, SORTS)


@pytest.mark.parametrize("kind", ENSEMBLES)
@pytest.mark.parametrize("y", [SORTS, np.random.default_rng(0).permutation(SORTS)])
@pytest.mark.parametrize(
    "change",
    [
        lambda table, random: table.take(random.integers(len(table), size=12)),
        lambda table, random: attrs.evolve(table, y=random.permutation(table.targets[:, 0])),
        changing(lambda rows, random: rows + random.normal(0, 0.2 * rows.std(axis=0), rows.shape)),
        synthetic,
    ],
)
def test_trees_of_resampled_relabelled_noised_or_synthetic_rows_are_fine(kind, y, change):
    assert len(kind(pool=OnOtherRows(change), random_state=0).fit(WINE, y).trees_) == 3
