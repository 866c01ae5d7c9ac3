"""The attention keys and values of prompts already read, in a tree, so that a shared prefix is held once."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field

import torch

Keys = tuple[Hashable, ...]


@dataclass(eq=False)
class _Node:
    keys: Keys
    states: torch.Tensor
    """layers x 2 x heads x tokens x width."""
    siblings: "dict[Hashable, _Node]"
    children: "dict[Hashable, _Node]" = field(default_factory=dict)


class PrefixTree:
    """`trim` drops the least recently used branches until the rest fit in `capacity` bytes."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._roots: dict[Hashable, _Node] = {}
        # Oldest first. A node always comes after its children, so the first is a leaf.
        self._nodes: OrderedDict[_Node, None] = OrderedDict()
        self.nbytes = 0

    def known(self, keys: Keys) -> int:
        """How many of the first tokens are held."""
        return sum(length for _, length in self._path(keys))

    def states(self, keys: Keys) -> list[torch.Tensor]:
        """The states of the tokens that are held, in pieces. They are not copies."""
        path = self._path(keys)
        self._touch([node for node, _ in path])
        return [node.states[..., :length, :] for node, length in path]

    def add(self, keys: Keys, states: torch.Tensor) -> None:
        """`states` are those of the last tokens of `keys`; all tokens before them must be held."""
        path = self._path(keys)
        new = keys[sum(length for _, length in path) :]
        if not new:
            return
        nodes = [node for node, _ in path]
        states = _copy(states[..., -len(new) :, :])
        if path and path[-1][1] < len(nodes[-1].keys):
            nodes[-1] = self._split(*path[-1])
        siblings = nodes[-1].children if nodes else self._roots
        leaf = siblings[new[0]] = _Node(new, states, siblings)
        self.nbytes += leaf.states.nbytes
        self._touch([*nodes, leaf])

    def trim(self, capacity: int | None = None) -> None:
        while self.nbytes > (self._capacity if capacity is None else capacity):
            leaf, _ = self._nodes.popitem(last=False)
            del leaf.siblings[leaf.keys[0]]
            self.nbytes -= leaf.states.nbytes

    def _path(self, keys: Keys) -> list[tuple[_Node, int]]:
        """The nodes that `keys` runs through, each with the number of its tokens that match."""
        path, children, start = [], self._roots, 0
        while start < len(keys) and (node := children.get(keys[start])):
            length = shared_length(node.keys, keys[start : start + len(node.keys)])
            path.append((node, length))
            if length < len(node.keys):
                break
            children, start = node.children, start + length
        return path

    def _split(self, node: _Node, length: int) -> _Node:
        """Gives the first `length` tokens of `node` to a new parent."""
        head, tail = _copy(node.states[..., :length, :]), _copy(node.states[..., length:, :])
        parent = node.siblings[node.keys[0]] = _Node(node.keys[:length], head, node.siblings)
        node.keys, node.states, node.siblings = node.keys[length:], tail, parent.children
        parent.children[node.keys[0]] = node
        return parent

    def _touch(self, path: list[_Node]) -> None:
        for node in reversed(path):
            self._nodes[node] = None
            self._nodes.move_to_end(node)


def shared_length(a: Keys, b: Keys) -> int:
    if a == b:
        return len(a)
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _copy(states: torch.Tensor) -> torch.Tensor:
    """A slice would keep the whole of its source alive."""
    return states.clone(memory_format=torch.contiguous_format)
