"""JSON Schema validation that never fetches a `$ref` and cannot be stalled by a `pattern`."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urldefrag, urljoin

import referencing
import regex
from jsonschema import Draft7Validator, ValidationError, validators
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT7, specification_with

from kclone.errors import Reason, Rejected
from kclone.masking.rules.decoded import parse_number
from kclone.model.schemas import Schema

_PATTERN_SECONDS = 0.25
_URIS_PER_DOCUMENT = 16


def _finds(pattern: str, text: str) -> bool:
    """`regex` has a time-out, and knows the Unicode classes that patterns written for Java use."""
    try:
        return bool(regex.search(pattern, text, timeout=_PATTERN_SECONDS))
    except TimeoutError:
        raise Rejected(Reason.INVALID_RESULT) from None
    except regex.error:
        return True


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _finds(pattern, instance):
        yield ValidationError("pattern")


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    for name in instance if isinstance(instance, dict) else ():
        for pattern, inner in patterns.items():
            if _finds(pattern, name):
                yield from validator.descend(instance[name], inner)


def _additional_properties(validator: Any, inner: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    for name in instance if isinstance(instance, dict) else ():
        by_pattern = (_finds(pattern, name) for pattern in schema.get("patternProperties", ()))
        if name not in schema.get("properties", ()) and not any(by_pattern):
            yield from validator.descend(instance[name], inner)


_KEYWORDS = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
}


class Documents:
    """A schema and its references, parsed, and joined under every URI by which a `$ref` might name them."""

    def __init__(self, schema: Schema) -> None:
        self.parsed = {part: json.loads(part.text, parse_float=parse_number) for part in schema.closure()}
        root = self.parsed[schema]
        dialect = str(root.get("$schema", "")).rstrip("#") if isinstance(root, dict) else ""
        self.specification = specification_with(dialect, default=DRAFT7)
        # With $schema in a document, jsonschema would switch back to its own keywords on entering it.
        contents = {
            part: {key: value for key, value in document.items() if key != "$schema"}
            if isinstance(document, dict)
            else document
            for part, document in self.parsed.items()
        }
        self.originals = {id(contents[part]): document for part, document in self.parsed.items()}
        self.root = contents[schema]

        uris: dict[Schema, list[str]] = {schema: [""]}
        resources = {part: self.specification.create_resource(contents[part]) for part in contents}
        for part in reversed(self.parsed):
            own_id = resources[part].id()
            uris[part] = list(dict.fromkeys([*uris[part], *([own_id] if own_id else [])]))[-_URIS_PER_DOCUMENT:]
            for reference in part.references:
                joined = (urljoin(base, reference.name) for base in ("", *uris[part]))
                uris.setdefault(reference.schema, []).extend(joined)
        registry: referencing.Registry[Any] = referencing.Registry().with_resources(
            (urldefrag(uri).url, resources[part]) for part in self.parsed for uri in uris[part]
        )
        self.resolver = registry.resolver_with_root(resources[schema])
        draft = validators.validator_for({"$schema": dialect}, default=Draft7Validator)
        self._validator = validators.extend(draft, _KEYWORDS)(self.root, registry=registry)  # type: ignore[no-untyped-call]

    def is_valid(self, value: Any, schema: Any, resolver: Any) -> bool:
        try:
            return next(self._validator.descend(value, schema, resolver=resolver), None) is None
        except Unresolvable:
            return True  # preflight warns of the missing reference
