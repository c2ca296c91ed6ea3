"""Generated rows with every kind of column. The stored model files were fitted on `mixed()`."""

import attrs
import numpy as np
import pandas as pd

from silvics import EnsembleClassifier, EnsembleRegressor, Pool, TreeClassifier

AWKWARD = ["o'k", "<b>", "=1+1", 'say "hi"\\', "a\x1b[31m\nb", "missing", "&amp;", "漢字"]


def mixed(n_rows=160):
    """Made by arithmetic alone, so that no release of NumPy can change them."""
    i = np.arange(n_rows)
    size = np.where(i % 11 == 0, np.nan, (i * 37 % 53) / 10)
    colour = np.array(["red", "green", "blue", None, "grey", "pink"], dtype=object)[i * i % 17 % 6]
    X = pd.DataFrame(
        {
            "size": size,
            "colour": colour,
            "sold on": pd.Timestamp("2024-01-01") + pd.to_timedelta(i * 7 % 31, unit="D"),
            "used": i % 7 < 3,
        }
    )
    X.loc[i % 19 == 3, "sold on"] = pd.NaT
    score = (size > 2.5) * 1 + np.isin(colour, ["red", "grey"]) + (i * 7 % 31 > 20) + (i % 13 == 0)
    return X, np.array(["low", "mid", "high"])[(score + (i % 7 < 3) * (size < 1)) % 3]


def queries(model):
    """Shuffled columns with unseen, missing and infinite values, and rows on every threshold."""
    rng = np.random.default_rng(0)
    X = mixed(600)[0].apply(lambda column: column.sample(frac=1, random_state=rng).array)
    X.loc[::9, "colour"] = "never seen"
    cuts = np.concatenate([tree.threshold[tree.feature == 0] for tree in model.model_.trees])
    edges = [*cuts, *np.nextafter(cuts, np.inf), np.inf, -np.inf]
    X.loc[:299, "size"] = rng.choice(edges, 300)
    X.loc[::2, "sold on"] += pd.Timedelta(hours=12)
    return X


def ensemble(n_trees=6, max_depth=4, **options):
    options = {"pool": f"random_forest(n_trees={n_trees})", "random_state": 0, **options}
    return EnsembleClassifier(TreeClassifier(max_depth=max_depth), **options)


#: One of each shape of tree and of rule that exports.
MODELS = {
    "multiway": lambda: TreeClassifier("entropy"),
    "binary": lambda: TreeClassifier(nominal_split="binary"),
    "leaf": lambda: TreeClassifier(min_samples_split=1000),
    "average": ensemble,
    "majority": lambda: ensemble(combiner="majority"),
    "distil": lambda: ensemble(selector="top", keep=3, combiner="distil"),
    "weighted": lambda: ensemble(pool="adaboost(n_trees=5)"),
}


def fitted(name):
    return MODELS[name]().fit(*mixed())


@attrs.frozen
class Scores:
    """Trees with random values of either sign, under a link. With a `step`, multiples of that."""

    task = "any"
    link: str | None
    step: float = 0
    projections: object = None

    def generate(self, table, grower, seed):
        random = np.random.default_rng(seed)
        trees = [
            grower.grow(random.poisson(1, len(table)) * 1.0, seed, projections=self.projections)
            for _ in range(3)
        ]
        if self.link is None:
            return Pool(trees)
        values = [random.normal(size=tree.values.shape) for tree in trees]
        if self.step:
            values = [np.rint(each / self.step) * self.step for each in values]
        trees = [tree.with_values(own) for tree, own in zip(trees, values)]
        return Pool(trees, [0.5, 1, 2], bias=random.normal(size=values[0].shape[1]), link=self.link)


LINKS = ["softmax", "identity", "exp"]
#: Of the size and the date in `mixed()`, which both have gaps.
PROJECTIONS = ((1, 0, 1e-6, 0), (-0.75, 0, 2e-6, 0), (-2, 0, 0, 0))


def with_link(link, X=None, y=None, **options):
    """A fitted `Scores`, by default on `mixed()`. Without a link it is a classifier."""
    X, y = mixed() if X is None else (X, y)
    kind = EnsembleClassifier if link in ("softmax", None) else EnsembleRegressor
    model = kind(pool=Scores(link, **options), random_state=0).set_params(tree__max_depth=4)
    return model.fit(X, y if link in ("softmax", None) else np.unique(y, return_inverse=True)[1])


def deep_tree():
    X = np.arange(1500.0)[:, None]
    return TreeClassifier().fit(X, np.arange(1500) % 2), X


def with_encodings(n_values, n_rows=900, seed=0):
    """An ordered category, a postcode that leans to a class, a number and a date, all with gaps."""
    rng = np.random.default_rng(seed)
    sizes, postcodes = ["S", "M", "L", "XL"], [*AWKWARD, *(f"P{n}" for n in range(n_values - 8))]
    size, postcode, x, day = (rng.integers(n, size=n_rows) for n in (4, n_values, 30, 9))
    X = pd.DataFrame(
        {
            "size": pd.Categorical.from_codes(size, sizes, ordered=True),
            "postcode": np.array(postcodes, object)[postcode],
            "x": x / 10,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D"),
        }
    )
    y = np.where(rng.random(n_rows) < 0.7, postcode, size + x // 10 + day // 5) % 3
    return X.mask(rng.random(X.shape) < 0.05), np.array(["low", "mid", "high"])[y]


#: Trees whose features reach them as ranks or intervals, and the number of postcodes for each.
ENCODED = {
    "few ranks": ({}, 40),
    "many ranks": ({}, 200),
    "intervals": ({"discretiser": "equal_width(bins=4)"}, 40),
    "sets of intervals": (
        {"discretiser": "equal_frequency(bins=6)", "nominal_split": "binary"},
        12,
    ),
}


def encoded(name):
    """The fitted tree, and new rows with unseen values."""
    options, n_values = ENCODED[name]
    X, _ = with_encodings(n_values + 5, 400, seed=1)
    X["size"] = X["size"].cat.add_categories("XXL").mask(X.index % 9 == 0, "XXL").astype(object)
    return TreeClassifier(**options).fit(*with_encodings(n_values)), X
