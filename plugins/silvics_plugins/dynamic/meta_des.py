"""META-DES: a meta-classifier learns, from the validation rows, when a tree is right.

It sees five groups of meta-features of a tree and a query: the tree's hits on the nearest rows, its
probabilities for their true classes, its accuracy there, its hits on the rows whose output profiles
are nearest, and its confidence. A row's output profile is all the trees' class shares for it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from silvics import Array, Bools, DynamicRule, Evidence, Floats, Ints
from silvics_plugins._shared.neighbours.candidates import Distance
from silvics_plugins._shared.neighbours.search import Points, Search, batches
from silvics_plugins.dynamic.state import (
    State,
    cached,
    damaged,
    n_rows_in,
    nearest,
    nearest_others,
    rows_as_state,
    stored,
)

#: Multinomial naive Bayes takes counts, so each meta-feature is counted in tenths, as in DESlib.
_TENTHS = np.linspace(0.1, 1, 10)
_PAIRS_AT_ONCE = 1 << 16  # of a row and a tree
_TINY = 1e-300  # stands for 0 in a logarithm

#: For each tree, its class shares on some rows as `vectors[codes]`.
Coded = Sequence[tuple[Ints, Floats]]


class _Outputs(NamedTuple):
    """What the trees predict for some rows."""

    profiles: Points  #: sparse, `[row, tree and class]`
    confidence: Floats  #: each tree's largest class share, `[row, tree]`

    @classmethod
    def of(cls, coded: Coded) -> "_Outputs":
        from scipy import sparse

        profiles, confidence = [], []
        for codes, vectors in coded:
            reached, position = np.unique(codes, return_inverse=True)
            shares = vectors[reached].astype(float)
            confidence.append(shares.max(axis=1)[position])
            if shares.shape[1] == 2:  # one share tells the other
                shares = shares[:, :1]
            profiles.append(sparse.csr_array(shares)[position])
        return cls(sparse.hstack(profiles, "csr"), np.transpose(confidence))


class _Validation(NamedTuple):
    """How the trees did on the validation rows."""

    hits: Bools  #: `[row, tree]`
    support: Floats  #: for the row's true class, `[row, tree]`
    by_profile: Search

    @classmethod
    def of(cls, coded: Coded, y: Ints, profiles: Points) -> "_Validation":
        hits = [vectors.argmax(axis=1)[codes] == y for codes, vectors in coded]
        support = [vectors[codes, y] for codes, vectors in coded]
        search = Search(profiles, Distance.euclidean(profiles.shape[1]))
        return cls(np.stack(hits, axis=1), np.stack(support, axis=1), search)

    def meta_features(
        self, near: Ints, alike: Ints, confidence: Floats
    ) -> Iterator[tuple[slice, Array]]:
        """Some rows at a time, the counts `[row, meta-feature, tree]`."""
        for rows in batches(len(near), _PAIRS_AT_ONCE // self.hits.shape[1] + 1):
            hits, hits_alike = self.hits[near[rows]], self.hits[alike[rows]]
            accuracy = hits.sum(axis=1, keepdims=True) / max(near.shape[1], 1)
            groups = hits, self.support[near[rows]], accuracy, hits_alike, confidence[rows, None]
            yield rows, np.concatenate([_in_tenths(group) for group in groups], axis=1)


def _in_tenths(shares: Array) -> Array:
    if shares.dtype == bool:
        return shares * np.uint8(len(_TENTHS))
    return np.digitize(shares, _TENTHS).astype(np.uint8)


def _naive_bayes(features: Iterator[tuple[slice, Array]], hits: Bools, weights: Floats) -> State:
    """The log-odds that a tree is right, as a linear function. Laplace's smoothing adds 1."""
    is_in_class = np.stack([~hits, hits]) * weights[:, None]  # [wrong or right, row, tree]
    counts = 1 + sum(np.einsum("crt,rft->cf", is_in_class[:, rows], x) for rows, x in features)
    wrong, right = np.log(counts / np.sum(counts, axis=1, keepdims=True))
    priors = np.log(is_in_class.sum(axis=(1, 2)).clip(_TINY))
    return {"coefficients": right - wrong, "intercept": np.diff(priors)}


def _voters(state: State, features: Iterator[tuple[slice, Array]]) -> Bools:
    """The trees that are more likely right than wrong, `[row, tree]`; all, where none is."""
    intercept, chosen = stored(state, "intercept", (1,), float), []
    for _, x in features:
        coefficients = stored(state, "coefficients", (x.shape[1],), float)
        chosen.append(np.einsum("f,rft->rt", coefficients, x) + intercept > 0)
    competent = np.concatenate(chosen)
    voters: Bools = competent | ~competent.any(axis=1, keepdims=True)
    return voters


@attrs.frozen
class MetaDes:
    """The trees vote that a naive Bayes meta-classifier expects to be right about the query.

    It looks at the `k` nearest validation rows, and the `kp` with the nearest output profiles.
    """

    citation = (
        "Cruz, Sabourin, Cavalcanti and Ren (2015), "
        "META-DES: a dynamic ensemble selection framework using meta-learning"
    )

    k: int = attrs.field(default=7, validator=attrs.validators.ge(1))
    kp: int = attrs.field(default=5, validator=attrs.validators.ge(1))
    scale: bool = True

    def fit(self, evidence: Evidence, kept: Ints) -> DynamicRule:
        coded, nodes = [evidence.coded_predictions(tree) for tree in kept], evidence.nodes[kept]
        outputs = _Outputs.of(coded)
        validation = _Validation.of(coded, evidence.y, outputs.profiles)
        k, kp = self._sizes(evidence.n_rows)
        near = nearest_others(evidence, k, self.scale)
        alike = validation.by_profile.nearest_others(outputs.profiles, kp, evidence.map)

        def features() -> Iterator[tuple[slice, Array]]:
            return validation.meta_features(near, alike, outputs.confidence)

        learned = _naive_bayes(features(), validation.hits, evidence.weights)
        state = {**rows_as_state(evidence, self.scale), **learned, "y": evidence.y, "nodes": nodes}
        if not evidence.pool.only(kept).all_trees:  # a block does not tell the probabilities
            state["shares"] = np.array([evidence.shares(tree) for tree in kept], float)
        cached(nodes, nodes.shape, lambda: validation)

        def rehearsal() -> Floats:
            return evidence.only(kept).vote(_voters(learned, features()))

        return DynamicRule(self, state, rehearsal)

    def weigh(self, state: State, query: Evidence) -> Bools:
        validation, outputs = _restored(state, query), _Outputs.of(_coded(query))
        k, kp = self._sizes(len(validation.hits))
        alike = validation.by_profile.nearest(outputs.profiles, kp, query.map)
        features = validation.meta_features(nearest(state, query, k), alike, outputs.confidence)
        return _voters(state, features)

    def predict_proba(self, state: State, query: Evidence) -> Floats:
        return query.vote(self.weigh(state, query))

    def _sizes(self, n_rows: int) -> tuple[int, int]:
        """A validation row has only the others for neighbours, and a query gets as many."""
        return min(self.k, n_rows - 1), min(self.kp, n_rows - 1)


def _coded(query: Evidence) -> Coded:
    return [query.coded_predictions(tree) for tree in range(query.n_trees)]


def _restored(state: State, query: Evidence) -> _Validation:
    y = stored(state, "y", (n_rows_in(state),), np.int64, below=query.n_classes)
    nodes = stored(state, "nodes", (query.n_trees, len(y)), np.int32)

    def build() -> _Validation:
        if nodes.min() < 0 or (nodes.max(axis=1) >= [tree.n_nodes for tree in query.trees]).any():
            raise damaged("nodes")
        if query.pool.all_trees:
            coded = [(own, vectors) for own, (_, vectors) in zip(nodes, _coded(query))]
        else:
            shares = stored(state, "shares", (*nodes.shape, query.n_classes), float)
            coded = [(np.arange(len(y)), own) for own in shares]
        return _Validation.of(coded, y, _Outputs.of(coded).profiles)

    return cached(state["nodes"], nodes.shape, build)
