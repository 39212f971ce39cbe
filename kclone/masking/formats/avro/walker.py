"""Generates the Python that walks an Avro value, skipping what no rule names and splicing in replacements.

Only numbers and names chosen here go into that source. Anything from a schema or a rule reaches it as a constant.

In the source, `b` is the payload and `p` the position in it; `o` is the output so far, which stands for all of
`b` before the mark `m`; `d` is the nesting depth at which the function was called.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from kclone.errors import Reason, Rejected
from kclone.limits import MAX_DEPTH, MAX_EMPTY_ITEMS
from kclone.masking.formats.avro import scalars
from kclone.masking.formats.avro.decoding import decoder_for
from kclone.masking.formats.avro.unavailable import size_at, unavailable_encodings
from kclone.masking.formats.codec import Editor
from kclone.masking.formats.varint import read_long, write_long
from kclone.masking.rules.actions import Actions, Edit, Siblings
from kclone.masking.rules.cache import PlaceCache, cached_by_place
from kclone.masking.rules.schema_match import Additions
from kclone.masking.rules.table import Op, Row
from kclone.model.fields import Kind, Node

Walk = Callable[[bytes, int, int, list[bytes], int], tuple[int, int]]  # (b, p, m, o, d) -> (p, m)

# Past these a type gets a function of its own: Python limits nested blocks, and a type that is used twice
# at each of many levels would double the source at each.
_INLINE_INDENT = 14
_INLINE_LINES = 3000
FIXED_SIZES = {"float": 4, "double": 8}
# By first byte, the size of a short string with its length; 0 for a long or damaged one.
_SHORT_SPANS = tuple(0 if head & 0x81 else 1 + (head >> 1) for head in range(256))


class Program:
    """All the functions for one schema under one topic's rules. A row of None means "only skip"."""

    def __init__(self, actions: Actions | None = None, additions: Additions | None = None) -> None:
        self._actions = actions
        self.additions = additions or {}
        self.empty_items = 0
        self.walk = cached_by_place(self._build_walk)
        self.is_empty = functools.cache(self._is_empty)
        self._measuring: set[Node] = set()

    @property
    def actions(self) -> Actions:
        assert self._actions
        return self._actions

    def editor(self, root: Node, row: Row | None) -> Editor:
        function = _Function(self, "b, p, prefix")
        function.emit("o = [prefix]; m = p; d = program.empty_items = 0")
        function.value(root, row)
        function.emit("if p != len(b): raise ValueError", "o.append(b[m:])", "return b''.join(o)")
        editor: Editor = function.compiled()
        return editor

    def _build_walk(self, node: Node, row: Row | None) -> Walk:
        function = _Function(self, "b, p, m, o, d")
        function.value(node, row, inline=True)
        function.emit("return p, m")
        walk: Walk = function.compiled()
        return walk

    def deciding_walk(self, node: Node, decide: Callable[[dict[str, Any]], Row]) -> Walk:
        """For when=."""
        decode = decoder_for(node)

        def walk(b: bytes, p: int, m: int, o: list[bytes], d: int) -> tuple[int, int]:
            end, _ = self.walk(node, None)(b, p, p, [], d)
            ended: tuple[int, int] = self.walk(node, decide(decode(b[p:end])))(b, p, m, o, d)
            return ended

        return walk

    def _is_empty(self, node: Node) -> bool:
        """Whether its values take no bytes, so that a count alone could make a reader loop for ever."""
        if node.kind is Kind.RECORD and node not in self._measuring:
            self._measuring.add(node)
            return all(self.is_empty(field.node) for field in node.fields)
        return node.kind is Kind.NULL or (node.native.type == "fixed" and not node.native.size)

    def count_empty(self, count: int) -> None:
        self.empty_items += count
        if self.empty_items > MAX_EMPTY_ITEMS:
            raise Rejected(Reason.OVER_LIMIT)

    def read_siblings(self, record: Node, names: frozenset[str], b: bytes, p: int, d: int) -> dict[str, Any]:
        texts: dict[str, Any] = dict.fromkeys(names)
        for field in record.fields:
            if field.name not in names:
                p, _ = self.walk(field.node, None)(b, p, p, [], d)
                continue
            node = field.node
            if node.kind is Kind.UNION:
                index, p = read_long(b, p)
                node = node.branches[index]
            if node.kind in (Kind.STRING, Kind.INTEGER):
                value, p = scalars.reader_for(node)(b, p)
                texts[field.name] = str(value)
            elif node.symbols:
                index, p = read_long(b, p)
                texts[field.name] = node.symbols[index]
            elif node.kind is not Kind.NULL:
                raise Rejected(Reason.WRONG_TYPE)
        return texts


class _Function:
    def __init__(self, program: Program, parameters: str) -> None:
        self._program = program
        self._lines = [f"def walk({parameters}):"]
        self._indent = 1
        self._open: list[Node] = []  # the containers that the code being written is inside
        self._names: dict[str, Any] = {
            "program": program,
            "SPAN": _SHORT_SPANS,
            "span": scalars.bytes_span,
            "size_at": size_at,
            "read_long": read_long,
            "write_long": write_long,
            "read_text": scalars.read_text,
            "write_text": scalars.write_text,
            "Rejected": Rejected,
            "Reason": Reason,
        }

    def emit(self, *lines: str) -> None:
        self._lines += (" " * self._indent + line for line in lines)

    def compiled(self) -> Any:
        exec(_compile("\n".join(self._lines)), self._names)
        return self._names["walk"]

    @contextlib.contextmanager
    def _block(self, header: str) -> Iterator[None]:
        self.emit(header)
        self._indent += 1
        before = len(self._lines)
        yield
        if len(self._lines) == before:
            self.emit("pass")
        self._indent -= 1

    def _constant(self, value: Any) -> str:
        name = f"k{len(self._names)}"
        self._names[name] = value
        return name

    def _variable(self, stem: str) -> str:
        return f"{stem}{len(self._lines)}"

    def value(self, node: Node, row: Row | None, inline: bool = False) -> None:
        if row and row.op is Op.COPY and not self._program.additions:
            row = None
        if node.kind is Kind.UNION:
            self._union(node, row)
            return
        with self._unless_unavailable(node, row):
            if edit := self._edit(row):
                self._replace(node, edit)
            else:
                self._walk_through(node, row, inline)

    def _unless_unavailable(self, node: Node, row: Row | None) -> contextlib.AbstractContextManager[None]:
        """Debezium's placeholder is skipped, and so copied."""
        if not row or row.op is Op.COPY or not (encodings := unavailable_encodings(node)):
            return contextlib.nullcontext()
        known = self._constant(encodings)
        self.emit(f"if b.startswith({known}, p): p += size_at({known}, b, p)")
        return self._block("else:")

    def _edit(self, row: Row | None) -> Edit | None:
        return self._program.actions.edit(row) if row else None

    def _union(self, node: Node, row: Row | None) -> None:
        rows = [row.branch(branch) if row else None for branch in node.branches]
        edits = list(map(self._edit, rows))
        start, null = self._variable("u"), None
        if node.nullable and any(edits):
            index = next(index for index, branch in enumerate(node.branches) if branch.kind is Kind.NULL)
            null = f"b[m:{start}], {self._constant(write_long(index))}"
            self.emit(f"{start} = p")
        self.emit("t = b[p]; p += 1" if len(node.branches) <= 64 else "t, p = read_long(b, p); t *= 2")
        for index, (branch, edit) in enumerate(zip(node.branches, edits, strict=True)):
            header = f"{'elif' if index else 'if'} t == {2 * index}:"
            with self._block(header), self._unless_unavailable(branch, rows[index]):
                if edit:
                    self._replace(branch, edit, null)
                else:
                    self._walk_through(branch, rows[index])
        self.emit("else: raise ValueError" if node.branches else "raise ValueError")

    def _replace(self, node: Node, edit: Edit, null: str | None = None) -> None:
        start, apply = self._variable("s"), self._constant(edit.apply)
        self.emit(f"{start} = p")
        self._walk_through(node, None)
        if edit.reads and node.is_text:
            short = f"b[{start} + 1:p].decode('utf-8', 'surrogateescape')"
            self.emit(f"v = {apply}({short} if b[{start}] < 128 else read_text(b, {start})[0])")
        elif edit.reads:
            self.emit(f"v = {apply}({self._constant(scalars.reader_for(node))}(b, {start})[0])")
        else:
            self.emit(f"v = {apply}(None)")
        written = f"b[m:{start}], {self._constant(scalars.writer_for(node))}(v)"
        self.emit(f"o += ({null}) if v is None else ({written})" if null else f"o += ({written})", "m = p")

    def _walk_through(self, node: Node, row: Row | None, inline: bool = False) -> None:
        if self._program.is_empty(node):
            return
        if node.kind not in (Kind.RECORD, Kind.ARRAY, Kind.MAP):
            self._skip_scalar(node.native.type, node.native.size)
            return
        if row and node.kind is not Kind.ARRAY and (decide := row.decider()):
            walk = self._constant(self._program.deciding_walk(node, decide))
            self.emit(f"p, m = {walk}(b, p, m, o, d + {len(self._open)})")
            return
        crowded = max(self._indent, len(self._open)) > _INLINE_INDENT or len(self._lines) > _INLINE_LINES
        if not inline and (crowded or node in self._open):
            self._call(node, row)
            return
        self._open.append(node)
        if self._lines[0].endswith("d):"):  # in the outermost function the depth is known to be small
            self.emit(f"if d > {MAX_DEPTH - len(self._open)}: raise Rejected(Reason.OVER_LIMIT)")
        if node.kind is Kind.RECORD:
            self._record(node, row)
        else:
            self._blocks(node, row)
        self._open.pop()

    def _skip_scalar(self, wire_type: str, size: int) -> None:
        if wire_type in ("string", "bytes"):
            self.emit("p += SPAN[b[p]] or span(b, p)")
        elif wire_type in ("int", "long"):
            with self._block("if b[p] > 127:"):
                longest = 5 if wire_type == "int" else 10
                self.emit(f"n = p + {longest}; p += 1", "while b[p] > 127: p += 1", "if p >= n: raise ValueError")
            self.emit("p += 1")
        elif wire_type == "boolean":
            self.emit("if b[p] > 1: raise ValueError", "p += 1")
        elif wire_type == "enum" and size <= 64:
            self.emit(f"if b[p] & 1 or b[p] >= {2 * size:d}: raise ValueError", "p += 1")
        elif wire_type == "enum":
            self.emit("n, p = read_long(b, p)", f"if not 0 <= n < {size:d}: raise ValueError")
        else:
            self.emit(f"p += {FIXED_SIZES.get(wire_type, size):d}")

    def _call(self, node: Node, row: Row | None) -> None:
        """The callee is compiled when a value first reaches it, which is what ends the recursion."""
        names, program = self._names, self._program

        def first_call(*arguments: Any) -> tuple[int, int]:
            walk = program.walk(node, row)
            if row is None or not row.is_unbounded:
                names[name] = walk
            return walk(*arguments)

        name = self._constant(first_call)
        self.emit(f"p, m = {name}(b, p, m, o, d + {len(self._open)})")

    def _record(self, node: Node, row: Row | None) -> None:
        if row is None:
            for field in node.fields:
                self.value(field.node, None)
            return
        rows = [row.member(field) for field in node.fields]
        added, texts = self._program.additions.get(node, []), self._variable("g")
        siblings = Siblings(self._program.actions, {f.name: r for f, r in zip(node.fields, rows, strict=True)}, added)
        if siblings.names or added:
            read = self._constant(functools.partial(self._program.read_siblings, node, siblings.names))
            self.emit(f"{texts} = {read}(b, p, d + {len(self._open)})" if siblings.names else f"{texts} = None")
        for inner in rows:
            if inner.state.siblings:
                self.emit(f"{self._constant(siblings.offer)}({texts})")
            self.value(inner.node, inner)
        if siblings.names or added:
            write = self._constant(functools.partial(_write_added, added, siblings))
            self.emit(f"o += (b[m:p], {write}({texts}))", "m = p")

    def _blocks(self, node: Node, row: Row | None) -> None:
        """An array or map: blocks of items, each after its count. A negative count is followed by a byte size."""
        assert node.items
        count, end, slot, seen = map(self._variable, ("c", "e", "z", "y"))
        edit_key = self._edit(row.keys()) if row and node.keys else None
        if edit_key:
            self.emit(f"{seen} = set()")
        with self._block("while True:"):
            self.emit(f"{count} = b[p]; {end} = 0", f"if not {count}: p += 1; break")
            with self._block(f"if {count} & 129:"):
                self.emit(f"{count}, p = read_long(b, p)", f"if not {count}: break")
                with self._block(f"if {count} < 0:"):
                    self.emit(f"{count} = -{count}; t = p; n, p = read_long(b, p); {end} = p + n")
                    self.emit("if n < 0: raise ValueError")
                    if row:
                        self.emit(f"o += (b[m:t], b''); m = p; {slot} = len(o)")
            self.emit(f"else: {count} >>= 1; p += 1")
            if node.kind is Kind.ARRAY and self._program.is_empty(node.items):
                self.emit(f"program.count_empty({count})")
            else:
                # Items of fixed size are skipped without reading a byte, so nothing else would stop a wild count.
                self.emit(f"if {count} > 63 and {count} > len(b) - p: raise ValueError")
                with self._block(f"while {count}:"):
                    self.emit(f"{count} -= 1")
                    if node.kind is Kind.MAP:
                        self._entry(node.items, row, edit_key, seen)
                    else:
                        self.value(node.items, row and row.branch(node.items))
            with self._block(f"if {end}:"):
                self.emit(f"if p != {end}: raise ValueError")
                if row:
                    self.emit("o.append(b[m:p]); m = p", f"o[{slot} - 1] = write_long(sum(map(len, o[{slot}:])))")

    def _entry(self, values: Node, row: Row | None, edit_key: Edit | None, seen: str) -> None:
        alike = row is None or row.state.treats_entries_alike
        if alike and not edit_key:
            self._skip_scalar("string", 0)
        else:
            self.emit("t = p; key, p = read_text(b, p)")
        if edit_key:
            self.emit(f"v = {self._constant(edit_key.apply)}(key)")
            self.emit(f"if v in {seen}: raise Rejected(Reason.KEY_COLLISION)", f"{seen}.add(v)")
            self.emit("o += (b[m:t], write_text(v)); m = p")
        if row is None or alike:
            self.value(values, row and row.entry("", values))
        else:
            program, at_map = self._program, row
            walk_for = PlaceCache[str, Walk](lambda key: program.walk(values, at_map.entry(key, values)))
            self.emit(f"p, m = {self._constant(walk_for)}[key](b, p, m, o, d + {len(self._open)})")


def _write_added(names: list[str], siblings: Siblings, texts: dict[str, Any]) -> bytes:
    values = siblings.new_fields(texts)
    return b"".join(b"\0" if (text := values.get(name)) is None else b"\2" + scalars.write_text(text) for name in names)


@functools.lru_cache(256)
def _compile(source: str) -> CodeType:
    return compile(source, "<avro walker>", "exec")
