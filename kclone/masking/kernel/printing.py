"""Writes a payload's body as JSON: in the kernel if it is Avro, and otherwise by its codec."""

import functools
from collections.abc import Callable

import msgspec

from kclone.masking.formats.codec import Codec
from kclone.masking.kernel.engine import engine
from kclone.masking.kernel.table import Step
from kclone.model.fields import Kind, Node

_SCALARS = {"boolean": "Boolean", "int": "Integer", "long": "Integer", "float": "Float", "double": "Double"}


def json_printer(codec: Codec, root: Node) -> Callable[[bytes], bytes]:
    in_python = functools.partial(codec.to_json, root)
    if codec.kernel_walker == "Json":
        return lambda body: one_line(in_python(body))
    if codec.kernel_walker != "Avro" or engine() == "python":
        return in_python
    from kclone.masking.kernel import _native  # it loads only where the kernel was built

    to_json = _native.AvroPrinter(msgspec.json.encode(_types(root))).to_json
    return lambda body: to_json(body) or in_python(body)


def one_line(document: bytes) -> bytes:
    """Its numbers keep their text. Raises ValueError unless it is JSON in UTF-8."""
    return msgspec.json.format(document.decode("utf-8-sig"), indent=-1).encode()


def _types(root: Node) -> list[Step]:
    """As `avro_json.rs` reads them."""
    nodes, indexes = [root], {root: 0}

    def index(node: Node) -> int:
        if node not in indexes:
            indexes[node] = len(nodes)
            nodes.append(node)
        return indexes[node]

    return [_type(node, index) for node in nodes]  # the list grows meanwhile


def _type(node: Node, index: Callable[[Node], int]) -> Step:
    if node.kind is Kind.NULL:
        return "Null"
    if node.kind is Kind.UNION:
        return {"Union": [*map(index, node.branches)]}
    if node.kind is Kind.RECORD:
        return {"Record": [(field.name, index(field.node)) for field in node.fields]}
    if node.items:
        return {"Map" if node.keys else "Array": index(node.items)}
    wire = node.native
    size = wire.size if wire.type == "fixed" else None
    if node.kind is Kind.DECIMAL:
        return "Other" if wire.scale is None else {"Decimal": {"size": size, "scale": wire.scale}}
    if node.kind is Kind.STRING:
        return "Other" if node.is_binary else "Text"
    return {"Enum": node.symbols} if wire.type == "enum" else _SCALARS.get(wire.type) or {"Bytes": size}
