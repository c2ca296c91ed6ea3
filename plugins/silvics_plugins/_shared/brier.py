"""Order trees by how near their mean comes to a target, in squared error."""

import attrs
import numpy as np

from silvics import Bools, Evidence, Floats, Ints, Pool, Table, Tree, kernel
from silvics_plugins._shared.ordering import take_best
from silvics_plugins._shared.pairs import weight_shares

_ROWS_AT_ONCE = 1 << 15
_CELLS_AT_ONCE = 1 << 11


def truth_of(table: Table) -> Floats:
    """What a perfect model predicts: `[row, class]`, or in regression `[row, 1]`."""
    if table.is_regression:
        return table.target[:, None]
    return np.equal.outer(table.y, np.arange(table.n_classes)).astype(float)


def require_plain_aim(pool: Pool) -> None:
    """Refuse the trees of a criterion such as `uplift` or `cost`, which have gains of their own."""
    if any(isinstance(tree, Tree) and tree.gains is not None for tree in pool.trees):
        raise ValueError(
            "it fits the ensemble to the target, which would undo the aim of the trees' "
            "criterion. Use a combiner such as average or hierarchical_shrinkage"
        )


def standardisation(target: Floats, is_regression: bool) -> tuple[float, float]:
    """An offset and a scale under which squares lose no precision. Class shares need none."""
    return (float(target.mean()), float(target.std()) or 1.0) if is_regression else (0.0, 1.0)


def order_by_brier(evidence: Evidence, target: Floats, n: int) -> Ints:
    """`n` trees, each the one that brings their mean prediction nearest to `target[row, class]`.

    With S the sum of the k − 1 trees so far, k²‖(S + P)/k − Y‖² is P·P + 2 P·S − 2k P·Y plus a
    constant. So a step needs only the products of the last tree with the others.
    """
    if np.shape(target) != (wanted := (evidence.n_rows, max(evidence.n_classes, 1))):
        raise ValueError(f"the target needs the shape {wanted}, not {np.shape(target)}")
    offset, scale = standardisation(target, evidence.table.is_regression)
    shares, target = _Shares.of(evidence, offset, scale), (target - offset) / scale
    left = np.ones(evidence.n_trees, bool)
    with_target = shares.products(
        np.require(target, float, ["C", "W"]), np.arange(len(target)), left
    )
    gram = shares.gram() if shares.gram_is_quicker(n) else None
    cost = shares.squares.copy()
    order = [take_best(2 * with_target - cost, left)]
    for k in range(2, n + 1):
        cost += 2 * (shares.products_with(order[-1], left) if gram is None else gram[order[-1]])
        order.append(take_best(2 * with_target - cost / k, left))
    return np.array(order, np.intp)


@attrs.frozen(eq=False, repr=False)
class _Shares:
    """Every tree's class shares on every row. Pure leaves, which most are, share a few vectors."""

    evidence: Evidence
    vectors: Floats  #: `[code, class]`; the first are the pure ones, in the order of the classes
    codes: Ints  #: `[row, tree]`
    squares: Floats  #: each tree's P·P
    weights: Floats

    @classmethod
    def of(cls, evidence: Evidence, offset: float, scale: float) -> "_Shares":
        weights, vectors = weight_shares(evidence), [np.eye(evidence.n_classes or 1)]
        node_codes, squares, n_codes = [], [], len(vectors[0])
        for tree in range(evidence.n_trees):
            nodes, predictions = evidence.coded_predictions(tree)
            sizes = np.bincount(nodes, weights, len(predictions))
            reached = np.flatnonzero(sizes)
            shares = (predictions[reached].astype(float) - offset) / scale
            code = np.zeros(len(predictions), np.uint32)
            mixed = (shares.max(axis=1) < 1) | evidence.table.is_regression
            code[reached] = np.where(mixed, n_codes + np.cumsum(mixed) - 1, shares.argmax(axis=1))
            n_codes += int(mixed.sum())
            vectors.append(shares[mixed])
            node_codes.append((code, nodes))
            squares.append((sizes[reached] * np.square(shares).sum(axis=1)).sum())
        codes = np.empty((evidence.n_rows, evidence.n_trees), np.uint32)
        for start in range(0, evidence.n_rows, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            by_tree = [code.take(nodes[rows]) for code, nodes in node_codes]
            codes[rows] = np.array(by_tree).T
        return cls(evidence, np.concatenate(vectors), codes, np.array(squares), weights)

    def gram_is_quicker(self, n_steps: int) -> bool:
        """A step skips the shares that are 0. BLAS does not, but multiplies 30 times as fast."""
        sample = self.vectors[self.codes[:: len(self.codes) // 32 + 1]]
        return bool(n_steps * np.mean(sample != 0) > 4 + self.evidence.n_trees / 30)

    def gram(self) -> Floats:
        """The product of every two trees."""
        n_rows, n_trees = self.codes.shape
        gram, step = np.zeros((n_trees, n_trees)), _CELLS_AT_ONCE // self.vectors.shape[1] + 1
        for start in range(0, n_rows, step):
            block = self.vectors.take(self.codes[start : start + step].T, axis=0)
            block *= np.sqrt(self.weights[start : start + step, None])
            gram += (flat := block.reshape(n_trees, -1)) @ flat.T
        return gram

    def products_with(self, tree: int, left: Bools) -> Floats:
        return self.products(self.vectors, self.codes[:, tree], left)

    def products(self, others: Floats, positions: Ints, left: Bools) -> Floats:
        """The product P·Q of each tree `left`, where row r of Q is `others[positions[r]]`."""
        trees, products = np.flatnonzero(left).astype(np.uint32), np.zeros(len(left))

        def add_up(start: int) -> Floats:
            rows, sums = slice(start, start + _ROWS_AT_ONCE), np.zeros(len(trees))
            other = others, positions[rows].astype(np.intp)
            _add_products(self.vectors, self.codes[rows], trees, *other, self.weights[rows], sums)
            return sums

        starts = range(0, len(self.codes), _ROWS_AT_ONCE)
        products[trees] = np.sum(self.evidence.map(add_up, starts), axis=0)
        return products


@kernel(allocates=False)
def _add_products(
    vectors: Floats,
    codes: Ints,
    trees: Ints,
    others: Floats,
    positions: Ints,
    weights: Floats,
    sums: Floats,
) -> None:
    for row in range(len(codes)):
        for label in range(vectors.shape[1]):
            weight = weights[row] * others[positions[row], label]
            if weight != 0:
                for at in range(len(trees)):
                    sums[at] += weight * vectors[codes[row, trees[at]], label]
