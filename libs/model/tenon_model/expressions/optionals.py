"""Keeps CEL's optional values inside CEL. The library crashes the process when it hands one to Python.

An optional value that stands where none is expected becomes what it holds, or null.
"""

from collections.abc import Iterator

from tenon_model.expressions import syntax
from tenon_model.expressions.syntax import Node

_MAKE = {"of", "none", "or", "_?._", "_[?_]"}
_TAKE_FIRST = {"hasValue", "value", "orValue", "_?._", "_[?_]", "_[_]"}
_TAKE_BOTH = {"or", "_==_", "_!=_"}


def confine(root: Node, ids: Iterator[int]) -> set[int]:
    """Rewrites the tree in place. Returns the ids of the nodes that may still yield an optional value."""
    found: set[int] = set()

    def visit(node: Node, names: frozenset[str]) -> None:
        operands = syntax.children(node)
        for position, operand in enumerate(operands):
            if node.HasField("loop") and position == 2:
                names -= {node.loop.accumulator}
                names |= {node.loop.accumulator} if node.loop.start.id in found else set()
            looping = node.HasField("loop") and position in (2, 3)
            visit(operand, names - {node.loop.variable} if looping else names)
            if operand.id in found and not _takes(node, position):
                _unwrap(operand, ids)
        optional = [operand.id in found for operand in operands]
        if node.call.function in _MAKE or node.ident.name in names or _passes_on(node, optional):
            found.add(node.id)

    visit(root, frozenset())
    if root.id in found:
        _unwrap(root, ids)
    return found


def _takes(node: Node, position: int) -> bool:
    """Whether that operand may be optional."""
    if node.HasField("list"):
        return position in node.list.optional_positions
    if node.HasField("struct"):
        return bool(position % 2 and node.struct.entries[position // 2].optional)
    if node.HasField("loop"):
        return position in (1, 3, 4)
    if node.call.function == "_?_:_":
        return position > 0
    return node.HasField("select") or node.call.function in (_TAKE_BOTH if position else _TAKE_BOTH | _TAKE_FIRST)


def _passes_on(node: Node, optional: list[bool]) -> bool:
    if node.HasField("loop"):
        return optional[4]
    selects = (node.HasField("select") and not node.select.test_only) or node.call.function in ("_[_]", "_?_:_")
    return selects and any(optional)


def _unwrap(node: Node, ids: Iterator[int]) -> None:
    call = type(node)(id=next(ids))
    call.call.function = "orValue"
    call.call.target.CopyFrom(node)
    call.call.args.add(id=next(ids)).constant.null = 0
    node.CopyFrom(call)
