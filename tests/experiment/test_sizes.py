from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from silvics.experiment.inspection import size_scores


def test_sizes_are_found_inside_scikit_learn_models():
    X, y = load_iris(return_X_y=True)
    tree = make_pipeline(DecisionTreeClassifier(max_depth=2)).fit(X, y)
    assert size_scores(tree) == {"leaves": 3, "mean_leaf_depth": 5 / 3, "trees": 1}
    stumps = RandomForestClassifier(4, max_depth=1).fit(X, y)
    assert size_scores(stumps) == {"leaves": 8, "mean_leaf_depth": 1, "trees": 4}
    assert size_scores(GaussianNB().fit(X, y)) == {}
