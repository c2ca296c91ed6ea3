import numpy as np
import pandas as pd
import pytest

from silvics import Split, TreeClassifier, gain, resolve, split_information
from silvics_plugins.gaigigr import geometric_mean
from silvics_plugins.rough_sets import positive_region, purity_degree

#: Quinlan's weather data at the root: counts of (no, yes), gain, SI, gain ratio and GAIGIGR.
WEATHER = {
    "outlook": ([[3, 2], [0, 4], [2, 3]], 0.246750, 1.577406, 0.156428, 0.196465),
    "temperature": ([[2, 2], [2, 4], [1, 3]], 0.029223, 1.556657, 0.018773, 0.023422),
    "humidity": ([[4, 3], [1, 6]], 0.151836, 1.000000, 0.151836, 0.151836),
    "windy": ([[2, 6], [3, 3]], 0.048127, 0.985228, 0.048849, 0.048486),
}

#: The POSPPD paper's examples: the classes, and each attribute's blocks, POS and PPD.
CLASSES = {1: "1-6; 7-9", 2: "1-6; 7,8; 9", 3: "1-6; 7-10,12; 11,13-15"}
ATTRIBUTES = [
    (1, "A", "1,2; 3-5; 7,8; 6,9", 7, 0.388889),
    (1, "Y", "1-4; 5,7,8; 6,9", 4, 0.296296),
    (1, "Q", "1; 2; 3; 4; 5; 7,8; 6,9", 7, 0.240741),
    (2, "P", "1,2; 3-5; 6-9", 5, 0.240741),
    (2, "Q", "1-3; 7,8; 4,5,6,9", 5, 0.388889),
    (2, "R", "1; 2; 3; 4; 5-8; 9", 5, 0.185185),
    (3, "a1", "1-3; 4-7; 8,9; 10-15", 5, 0.153333),
    (3, "a2", "1-5; 6-8; 9-11; 12-15", 5, 0.277778),
    (3, "a3", "1,2; 3-7; 8-12; 13-15", 5, 0.194444),
    (3, "a4", "1,3,4,7,8,11; 2,5,6; 9,10,12-15", 3, 0.100000),
]

#: The leaves of the full tree, from slow implementations of the definitions.
CRITERIA = ["entropy", "gain_ratio", "gaigigr", "positive_region", "posppd"]
LEAVES = {
    "weather": [5, 5, 5, 5, 5],
    "iris": [9, 9, 9, 11, 11],
    "glass": [41, 42, 40, 73, 62],
    "car": [296, 297, 297, 296, 296],
    "tic-tac-toe": [218, 205, 205, 298, 286],
    "credit-g": [332, 256, 278, 357, 343],
    "qsar-biodeg": [109, 125, 124, 204, 223],
}


def score(spec, counts):
    return resolve("criterion", spec).score(np.array(counts, float))


def choice(spec, tables, n_features=None):
    splits = [Split(np.array(each, float), score(spec, each), False, 1) for each in tables]
    return resolve("criterion", spec).choose(splits, n_features or len(splits))


def column(blocks):
    """For each row, the name of its block."""
    names = {}
    for position, block in enumerate(blocks.split(";")):
        for run in block.split(","):
            ends = [int(end) for end in run.split("-")]
            names |= dict.fromkeys(range(ends[0], ends[-1] + 1), f"block{position}")
    return np.array([names[row] for row in sorted(names)])


def example(number):
    X = pd.DataFrame({name: column(blocks) for n, name, blocks, *_ in ATTRIBUTES if n == number})
    return X, column(CLASSES[number])


@pytest.mark.parametrize("feature", WEATHER)
def test_the_weather_data_at_the_root(feature):
    counts, *expected = WEATHER[feature]
    counts = np.array(counts, float)
    ratio = gain(counts) / split_information(counts)
    split = Split(counts, score("entropy", counts), numeric=False, n_cuts=1)
    values = [split.score, split_information(counts), ratio, geometric_mean(split)]
    assert values == pytest.approx(expected, abs=1e-6)


def test_gini_is_the_fall_in_impurity():
    before, after = 1 - (5**2 + 9**2) / 14**2, (24 / 49 + 12 / 49) / 2
    assert score("gini", WEATHER["humidity"][0]) == pytest.approx(before - after)


@pytest.mark.parametrize(("number", "name", "blocks", "pos", "ppd"), ATTRIBUTES)
def test_the_posppd_papers_values(number, name, blocks, pos, ppd):
    counts = pd.crosstab(column(blocks), column(CLASSES[number])).to_numpy(float)
    assert positive_region(counts) == score("positive_region", counts) == pos
    assert purity_degree(counts) == pytest.approx(ppd, abs=1e-6)
    assert score("posppd", counts) == pytest.approx(pos + ppd, abs=1e-6)


@pytest.mark.parametrize(("number", "chosen"), [(1, "A"), (2, "Q"), (3, "a2")])
def test_posppd_breaks_ties_toward_large_pure_branches(number, chosen):
    X, y = example(number)
    assert X.columns[TreeClassifier("posppd").fit(X, y).tree_.feature[0]] == chosen


@pytest.mark.parametrize(
    ("criterion", "leaves", "depth"),
    [("posppd", 7, 13 / 7), ("positive_region", 8, 2.25), ("entropy", 8, 2.25)],
)
def test_posppd_grows_the_smallest_tree_on_the_papers_third_example(criterion, leaves, depth):
    tree = TreeClassifier(criterion).fit(*example(3)).tree_
    assert (tree.n_leaves, tree.mean_leaf_depth) == (leaves, pytest.approx(depth))


@pytest.mark.parametrize("name", LEAVES)
def test_the_leaves_of_the_full_tree(name, dataset):
    X, y = dataset(name)
    assert [TreeClassifier(each).fit(X, y).get_n_leaves() for each in CRITERIA] == LEAVES[name]


def test_rough_boundary_counts_an_impure_branch_once_for_each_class_in_it():
    assert score("rough_boundary", [[3, 0, 0], [1, 1, 0], [1, 2, 1]]) == -(2 * 2 + 4 * 3)


def test_with_two_classes_rough_boundary_ranks_as_the_positive_region():
    for counts, *_ in WEATHER.values():
        assert score("rough_boundary", counts) == 2 * (score("positive_region", counts) - 14)


@pytest.mark.parametrize(("beta", "rows"), [(0, 3), (0.1, 13), (0.2, 18), (0.5, 20)])
def test_variable_precision_forgives_a_share_of_beta(beta, rows):
    assert score(f"variable_precision(beta={beta})", [[3, 0], [9, 1], [1, 4], [1, 1]]) == rows


@pytest.mark.parametrize("criterion", ["gain_ratio", "gaigigr"])
def test_a_feature_needs_the_mean_gain_in_which_a_constant_one_counts_as_zero(criterion):
    many_valued, two_valued = [[1, 0]] * 16 + [[0, 1]] * 16, [[15, 1], [1, 15]]
    assert choice(criterion, [many_valued, two_valued]) == 0
    assert choice(criterion, [many_valued, two_valued], n_features=3) == 1


@pytest.mark.parametrize("criterion", ["gain_ratio", "gaigigr"])
def test_no_gain_makes_a_leaf(criterion):
    assert choice(criterion, [[[1, 1], [2, 2]]]) is None


def test_gaigigr_stops_below_epsilon():
    tables = [counts for counts, *_ in WEATHER.values()]
    assert choice("gaigigr(epsilon=0.19)", tables) == 0
    assert choice("gaigigr(epsilon=0.2)", tables) is None
