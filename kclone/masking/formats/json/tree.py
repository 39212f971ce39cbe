"""JSON Schema -> field tree.

Each place in a document becomes a union with one branch per JSON type that it may hold. Whatever `$ref`, `allOf`,
`anyOf`, `oneOf`, `then` or `else` declares about a place is merged into that union.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from referencing.exceptions import Unresolvable

from kclone.limits import MAX_SCHEMA_NODES
from kclone.masking.formats.connect import DECIMAL, apply_connect_type, apply_variable_scale, is_connect_name
from kclone.masking.formats.json.formats import FORMATS
from kclone.masking.formats.json.untyped import SCALARS, UNTYPED, Shape
from kclone.masking.formats.json.validation import Documents
from kclone.model.fields import NULL, TEXT, Field, Kind, Limits, Node, TextForm
from kclone.model.schemas import SchemaError

_ALL_TYPES = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})
_TYPE_OF = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    Decimal: "number",
    str: "string",
    list: "array",
}
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_CONSTRAINTS = frozenset(
    {"enum", "const", "not", "if", "pattern", "minLength", "maxLength", "minimum", "maximum", "multipleOf"}
    | {"exclusiveMinimum", "exclusiveMaximum", "minItems", "minProperties", "required", "contains"}
)
_LEAST, _MOST = ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")
_SIMPLE = frozenset({"pattern", "minLength", "maxLength", *_LEAST, *_MOST})
# With one of these on an object or list, no field can be judged by itself.
_WHOLE_VALUE_KEYWORDS = frozenset(
    {"enum", "const", "not", "if", "uniqueItems", "contains", "dependencies", "dependentSchemas"}
    | {"patternProperties", "propertyNames", "prefixItems", "unevaluatedProperties", "unevaluatedItems"}
)
_WIDEST = 10**300
_STRUCTURE = frozenset({"properties", "additionalProperties", "patternProperties", "items", "prefixItems"})


class _Part(NamedTuple):
    """A subschema that applies at some place: always if `certain`, otherwise to some values only."""

    schema: Any
    resolver: Any
    certain: bool


@dataclass
class _Merged:
    parts: list[_Part]
    needs_full_validation: bool


class TreeBuilder:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._containers: dict[object, Node] = {}
        self._unfilled: list[Callable[[], None]] = []
        self._types: dict[int, frozenset[str]] = {}
        self._places = 1  # the root
        self.unresolved: set[str] = set()

    def build(self) -> Node:
        root = self._place([_Part(self._documents.root, self._documents.resolver, True)])
        while self._unfilled:
            self._unfilled.pop()()
        return root

    def _place(self, parts: list[_Part]) -> Node:
        typed = [(part.certain, types) for part in parts if (types := self._types_of(part)) != _ALL_TYPES]
        if any(certain for certain, _ in typed):
            types = _ALL_TYPES.intersection(*(types for certain, types in typed if certain))
        else:
            types = frozenset().union(*(types for _, types in typed)) if typed else _ALL_TYPES
        branches = {
            name: self._branch(name, parts)
            for name in sorted(types - ({"integer"} if "number" in types and typed else set()))
        }
        if typed:
            label = " or ".join(branch.label for branch in branches.values() if branch is not NULL)
            return Node(Kind.UNION, label, branches=list(branches.values()), native=branches)
        described = [branch for branch in branches.values() if branch.fields or branch.items not in (None, UNTYPED)]
        if described:  # "properties" without "type" is nearly always meant as an object
            return Node(Kind.UNION, described[0].label, branches=[NULL, *described], native=branches)
        return Node(Kind.ANY, "any", branches=list(branches.values()), native=branches)

    def _branch(self, json_type: str, parts: list[_Part]) -> Node:
        if json_type == "null":
            return NULL
        merged = self._merge(parts, json_type)
        schemas = [part.schema for part in merged.parts]
        constraints = {keyword for schema in schemas for keyword in _CONSTRAINTS & schema.keys()}
        accepts = self._validator(parts) if merged.needs_full_validation or constraints else None
        if json_type not in SCALARS:
            return self._container(json_type, merged, accepts)
        node = Node(SCALARS[json_type].kind, json_type, SCALARS[json_type].empty, accepts=accepts)
        for schema in schemas:
            listed = [*schema.get("enum", ()), *([schema["const"]] if "const" in schema else ())]
            node.examples += tuple(value for value in listed if _TYPE_OF.get(type(value)) == json_type)
            if json_type == "string" and isinstance(schema.get("format"), str) and schema["format"] in FORMATS:
                node.label, node.advises = f"string (format {schema['format']})", FORMATS[schema["format"]]
            if json_type == "string" and isinstance(schema.get("examples"), list):
                node.quoted += tuple(text for text in schema["examples"] if isinstance(text, str))
            if json_type == "string" and type(schema.get("maxLength")) is int:
                node.max_length = min(schema["maxLength"], node.max_length or schema["maxLength"])
        has_only_length = constraints == {"maxLength"} and all(part.certain for part in merged.parts)
        if has_only_length and node.max_length and not merged.needs_full_validation:
            node.accepts = TextForm(node.max_length)
        if constraints <= _SIMPLE and not merged.needs_full_validation and accepts:
            node.suffices = _limits(schemas)
        if node.examples:
            node.label, node.empty = "enum", node.examples[0]
        for schema in schemas if not node.examples else ():
            is_connects = is_connect_name(schema.get("title")) or any(key.startswith("connect.") for key in schema)
            if is_connects:
                node.suffices = None
                apply_connect_type(
                    node, _connect_name(schema), schema.get("connect.type"), schema.get("connect.parameters")
                )
        return node

    def _validator(self, parts: list[_Part]) -> Callable[[Any], bool]:
        certain = [part for part in parts if part.certain]
        combine, judges, is_valid = (all if certain else any), certain or parts, self._documents.is_valid
        return lambda value: combine(is_valid(value, part.schema, part.resolver) for part in judges)

    def _container(self, json_type: str, merged: _Merged, accepts: Callable[[Any], bool] | None) -> Node:
        """Places that share a definition share a node, which is also what ends a recursive one."""
        parts = [
            part for part in merged.parts if (_STRUCTURE | _CONSTRAINTS | _WHOLE_VALUE_KEYWORDS) & part.schema.keys()
        ]
        key = (json_type, merged.needs_full_validation, frozenset((id(part.schema), part.certain) for part in parts))
        if key in self._containers:
            return self._containers[key]
        is_judged_whole = any(_WHOLE_VALUE_KEYWORDS & part.schema.keys() for part in parts)
        names = dict.fromkeys(name for part in parts for name in _properties(part.schema))
        rest = [inner for part in parts for inner in self._undeclared(part, json_type)]
        self._places += bool(rest) + (len(names) if json_type == "object" else 0)
        if self._places > MAX_SCHEMA_NODES:
            raise SchemaError(f"it describes more than {MAX_SCHEMA_NODES:,} fields")
        if json_type == "array":
            node = Node(Kind.ARRAY, "array", [], items=UNTYPED)
            is_judged_whole |= any(isinstance(part.schema.get("items"), list) for part in parts)
        else:
            node = Node(Kind.MAP if rest and not names else Kind.RECORD, "object", {})
            node.keys = TEXT if rest or not names else None
            for name in names if json_type == "object" else ():
                node.fields.append(Field(name, UNTYPED))
        # One branch's schema for its other properties also judges those that only another branch declares.
        is_plain_choice = merged.needs_full_validation and not (is_judged_whole or (rest and node.fields))
        shape = Shape(
            merged.needs_full_validation or is_judged_whole, is_plain_choice, tuple(it.schema for it in parts)
        )
        node.accepts, node.native = accepts, shape
        if rest:
            node.items = NULL  # a stand-in until it is filled

        def fill() -> None:
            if rest:
                node.items = self._place(rest)
            for field in node.fields:
                declared = [
                    self._inner(part, part.schema["properties"][field.name], part.certain)
                    for part in parts
                    if field.name in _properties(part.schema)
                ]
                field.node = self._place(declared)
                for part in self._merge(declared, None).parts:
                    field.tags |= frozenset(part.schema.get("confluent:tags") or ())
                    field.default = part.schema.get("default", field.default)
                    field.has_examples |= bool(part.schema.get("examples") or part.schema.get("example"))
                    field.doc = field.doc or str(part.schema.get("description") or "")
            for part in parts:
                apply_variable_scale(node, str(_connect_name(part.schema)))

        self._containers[key] = node
        self._unfilled.append(fill)
        return node

    def _undeclared(self, part: _Part, json_type: str) -> Iterator[_Part]:
        """The subschemas for a list's elements, or for an object's properties that have no declared name."""
        schema = part.schema
        if json_type == "array":
            by_position = schema["items"] if isinstance(schema.get("items"), list) else schema.get("prefixItems", [])
            some, rest = list(by_position), [schema.get(key) for key in ("items", "additionalItems")]
        else:
            some = list(schema.get("patternProperties", {}).values())
            rest = [schema.get(key) for key in ("additionalProperties", "unevaluatedProperties")]
        yield from (self._inner(part, inner, False) for inner in some)
        yield from (self._inner(part, inner, part.certain and not some) for inner in rest if isinstance(inner, dict))

    def _inner(self, outer: _Part, schema: Any, certain: bool) -> _Part:
        resolver = outer.resolver
        if isinstance(schema, dict):
            with contextlib.suppress(AttributeError, TypeError):  # draft 4 schemas often hold a stray "id"
                resolver = resolver.in_subresource(self._documents.specification.create_resource(schema))
        return _Part(schema, resolver, certain)

    def _conjuncts(self, part: _Part) -> Iterator[_Part]:
        for inner in part.schema.get("allOf", ()):
            yield self._inner(part, inner, part.certain)
        for keyword in _REFERENCES:
            if isinstance(reference := part.schema.get(keyword), str):
                try:
                    found = part.resolver.lookup(reference)
                    yield _Part(found.contents, found.resolver, part.certain)
                except Unresolvable:
                    self.unresolved.add(reference)

    def _choices(self, part: _Part) -> Iterator[list[_Part]]:
        for keyword in ("anyOf", "oneOf"):
            if keyword in part.schema:
                yield [self._inner(part, inner, False) for inner in part.schema[keyword]]

    def _merge(self, parts: list[_Part], json_type: str | None) -> _Merged:
        """Everything that applies to a value of that type, or of any."""
        merged, pending, seen = _Merged([], False), parts[::-1], set()
        while pending:
            part = pending.pop()
            if not isinstance(part.schema, dict) or (id(part.schema), part.certain) in seen:
                continue
            seen.add((id(part.schema), part.certain))
            merged.parts.append(part)
            found = list(self._conjuncts(part))
            for choices in self._choices(part):
                possible = [choice for choice in choices if not json_type or json_type in self._types_of(choice)]
                merged.needs_full_validation |= len(possible) > 1
                found += (choice._replace(certain=part.certain and len(possible) == 1) for choice in possible)
            conditional = [part.schema.get("then"), part.schema.get("else")]
            for keyword in ("dependentSchemas", "dependencies"):
                conditional += part.schema.get(keyword, {}).values()
            found += (self._inner(part, inner, False) for inner in conditional)
            pending += reversed(found)
        return merged

    def _types_of(self, part: _Part) -> frozenset[str]:
        schema = part.schema
        if not isinstance(schema, dict):
            return _ALL_TYPES if schema else frozenset()
        if id(schema) not in self._types:
            types = self._types[id(schema)] = _ALL_TYPES
            if "type" in schema and schema["type"] != "any":
                named = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
                types &= {*named, *(["integer"] if "number" in named else [])}
            if schema.get("title") == DECIMAL:  # it is text or a number by the converter's decimal.format
                types |= {"string", "number", "integer"}
            if "enum" in schema or "const" in schema:
                listed = schema["enum"] if "enum" in schema else [schema["const"]]
                types &= {_TYPE_OF.get(type(value), "object") for value in listed}
            types = types.intersection(*map(self._types_of, self._conjuncts(part)))
            for choices in self._choices(part):
                types &= frozenset().union(*map(self._types_of, choices))
            self._types[id(schema)] = types
        return self._types[id(schema)]


def _limits(schemas: list[Any]) -> Limits | None:
    def given(*keywords: str) -> list[Any]:
        return [schema[keyword] for schema in schemas for keyword in keywords if keyword in schema]

    # Draft 4's exclusive ends are booleans.
    least, most = ([it for it in given(*keywords) if type(it) is not bool] for keywords in (_LEAST, _MOST))
    is_sound = all(type(it) is int and 0 <= it < 2**31 for it in given("minLength", "maxLength"))
    is_sound &= all(type(it) in (int, Decimal) and abs(it) < _WIDEST for it in (*least, *most))
    if not is_sound or not all(type(it) is str for it in given("pattern")):
        return None
    between = (float(max(least, default=-_WIDEST)), float(min(most, default=_WIDEST))) if least or most else None
    return Limits(
        max(given("minLength"), default=0), min(given("maxLength"), default=None), (*given("pattern"),), between
    )


def _connect_name(schema: Any) -> object:
    """Glue's converter puts a type's name in `connect.name`, and Confluent's in `title`."""
    return schema.get("connect.name") or schema.get("title")


def _properties(schema: dict[str, Any]) -> dict[str, Any]:
    properties: dict[str, Any] = schema.get("properties", {})
    return properties
