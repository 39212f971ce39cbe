"""Decodes whole records with the formats' own libraries, into leaves. The guard and preflight use it."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from kclone.errors import Rejected
from kclone.maskers.replacing import DROP
from kclone.masking.formats.framing import TYPE_HEADERS
from kclone.masking.formats.json.envelope import EnvelopeCodec
from kclone.masking.records.key_headers import KEY_HEADERS, typed_key
from kclone.masking.records.opening import Content, PayloadOpener
from kclone.masking.records.spec import PREFIXES, MaskingSpec
from kclone.masking.rules.decoded import UNKNOWN, parse_json
from kclone.masking.rules.leaves import Leaf, LeafReader, Outcome
from kclone.masking.rules.paths import quote_name
from kclone.model.fields import Node
from kclone.model.interfaces import SchemaStore
from kclone.model.layout import Framed
from kclone.model.records import Headers, Part, Record

_NOTHING_READ: Mapping[bytes, Content] = {}
HEADER_NAME = Leaf("", "@header.@key", "name", Outcome.NO_RULE)


def schema_name(part: Part, number: int) -> str:
    return f"the {part}'s schema {number}"


@dataclass(repr=False)
class Decoded:
    leaves: list[Leaf] = field(default_factory=list)
    decodes: bool = True
    schemas: list[str] = field(default_factory=list)  # a name for that of the key, and for that of the value

    @property
    def masked_texts(self) -> list[str]:
        """The short texts that a rule masks. One that is also an object's key must not be printed as a field."""
        masked = (leaf.value for leaf in self.leaves if leaf.rule and not leaf.rule.is_unlisted)
        return [text for text in masked if type(text) is str and len(text) < 100]


class RecordDecoder:
    """`ids` maps the source's schema ids to the target's, so that a record and its copy decode alike.

    To decode the copies, give the target topic's name and its schema store as `target`.
    """

    def __init__(
        self,
        spec: MaskingSpec,
        ids: Mapping[Part, Mapping[int, int]],
        target: tuple[str, SchemaStore | None] | None = None,
    ) -> None:
        self.spec, self._ids = spec, {} if target else ids
        self._source_ids = {(part, new): old for part in ids for old, new in ids[part].items()} if target else None
        self._added = frozenset(rule.into for rule in spec.rules if rule.into)
        self.reader = functools.lru_cache(4096)(self._build_reader)
        self._header = functools.cache(spec.start(Part.HEADER).entry)
        self._key_header_reader = functools.lru_cache(256)(LeafReader)
        self._masks_keys = spec.start(Part.KEY).live
        self.keeps_windows = not any(r.masker is DROP or r.masker.gives_empty for r in spec.start(Part.KEY).matched[:1])
        self.openers = {}
        for part, known in spec.layout.items():
            self.openers[part] = spec.opener(part)
            if target:
                versions = tuple(
                    replace(it, id=ids[part][it.id]) for it in known.versions if it.id in ids.get(part, ())
                )
                moved = functools.cache(functools.partial(self._has_moved_indexes, part, self.openers[part]))
                self.openers[part] = PayloadOpener(
                    target[1], target[0], part, replace(known, versions=versions), part in spec.envelope_parts, moved
                )

    def _has_moved_indexes(self, part: Part, originals: PayloadOpener, target_id: int) -> bool:
        """If the target's schema orders its Protobuf messages differently, the run wrote their indexes as Java does."""
        source_id = (self._source_ids or {}).get((part, target_id))
        return bool(source_id and originals.codec(source_id).indexes_in(self.openers[part].codec(target_id)))

    def _build_reader(self, part: Part, root: Node, schema_id: int = 0) -> LeafReader:
        state = self.spec.start(part, tags=False)
        if schema_id and self.spec.rules:
            # A copy is judged by its original's tags, which the target's registry may not have kept.
            source_id = schema_id if self._source_ids is None else self._source_ids.get((part, schema_id), 0)
            state = self.spec.start_of_schema(part, self.openers[part].codec(schema_id), source_id)
        return LeafReader(root, state, PREFIXES[part], self._added)

    def target_id(self, part: Part, schema_id: int) -> int:
        return self._ids.get(part, {}).get(schema_id, schema_id)

    def keeps_empty(self, part: Part) -> bool:
        """Whether a null or empty payload must stay so. A key may have been dropped or blanked."""
        return part is Part.VALUE or not self._masks_keys

    def decode(self, record: Record, already_read: Mapping[bytes, Content] = _NOTHING_READ) -> Decoded:
        """Raises Rejected if the headers cannot be read. What is `already_read` are payloads that start with an id."""
        key, value, headers = record
        result = Decoded()
        if key and self.spec.layout[Part.KEY].window_bytes:
            key, window = self.openers[Part.KEY].split(key)
            if self.keeps_windows:
                result.leaves.append(
                    Leaf("window", "the key's window", tuple(window), Outcome.NO_RULE, is_reviewed=True)
                )
        self._decode_payload(Part.KEY, key, headers, result, already_read)
        self._decode_payload(Part.VALUE, value, headers, result, already_read)
        for index, (name, content) in enumerate(item for item in headers or () if item[0] not in TYPE_HEADERS):
            result.leaves.append(HEADER_NAME._replace(position=f"h{index} name", value=name))
            if not (content and name in KEY_HEADERS and self._decode_key_header(index, name, content, result)):
                leaves: list[Leaf] = []
                self.reader(Part.HEADER, UNKNOWN).flatten(
                    {name: _as_rules_see(content) if content else None}, f"h{index}", leaves
                )
                result.leaves += (leaf for leaf in leaves if leaf.path != HEADER_NAME.path)
        return result

    def is_readable(self, record: Record, parts: Collection[Part], is_strict: bool = True) -> bool:
        """Whether the formats' libraries take those parts. If it `is_strict`, they must be what Connect takes too."""
        key, value, headers = record
        try:
            for part in parts:
                opener, payload = self.openers[part], key if part is Part.KEY else value
                inner = opener.split(payload)[0] if payload else b""
                frame = opener.find(inner, headers) if inner else None
                must_be_framed = is_strict or self.spec.layout[part].plain is None
                if inner and not frame and must_be_framed and self.spec.layout[part].framing is Framed.ALL:
                    return False
                read, _, codec, _ = opener.read(inner, frame) if frame or opener.envelope(inner) else Content(None)
                if is_strict and isinstance(codec, EnvelopeCodec) and not codec.connect_schema.takes(read["payload"]):
                    return False
        except Rejected:
            return False
        return True

    def key_leaves(self, key: bytes | None, headers: Headers | None) -> list[Leaf]:
        """Those of the key's own fields."""
        result = Decoded()
        if key:
            self._decode_payload(Part.KEY, self.openers[Part.KEY].split(key)[0], headers, result, _NOTHING_READ)
        return [leaf for leaf in result.leaves if leaf.path.startswith("@key") and leaf.outcome is not Outcome.NAME]

    def _decode_key_header(self, index: int, name: str, content: bytes, result: Decoded) -> bool:
        """False if it is a header like any other."""
        header = self._header(name)
        if not header.embedded.live or not (key := typed_key(content, header)):
            return False
        if key.schema:
            result.leaves.append(
                Leaf(f"h{index} schema", f"the schema in {name}", (hash(key.schema),), Outcome.NO_RULE)
            )
        path = ".".join(("@header", quote_name(name), "@json", *key.segments))
        reader = self._key_header_reader(key.node, key.state, path, self._added)
        reader.flatten(parse_json(_as_rules_see(key.text)), f"h{index}\0{name}@", result.leaves)
        return True

    def _decode_payload(
        self,
        part: Part,
        payload: bytes | None,
        headers: Headers | None,
        result: Decoded,
        already_read: Mapping[bytes, Content],
    ) -> None:
        opener, known, leaves = self.openers[part], self.spec.layout[part], result.leaves
        if not payload:
            if self.keeps_empty(part):
                leaves.append(Leaf(part, PREFIXES[part], payload, Outcome.NO_RULE))
            return
        rest = payload
        try:
            if frame := opener.find(payload, headers):
                schema_id = self.target_id(part, frame.id)
                leaves.append(Leaf(f"{part} id", f"the {part}'s schema id", (schema_id,), Outcome.NO_RULE))
                result.schemas.append(schema_name(part, schema_id))
                rest = payload if frame.in_header else payload[frame.id_end :]
            result.decodes &= bool(frame) or known.framing is not Framed.ALL
            known_content = already_read.get(payload) if frame and not frame.in_header else None
            value, root, codec, schema_id = known_content or opener.read(payload, frame)
        except Rejected:
            result.decodes = False
            self.reader(part, UNKNOWN).flatten(rest, part, leaves)
            return
        if isinstance(codec, EnvelopeCodec):
            # A copy must have its original's schema, and be valid under it if the original is.
            result.decodes &= (is_valid := codec.connect_schema.takes(value["payload"]))
            leaves.append(
                Leaf(f"{part} schema", f"the {part}'s schema", (hash(codec.written), is_valid), Outcome.NO_RULE)
            )
            result.schemas.append(schema_name(part, hash(codec.written) % 2**64))
        elif not codec:
            value = payload if value is None else _as_rules_see(value) if isinstance(value, bytes) else value
        self.reader(part, root, schema_id).flatten(value, part, leaves)


def _as_rules_see(content: bytes) -> str:
    return content.decode("utf-8", "surrogateescape")
