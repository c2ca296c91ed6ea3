"""The grower, slowly: list every split of every feature, count its table afresh, keep the best."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from silvics import TIE, Split

MOST_VALUES_FOR_EVERY_SUBSET = 8


@dataclass
class Problem:
    """X holds a nominal value as its level's position, and a missing number as NaN."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    nominal: list[bool]
    n_classes: int
    criterion: Any
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    nominal_split: str = "multiway"

    def __post_init__(self):
        self.weights = self.weights / min(self.weights[self.weights > 0].mean(), 1)

    @property
    def rows(self):
        return np.flatnonzero(self.weights > 0)

    def counts(self, rows):
        return np.bincount(self.y[rows], self.weights[rows], self.n_classes)


@dataclass
class Question:
    """What an inner node asks of a row: a threshold, or the branch of each nominal value."""

    feature: int
    threshold: float | None = None
    missing_go_to_left: bool | None = None
    branch_of: dict[int, int] | None = None

    def deal(self, X, rows):
        """The rows that go down each branch."""
        values = X[rows, self.feature]
        if self.branch_of is None:
            left = np.where(np.isnan(values), self.missing_go_to_left, values <= self.threshold)
            return [rows[left], rows[~left]]
        branches = np.array([self.branch_of[value] for value in values])
        return [rows[branches == branch] for branch in range(branches.max() + 1)]


@dataclass
class Node:
    counts: np.ndarray
    question: Question | None = None
    children: list["Node"] = field(default_factory=list)


def grow(problem, rows=None, depth=0, used_up=frozenset()):
    rows = problem.rows if rows is None else rows
    node = Node(problem.counts(rows))
    if not may_split(problem, rows, depth):
        return node
    features = [each for each in range(problem.X.shape[1]) if each not in used_up]
    found = [best for feature in features if (best := best_split(problem, rows, feature))]
    choice = choose(problem.criterion, [split for _, split in found], len(features))
    if choice is None:
        return node
    node.question = question = found[choice][0]
    if problem.nominal[question.feature] and problem.nominal_split == "multiway":
        used_up |= {question.feature}
    node.children = [
        grow(problem, part, depth + 1, used_up) for part in question.deal(problem.X, rows)
    ]
    return node


def may_split(problem, rows, depth):
    impure = len(set(problem.y[rows])) > 1
    return impure and depth != problem.max_depth and len(rows) >= problem.min_samples_split


def choose(criterion, splits, n_features):
    if not splits:
        return None
    if hasattr(criterion, "choose"):
        return criterion.choose(splits, n_features)
    return first_best([split.score for split in splits])


def first_best(scores):
    highest = max(scores)
    return next(at for at, score in enumerate(scores) if score >= highest - TIE)


def best_split(problem, rows, feature):
    """The feature's best question with its `Split`, or None if it has none that is allowed."""
    score = getattr(problem.criterion, "score", problem.criterion)
    if problem.nominal[feature]:
        score = getattr(problem.criterion, "score_nominal", score)
    questions = nominal_questions if problem.nominal[feature] else numeric_questions
    allowed = []
    for question in questions(problem, rows, feature):
        parts = question.deal(problem.X, rows)
        if min(map(len, parts)) >= problem.min_samples_leaf:
            table = np.array([problem.counts(part) for part in parts])
            if (value := score(table.copy())) > -math.inf:
                allowed.append((question, table, value))
    if not allowed:
        return None
    question, table, value = allowed[first_best([value for *_, value in allowed])]
    numeric = not problem.nominal[feature]
    if numeric and not np.isnan(problem.X[rows, feature]).any():
        question.missing_go_to_left = bool(table[0].sum() >= table[1].sum())
    return question, Split(table, value, numeric, len(allowed))


def numeric_questions(problem, rows, feature):
    """From the lowest threshold up. The last, if any value is missing, is "is it present?"."""
    column = problem.X[rows, feature]
    values = sorted(set(column[~np.isnan(column)].tolist()))
    has_missing = np.isnan(column).any()
    for low, high in zip(values, values[1:]):  # noqa: RUF007
        for missing_go_to_left in [False, True] if has_missing else [False]:
            yield Question(feature, midpoint(low, high), missing_go_to_left)
    if values and has_missing:
        yield Question(feature, math.inf, False)


def midpoint(low, high):
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


def nominal_questions(problem, rows, feature):
    values = sorted(set(problem.X[rows, feature].astype(int).tolist()))
    if len(values) < 2:
        return
    if problem.nominal_split == "multiway":
        yield Question(feature, branch_of={value: at for at, value in enumerate(values)})
        return
    for left in left_subsets(problem, rows, feature, values):
        yield Question(feature, branch_of={value: int(value not in left) for value in values})


def left_subsets(problem, rows, feature, values):
    if len(values) <= MOST_VALUES_FOR_EVERY_SUBSET:
        for bits in range(1, 2 ** (len(values) - 1)):
            yield {value for at, value in enumerate(values) if bits >> at & 1}
        return
    counts = {value: problem.counts(rows[problem.X[rows, feature] == value]) for value in values}
    present = np.unique(problem.y[rows])
    for label in present if len(present) > 2 else present[:1]:  # two classes give one order
        order = sorted(values, key=lambda value: counts[value][label] / counts[value].sum())
        for cut in range(1, len(order)):
            yield set(order[:cut])


def unflatten(tree, index=0):
    """One of Silvics' flat trees, as nested nodes."""
    node = Node(tree.counts[index])
    node.children = [unflatten(tree, child) for child in tree.children(index)]
    if node.children:
        feature = int(tree.feature[index])
        own = slice(tree.level_start[index], tree.level_start[index + 1])
        branch_of = dict(zip(tree.levels[own].tolist(), tree.level_branch[own].tolist()))
        node.question = (
            Question(feature, branch_of=branch_of)
            if branch_of
            else Question(feature, tree.threshold[index], bool(tree.missing_go_to_left[index]))
        )
    return node
