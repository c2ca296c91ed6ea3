"""Links: what turns a model's sums `[row, output]` into its predictions."""

from collections.abc import Callable

import numpy as np

from silvics.arrays import Floats, as_shares


def _softmax(sums: Floats) -> Floats:
    return as_shares(np.exp(sums - sums.max(axis=1, keepdims=True)))


LINKS: dict[str, Callable[[Floats], Floats]] = {
    "softmax": _softmax,
    "identity": lambda sums: sums,
    "exp": np.exp,
}


def check_link(link: str | None, bias: Floats | None, n_classes: int) -> None:
    """Raise a ValueError unless they suit so many classes; regression has none."""
    if link is None:
        if bias is not None:
            raise ValueError("a pool has a bias but no link; give link='identity' or 'softmax'")
        return
    allowed = ("softmax",) if n_classes else ("identity", "exp")
    if link not in allowed:
        task = "classes" if n_classes else "regression"
        raise ValueError(f"for {task} the link is {' or '.join(map(repr, allowed))}, not {link!r}")
    n_outputs = max(n_classes, 1)
    if bias is not None and not (bias.shape == (n_outputs,) and np.isfinite(bias).all()):
        raise ValueError(f"the bias must be {n_outputs} finite number(s), not {bias}")
