"""What a tree makes of some rows: blocks, each with a label."""

from typing import Any

import attrs
import numpy as np

from silvics.arrays import Array, read_only


def _per_row(given: Any) -> Array:
    return read_only(np.asarray(given))


@attrs.frozen(eq=False)
class LabelledPartition:
    """What a tree makes of some rows: the block that each falls in, and that block's label.

    Parameters
    ----------
    blocks : array `[row]`
        Any numbers or words. For a tree, the node that each row ends in.
    labels : array `[row]`
        The class that is predicted. The rows of one block have one label.

    Examples
    --------
    >>> import silvics
    >>> len(silvics.LabelledPartition(blocks=[0, 0, 1], labels=["cat", "cat", "dog"]))
    3
    """

    blocks: Array = attrs.field(converter=_per_row)
    labels: Array = attrs.field(converter=_per_row)

    def __attrs_post_init__(self) -> None:
        if self.blocks.ndim != 1 or self.blocks.shape != self.labels.shape or not len(self):
            raise ValueError(
                "blocks and labels each need one entry for each row, and at least one row; their "
                f"shapes are {self.blocks.shape} and {self.labels.shape}"
            )
        _, first_rows, block_of = np.unique(self.blocks, return_index=True, return_inverse=True)
        if (differs := self.labels != self.labels[first_rows][block_of]).any():
            row = differs.argmax()
            raise ValueError(
                f"A block has one label, but block {self.blocks[row]} has both "
                f"{self.labels[first_rows[block_of[row]]]} and {self.labels[row]}"
            )

    @classmethod
    def unchecked(cls, blocks: Array, labels: Array) -> "LabelledPartition":
        """For arrays that came from a tree, and so are sound."""
        partition = object.__new__(cls)
        object.__setattr__(partition, "blocks", blocks)
        object.__setattr__(partition, "labels", labels)
        return partition

    def __len__(self) -> int:
        return len(self.blocks)
