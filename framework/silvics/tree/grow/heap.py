"""A binary max-heap of nodes by priority, in which the earlier node wins a tie."""

from silvics.arrays import Array
from silvics.compiler.intrinsics import signed
from silvics.tree.grow.records import State


def push(heap: Array, state: State, nodes: Array, node: int) -> None:
    at = state.n_provisional
    state.n_provisional += 1
    while at and _is_before(nodes, node, heap[(at - 1) // 2]):
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = node


def pop_best(heap: Array, state: State, nodes: Array) -> int:
    state.n_provisional -= 1
    best, size, at = signed(heap[0]), state.n_provisional, 0
    last = heap[size]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _is_before(nodes, heap[child + 1], heap[child]):
            child += 1
        if not _is_before(nodes, heap[child], last):
            break
        heap[at] = heap[child]
        at = child
    heap[at] = last
    return best


def _is_before(nodes: Array, one: int, other: int) -> bool:
    a, b = nodes[one].priority, nodes[other].priority
    return bool(a > b or (a == b and one < other))
