"""Helpers for writing criteria. They compile with the criterion, and run as plain Python too.

`counts` is a table `counts[branch, class]`, or one row of it. Logarithms are base 2.
"""

import math

import numpy as np

from silvics.arrays import Floats
from silvics.compiler.capture import in_any_order

# Most counts are small whole numbers, and looking one up is several times faster than a logarithm.
_LAST = (1 << 12) - 1
_N_LOG_N = np.arange(_LAST + 1) * np.log2(np.arange(_LAST + 1).clip(1))
#: Adding this to a small whole number leaves it in the low bits of the float, faster than `int()`.
_ROUNDING_BIAS = 2.0**52


def n_log_n(n: float) -> float:
    """n·log₂ n, which is 0 at 0.

    Parameters
    ----------
    n : float
        A count, of 0 or more.

    Returns
    -------
    float

    Examples
    --------
    >>> import silvics
    >>> float(silvics.n_log_n(8))
    24.0
    """
    whole = np.float64(n + _ROUNDING_BIAS).view(np.int64) & _LAST
    return _N_LOG_N[whole] if whole == n else n * math.log2(n)


def entropy(counts: Floats) -> float:
    """The entropy of a vector of counts: −Σ p·log₂ p, where p are the shares.

    Parameters
    ----------
    counts : array `[class]`
        The weight of each class.

    Returns
    -------
    float
        In bits; 0 if all the counts are 0.

    Examples
    --------
    >>> import silvics
    >>> float(silvics.entropy([4, 4]))
    1.0
    """
    total = terms = 0.0
    for count in counts:
        total += count
        terms += n_log_n(count)
    return (n_log_n(total) - terms) / total if total > 0 else 0.0


def gini(counts: Floats) -> float:
    """The Gini impurity of a vector of counts: 1 − Σ p², where p are the shares.

    Parameters
    ----------
    counts : array `[class]`
        The weight of each class.

    Returns
    -------
    float
        0 if all the counts are 0.

    Examples
    --------
    >>> import silvics
    >>> silvics.gini([3, 1])
    0.375
    """
    total = squares = 0.0
    for count in counts:
        total += count
        squares += count * count
    return 1.0 - squares / (total * total) if total > 0 else 0.0


def gain(counts: Floats) -> float:
    """Information gain: the entropy of the classes, less its weighted mean over the branches.

    Parameters
    ----------
    counts : array `[branch, class]`
        The weight of each class in each branch.

    Returns
    -------
    float
        In bits, and never below 0.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> float(silvics.gain(np.array([[2.0, 0.0], [0.0, 2.0]])))
    1.0
    """
    total = bits = 0.0
    if len(counts) == 2:  # as most splits are, which then take one pass
        left = right = 0.0
        for label in range(counts.shape[1]):
            a, b = counts[0, label], counts[1, label]
            left, right, bits = (
                left + a,
                right + b,
                bits + (n_log_n(a) + n_log_n(b) - n_log_n(a + b)),
            )
        total, bits = left + right, bits - n_log_n(left) - n_log_n(right)
        return max((bits + n_log_n(total)) / total, 0.0)
    for branch in range(len(counts)):
        size = branch_total(counts, branch)
        total, bits = total + size, bits - size * entropy(counts[branch])
    for label in range(counts.shape[1]):
        bits -= n_log_n(class_total(counts, label))
    return max((bits + n_log_n(total)) / total, 0.0)


@in_any_order
def _sums_and_products(counts: Floats) -> tuple[float, float, float, float, float]:
    left = right = aa = ab = bb = 0.0
    for label in range(counts.shape[1]):
        a, b = counts[0, label], counts[1, label]
        left, right, aa, ab, bb = left + a, right + b, aa + a * a, ab + a * b, bb + b * b
    return left, right, aa, ab, bb


def gini_gain(counts: Floats) -> float:
    """The Gini impurity of the classes, less its weighted mean over the branches.

    Parameters
    ----------
    counts : array `[branch, class]`
        The weight of each class in each branch. No branch may be empty.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np, silvics
    >>> float(silvics.gini_gain(np.array([[2.0, 0.0], [0.0, 2.0]])))
    0.5
    """
    if len(counts) == 2:  # as most splits are, which then take one pass
        left, right, aa, ab, bb = _sums_and_products(counts)
        total = left + right
        return (aa * (right / left) + bb * (left / right) - 2 * ab) / (total * total)
    total = within = overall = 0.0
    for branch in range(len(counts)):
        size = branch_total(counts, branch)
        total, within = total + size, within + size * gini(counts[branch])
    for label in range(counts.shape[1]):
        overall += class_total(counts, label) ** 2
    return 1 - overall / (total * total) - within / total


def split_information(counts: Floats, missing: float = 0.0) -> float:
    """The entropy of the branch sizes, by which the gain ratio divides.

    Parameters
    ----------
    counts : array `[branch, class]`
        The weight of each class in each branch.
    missing : float, default 0
        The weight of the rows whose value is missing, which counts as one more branch.

    Returns
    -------
    float
        In bits.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> float(silvics.split_information(np.array([[3.0, 1.0], [0.0, 4.0]])))
    1.0
    """
    total, terms = missing, n_log_n(missing)
    for branch in range(counts.shape[0]):
        size = branch_total(counts, branch)
        total += size
        terms += n_log_n(size)
    return (n_log_n(total) - terms) / total


def branch_total(counts: Floats, branch: int) -> float:
    """The weight in one branch: a faster `counts[branch].sum()`.

    Parameters
    ----------
    counts : array `[branch, class]`
        The weight of each class in each branch.
    branch : int

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np, silvics
    >>> float(silvics.branch_total(np.array([[3.0, 1.0], [0.0, 4.0]]), 0))
    4.0
    """
    total = 0.0
    for label in range(counts.shape[1]):
        total += counts[branch, label]
    return total


def class_total(counts: Floats, label: int) -> float:
    """The weight of one class: a faster `counts[:, label].sum()`.

    Parameters
    ----------
    counts : array `[branch, class]`
        The weight of each class in each branch.
    label : int
        The column.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np, silvics
    >>> float(silvics.class_total(np.array([[3.0, 1.0], [0.0, 4.0]]), 1))
    5.0
    """
    total = 0.0
    for branch in range(counts.shape[0]):
        total += counts[branch, label]
    return total


def row_max(counts: Floats) -> Floats:
    """`counts.max(axis=1)`, which numba refuses.

    Parameters
    ----------
    counts : array `[branch, class]`
        For `axis=0`, pass `counts.T`.

    Returns
    -------
    array `[branch]`

    Examples
    --------
    >>> import numpy as np, silvics
    >>> silvics.row_max(np.array([[3.0, 1.0], [0.0, 4.0]]))
    array([3., 4.])
    """
    return np.array([row.max() for row in counts])


def row_min(counts: Floats) -> Floats:
    """`counts.min(axis=1)`, which numba refuses.

    Parameters
    ----------
    counts : array `[branch, class]`
        For `axis=0`, pass `counts.T`.

    Returns
    -------
    array `[branch]`

    Examples
    --------
    >>> import numpy as np, silvics
    >>> silvics.row_min(np.array([[3.0, 1.0], [0.0, 4.0]]))
    array([1., 0.])
    """
    return np.array([row.min() for row in counts])


def row_mean(counts: Floats) -> Floats:
    """`counts.mean(axis=1)`, which numba refuses.

    Parameters
    ----------
    counts : array `[branch, class]`
        For `axis=0`, pass `counts.T`.

    Returns
    -------
    array `[branch]`

    Examples
    --------
    >>> import numpy as np, silvics
    >>> silvics.row_mean(np.array([[3.0, 1.0], [0.0, 4.0]]))
    array([2., 2.])
    """
    return np.array([row.mean() for row in counts])


def row_shares(counts: Floats) -> Floats:
    """`counts / counts.sum(axis=1, keepdims=True)`, which numba refuses.

    Parameters
    ----------
    counts : array `[branch, class]`
        The weight of each class in each branch.

    Returns
    -------
    array `[branch, class]`
        An empty branch stays 0.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> silvics.row_shares(np.array([[3.0, 1.0], [0.0, 4.0]])).tolist()
    [[0.75, 0.25], [0.0, 1.0]]
    """
    shares = np.zeros(counts.shape)
    for branch in range(counts.shape[0]):
        size = branch_total(counts, branch)
        for label in range(counts.shape[1]):
            shares[branch, label] = counts[branch, label] / size if size > 0 else 0.0
    return shares
