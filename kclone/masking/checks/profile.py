"""What a topic's schemas and a sample say of its fields. Preflight and scan start from this."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from kclone.errors import Rejected
from kclone.limits import MAX_NAME_LENGTH
from kclone.maskers.detectors import detected_spans
from kclone.masking.checks.debezium import ADDED_FIELDS, are_row_and_key, key_headers, with_rows_swapped
from kclone.masking.formats.codec import Codec
from kclone.masking.formats.connect import VARIABLE_SCALE, apply_variable_scale
from kclone.masking.formats.framing import TYPE_HEADERS
from kclone.masking.formats.inference import Names, infer
from kclone.masking.formats.plain import as_text
from kclone.masking.records.decoding import Decoded, RecordDecoder
from kclone.masking.records.key_headers import KEY_HEADERS, typed_key
from kclone.masking.records.opening import Content
from kclone.masking.records.spec import PREFIXES, MaskingSpec
from kclone.masking.rules.matcher import NO_MATCH, MatchState
from kclone.masking.rules.renames import all_fields
from kclone.masking.rules.schema_match import match_schema
from kclone.model import layout
from kclone.model.fields import Field, Kind, Node
from kclone.model.layout import Plain
from kclone.model.records import Part, Record, StoredRecord
from kclone.model.schemas import Version, version_labels

_CLOSELY_READ_BYTES = 300_000
_SHORTEST_IN_A_NAME = 8


@dataclass
class Sample:
    stored: list[StoredRecord] = field(default_factory=list, repr=False)
    unreadable: int = 0  # records whose headers cannot be read; they are not in `stored`

    def __len__(self) -> int:
        return len(self.stored) + self.unreadable

    @functools.cached_property
    def records(self) -> list[Record]:
        return [item.record for item in self.stored]

    @property
    def average_bytes(self) -> int:
        return sum(len(key or b"") + len(value or b"") for key, value, _ in self.records) // max(1, len(self.records))

    @property
    def stride(self) -> int:
        """A check that looks at every value takes only each Nth of a sample of large records."""
        return max(1, min(len(self.records) // 10, self.average_bytes * len(self.records) // _CLOSELY_READ_BYTES))


@dataclass
class PartProfile:
    """The sample's keys, or its values."""

    decoded: list[Any] = field(default_factory=list, repr=False)  # the payloads that have a schema
    contents: dict[bytes, Content] = field(default_factory=dict, repr=False)  # of those that start with its id
    unframed: list[Any] = field(default_factory=list, repr=False)  # the others, where rules could read them
    plain_payloads: list[bytes] = field(default_factory=list, repr=False)  # those that have no schema id
    envelopes: dict[Codec, None] = field(default_factory=dict)  # the Connect schemas that came with the payloads
    looks_framed: bool = False  # every payload does, and none has a schema that the registry knows
    has_likely_ids: bool = False  # they name a few small ids
    is_surely_framed: bool = False  # and they do not look like fixed-width numbers or random bytes


@dataclass(frozen=True)
class Root:
    part: Part
    node: Node
    version: Version | None = None
    # Inferred from framed records. It only adds what their schemas leave open: JSON in strings, and map entries.
    is_supplement: bool = False
    codec: Codec | None = None
    is_in_use: bool = True  # false for a Protobuf message that the sample lacks, where it has others


@dataclass(frozen=True, eq=False)
class TopicProfile:
    spec: MaskingSpec
    sample: Sample
    found: dict[Part, PartProfile]

    @functools.cached_property
    def decoded(self) -> Callable[[StoredRecord], Decoded]:
        """For the sample's records, each of which is decoded once."""
        decoder, known = RecordDecoder(self.spec, {}), dict[tuple[int, int], Decoded]()
        contents = self.found[Part.KEY].contents | self.found[Part.VALUE].contents

        def decode(stored: StoredRecord) -> Decoded:
            if stored[:2] not in known:
                known[stored[:2]] = decoder.decode(stored.record, contents)
            return known[stored[:2]]

        return decode

    @functools.cached_property
    def masked_texts(self) -> frozenset[str]:
        """The sample's short masked values."""
        found: set[str] = set()
        for stored in self.sample.stored[:: self.sample.stride] if self.spec.rules else ():
            with contextlib.suppress(Rejected):
                found.update(self.decoded(stored).masked_texts)
        return frozenset(found)

    @functools.cached_property
    def field_names(self) -> set[str]:
        return {member.name for member in all_fields(root.node for root in self.roots)}

    @functools.cached_property
    def roots(self) -> list[Root]:
        """Each version of its schemas, and what its sample shows beyond them."""
        spec, codecs, roots = self.spec, self.spec.schemas.codecs, []
        in_rules = {name for rule in spec.rules for segment in rule.path.segments for name in segment.names}
        names = Names(in_rules, self.masked_texts)
        for part, found in self.found.items():
            known, state = spec.layout[part], spec.start(part, tags=False)
            for version in (version for version in spec.schemas.versions(part) if version.id in codecs):
                codec = codecs[version.id]
                nodes = codec.roots(known.type_names)
                in_use = [node for node in nodes if node.label in known.type_names] or nodes
                roots += [Root(part, node, version, codec=codec, is_in_use=node in in_use) for node in nodes]
            for number, codec in enumerate(found.envelopes, 1):
                roots.append(
                    Root(part, codec.root, Version(f"the {part}s' envelope", number, 0, codec.schema), codec=codec)
                )
            widened = with_rows_swapped if known.content == "change events" else list
            if found.unframed:
                node = infer(widened(found.unframed), names, state)
                if known.plain is Plain.JSON:  # a value as a whole cannot be dropped
                    node.branches = node.alternatives
                roots.append(Root(part, node))
            if found.decoded:
                declared = in_rules | {member.name for member in all_fields(root.node for root in roots)}
                roots.append(
                    Root(part, infer(widened(found.decoded), replace(names, declared=declared), state), None, True)
                )
        by_name, at_headers = defaultdict(list), spec.start(Part.HEADER).entry
        for name, content in (pair for _, _, headers in self.sample.records for pair in headers or ()):
            if content and name in KEY_HEADERS:
                with contextlib.suppress(Rejected):  # the dry run reports these
                    content = _without_schema(content, at_headers(name))
            if name not in TYPE_HEADERS:
                is_data = name not in in_rules and self._holds_data(name)
                by_name[None if is_data else name].append(as_text(content or b"") or content or "")
        unnamed = infer(by_name.pop(None), names, at_headers("\0")) if None in by_name else None
        headers = [
            Field(n, infer(seen, names, at_headers(n[:MAX_NAME_LENGTH])))
            for n, seen in by_name.items()
            if n is not None
        ]
        if headers or unnamed:
            roots.append(Root(Part.HEADER, Node(Kind.RECORD, "headers", fields=headers, items=unnamed)))
        texts = (text for header in headers if header.name in KEY_HEADERS for text in header.node.alternatives)
        for member in all_fields(text.embedded for text in texts if text.embedded):
            for node in member.node.alternatives:
                apply_variable_scale(node, VARIABLE_SCALE)
        if self._is_from_debezium(roots):
            keys = [root for root in roots if root.part is Part.KEY]
            declared_keys = [root.node for root in keys if not root.is_supplement]
            # Only the sample shows the JSON inside MongoDB's key.
            with_json = [root.node for root in keys if root.is_supplement and _has_json(root.node)]
            for node in (*declared_keys[-1:], *with_json):
                roots.append(Root(Part.HEADER, key_headers(node), is_supplement=True))
        return roots

    @functools.cached_property
    def sampled_layers(self) -> dict[tuple[str, ...], Node]:
        """By path, the texts and bytes that the sample shows to have more inside."""
        places = (at for root in self.roots for at in match_schema(root.node, NO_MATCH, PREFIXES[root.part]).places)
        return {at.segments: node for at in places for node in at.node.alternatives if node.embedded}

    @functools.cached_property
    def is_from_a_database(self) -> bool:
        """Its copy may then be loaded into columns of a fixed width."""
        texts = (version.schema.text for version in self.spec.schemas.versions(Part.VALUE))
        return self.repeats_keys or bool(self.found[Part.VALUE].envelopes) or any("connect." in text for text in texts)

    @functools.cached_property
    def _holds_data(self) -> Callable[[str], bool]:
        """Whether a header's name must not be printed."""
        masked = [text for text in self.masked_texts if len(text) >= _SHORTEST_IN_A_NAME]
        return functools.cache(lambda name: bool(detected_spans(name)) or any(text in name for text in masked))

    @functools.cached_property
    def repeats_keys(self) -> bool:
        """Whether any record may turn out to have the headers in which Debezium repeats a key."""
        return self._is_from_debezium(self.roots)

    @property
    def surely_repeats_keys(self) -> bool:
        """Other producers may name their schemas as Debezium does."""
        return self._is_from_debezium(self.roots, by_names=False)

    def _is_from_debezium(self, roots: list[Root], by_names: bool = True) -> bool:
        if self.content:
            return self.content == "change events"
        headers = [name for _, _, pairs in self.sample.records for name, _ in pairs or ()]
        headers += [rule.path.segments[0].text for rule in self.spec.rules if rule.path.part is Part.HEADER]
        values = [root for root in roots if root.part is Part.VALUE]
        keys = [root for root in roots if root.part is Part.KEY]
        return (
            any(name.startswith("__debezium") for name in headers)
            or any(member.name in ADDED_FIELDS for member in all_fields(root.node for root in values))
            or (by_names and are_row_and_key(_type_names(values), _type_names(keys)))
        )

    @property
    def content(self) -> layout.Content:
        return self.spec.layout[Part.VALUE].content

    @property
    def formats(self) -> list[str]:
        schemas, formats = self.spec.schemas, []
        for part in (Part.VALUE, Part.KEY):
            for history in schemas.subjects[part].values():
                codec = schemas.codecs.get(history[-1].id)
                name = codec.format_name if codec else history[-1].schema.type
                formats.append(f"{name}{' keys' if part is Part.KEY else ''} ({version_labels(history)[0]})")
        if not schemas.subjects[Part.VALUE]:
            values = self.found[Part.VALUE]
            formats.insert(0, "Connect JSON" if values.envelopes else "plain JSON" if values.unframed else "no schema")
        formats += ["windowed keys"] if self.spec.layout[Part.KEY].window_bytes else []
        formats += [f"Debezium {self.content}"] if self.content else []
        return formats


def _type_names(roots: list[Root]) -> set[str]:
    return {name for root in roots if root.codec for name in root.codec.record_names()}


def _has_json(root: Node) -> bool:
    return any(
        node.embedded and node.layer == "@json" for member in all_fields([root]) for node in member.node.alternatives
    )


def _without_schema(content: bytes, header: MatchState) -> bytes:
    """A key's header as the rules' paths see it. They never reach the envelope's schema."""
    key = typed_key(content, header)
    if not key or not key.schema:
        return content
    return b'{"payload":%b}' % key.text if key.segments else key.text
